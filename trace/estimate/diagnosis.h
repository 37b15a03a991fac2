#pragma once

#include "trace/estimate/comparison.h"
#include "trace/examination.h"

namespace samebits::estimation {

// A call with an element that its sensitivity does not explain.
struct Suspect {
  const OperatorCall& call;
  const Circumstances& circumstances;
  const Survey& survey;
  const Nature& nature;
  const Tolerance& tolerance;
  const Comparison& comparison;
  const Worst& worst;
};

// Its verdict and cause, from reruns in other layouts, formats and sizes.
Judgement diagnosis_of(const Suspect& suspect);

}  // namespace samebits::estimation
