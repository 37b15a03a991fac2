// A call between its beginning and its end.
#pragma once

#include "record/calls/habits.h"
#include "record/calls/holdings.h"

namespace samebits::record {

struct OpenCall {
  struct Operand {
    Memory* memory;  // a written one lasts until the call ends
    Spot spot;
    Look look;
    Text form;
    std::uint32_t slot;
    std::uint64_t layout;  // its geometry, if it covers its storage
    Format format;
  };

  const Habits* habits = nullptr;
  calls::Scene scene;
  std::uint64_t stamp = 0;
  Phase phase = Phase::forward;
  bool records = false;  // autograd makes a node for it
  bool trains = false;   // it is part of a pass, and not of setting up or of loading
  std::vector<Operand> inputs;
  Lineage lineage;  // of the operator, its arguments and its inputs
  bool reads_undefined = false;
  bool spared = false;  // an input was not hashed
  bool lags = false;    // it returns before a GPU has written to the host
  std::uint64_t arguments = 0;
  Text options;
  std::uint64_t unwanted = 0;
  std::optional<Draw> draw;
  std::optional<Origin> origin;  // these two are for what it makes, as in a Memory
  bool is_modelled = false;
};

}  // namespace samebits::record
