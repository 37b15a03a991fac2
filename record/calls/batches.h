// Finds a step's batch: the tensors that came from outside the model, and met what is learned in a
// pass whose gradients were then taken.
#pragma once

#include <functional>
#include <vector>

#include "record/calls/origin.h"
#include "record/recorder.h"

namespace samebits::record {

class Batches {
 public:
  // It, or something that a module made of it, is read by the call that makes this autograd node.
  void use(const Origin& origin, std::uint64_t node, const SourceLine& source);
  void node_runs(std::uint64_t node);

  // Adds the Items and counts the samples. `named` is told of each Item's tensor.
  void complete(Recorder& recorder, const std::function<bool(const Origin&)>& is_state,
                const std::function<void(const Origin&, Text)>& named);
  void clear();

 private:
  struct Entry {
    Origin origin;
    std::uint64_t node;
    SourceLine source;
  };
  // The nodes that one backward pass ran lie between these.
  struct Pass {
    std::uint64_t first;
    std::uint64_t last;
  };

  std::vector<Entry> entries_;
  std::vector<Pass> passes_;
};

}  // namespace samebits::record
