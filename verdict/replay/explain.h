// Measures how a kernel computes, replays that in software, and names the cause of its rounding.
// docs/causes.md describes the method.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "verdict/replay/facts.h"
#include "verdict/trial.h"

namespace samebits {
namespace replay {
class Study;
}

// A call, and what the kernel made of it.
struct Observation {
  Call call;
  Tensors outputs;
};

// What may be asked of a kernel.
struct Reach {
  // Up to this many terms, an unknown order is recovered in full, at some six calls a term.
  std::size_t longest_tree = 256;
  // A call with more terms than this in all its outputs is measured, but not replayed.
  std::size_t most_replayed = std::size_t{1} << 26;
  // It is a whole library, which can be asked for its own `sqrt`.
  bool other_operations = false;
  // Its facts will be set beside another kernel's, so mere fingerprints are of use.
  bool for_contrast = false;
  // False if a step of Adam cannot be run again. Its forms are then fitted to what was seen.
  bool probed = true;
};

// Explains any number of kernels on one call. They share the probes, and those that answer alike
// share the search for a model.
class Explainer {
 public:
  explicit Explainer(Reach reach = {});
  Explainer(const Explainer&) = delete;
  Explainer& operator=(const Explainer&) = delete;
  ~Explainer();

  // The facts about a repeatable kernel; none for an operation that has no study. `seen` is one
  // call, or for Adam several steps on tensors of one layout.
  Facts measure(std::span<const Observation> seen, const Kernel& kernel,
                const Description& backend);

 private:
  Reach reach_;
  std::unique_ptr<replay::Study> study_;
};

// False for a result that is wrong, or whose `rounding` already has a cause.
bool wants_explaining(const Judgement& judgement);
// Gives the judgement the facts, and the cause and evidence that follow from them.
void adopt(Judgement& judgement, Facts measured);

// All of the above, for one repeatable kernel. The sentence is added to the judgement's detail.
void explain(Judgement& judgement, const Observation& seen, const Kernel& kernel,
             const Description& backend = {});

}  // namespace samebits
