// A tensor that may turn out to be part of a step's batch.
#pragma once

#include "record/step.h"

namespace samebits::record {

// Where in which storage a view begins.
struct Spot {
  std::uint64_t storage = 0;  // a Memory's serial
  std::int64_t byte = 0;

  auto operator<=>(const Spot&) const = default;
};

// It may outlast its step, and holds nothing on the heap.
struct Origin {
  Spot spot;
  Reading reading;
  std::array<char, 48> form{};  // it ends with a zero
  Descent descent;
  std::int64_t extent = 0;  // the first; 0 for a scalar
  // A model without gradients made it. That model is learned in a run that has updated it, but not
  // in one that has just loaded it, so these come last and shift no other's number.
  bool is_modelled = false;
};

}  // namespace samebits::record
