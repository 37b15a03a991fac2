// Measures how the kernels of a recorded run compute, so that two traces can say why they differ.
#pragma once

#include <unordered_map>

#include "trace/examination.h"

namespace samebits::causes {

class Survey {
 public:
  // Adds to the judgement's `measured`, unless the call is faulty. A signature's kernel is probed
  // once, in the first call whose circumstances allow probes. A failure only leaves facts out.
  void measure(std::uint64_t signature, const OperatorCall& call, const Results& results,
               const Circumstances& circumstances, Judgement& judgement);

 private:
  Facts kernel_facts(std::uint64_t signature, const OperatorCall& call, const Results& results,
                     const Circumstances& circumstances);

  std::unordered_map<std::uint64_t, Facts> known_;  // by signature
};

}  // namespace samebits::causes
