// Why two sound kernels differ, from what each recording measured of its own (trace/causes).
#pragma once

#include "diff/difference.h"

namespace samebits::diff {

struct MeasuredCause {
  std::string cause;
  std::string sentence;
};

// Of two calls that gave different bits for equal inputs. Nothing unless the measurements tell.
std::optional<MeasuredCause> measured_cause(const Both<const Judgement*>& judgements);

}  // namespace samebits::diff
