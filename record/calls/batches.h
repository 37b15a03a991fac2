// Finds a step's batch: the tensors that came from outside the model, and met what is learned in a
// pass whose gradients were then taken.
#pragma once

#include <functional>
#include <vector>

#include "record/recorder.h"

namespace samebits::record {

class Batches {
 public:
  // A tensor that was made outside any module.
  struct Origin {
    std::uint64_t storage = 0;  // a Memory's serial
    std::int64_t first_byte = 0;
    Reading reading;
    Text form;
    Descent descent;
    std::int64_t extent = 0;  // the first; 0 for a scalar
  };

  // Nothing if the step has too many.
  std::optional<std::uint32_t> add(const Origin& origin);
  // It, or something that a module made of it, is read by the call that makes this autograd node.
  void use(std::uint32_t origin, std::uint64_t node, const SourceLine& source);
  void node_runs(std::uint64_t node);

  // Adds the Items and counts the samples. `named` is told of each Item's tensor.
  void complete(Recorder& recorder, const std::function<bool(const Origin&)>& is_state,
                const std::function<void(const Origin&, Text)>& named) const;
  void clear();

 private:
  struct Entry {
    std::uint32_t origin;
    std::uint64_t node;
    SourceLine source;
  };
  // The nodes that one backward pass ran lie between these.
  struct Pass {
    std::uint64_t first;
    std::uint64_t last;
  };

  std::vector<Origin> origins_;
  std::vector<Entry> entries_;
  std::vector<Pass> passes_;
};

}  // namespace samebits::record
