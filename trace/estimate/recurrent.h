// oneDNN's LSTM has no float64 kernel, so a plain one here stands in as its witness.
#pragma once

#include "trace/examination.h"

namespace samebits::estimation {

// A rerun that answers for the float64 variants of this call, and passes the others on. Empty
// unless the call is a float32 layer of an LSTM, or its backward pass, of an affordable size.
Rerun lstm_witness(const OperatorCall& call, const Results& results, const Rerun& rerun);

}  // namespace samebits::estimation
