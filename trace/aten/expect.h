// Conclusions about results that have just one legal value.
#pragma once

#include "trace/aten/binder.h"
#include "verdict/element.h"

namespace samebits::aten {

// A `bug` at one element of a result.
inline Judgement wrong_element(const Ref& result, std::size_t index, double got, double truth,
                               std::string detail) {
  return {.verdict = Verdict::bug,
          .detail = std::move(detail),
          .worst = Element{.output = result.text(),
                           .index = index,
                           .got = got,
                           .truth = truth,
                           .float64 = truth,
                           .error = distance(got, truth)}};
}

// For a counter or a flag.
inline void expect_number(Binder& binder, const Ref& result, double truth, std::string detail) {
  const double got = binder.result_tensor(result).values().at(0);
  binder.conclude(got == truth ? Judgement()
                               : wrong_element(result, 0, got, truth, std::move(detail)));
}

}  // namespace samebits::aten
