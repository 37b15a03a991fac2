// Which calls a recording judges. It goes by counts alone, so two runs of one script judge the
// same.
#pragma once

#include <array>

#include "audit/schedule.h"
#include "record/options.h"

namespace samebits::record {

// Each has its own credit, so that a long loop of one kind leaves enough for the others.
enum class Stage : std::uint8_t { set_up, moving, forward, backward, optimizer };

class Sampler {
 public:
  struct Call {
    std::int64_t step;
    Stage stage;
    std::uint32_t op;
    std::uint64_t signature;
    std::uint64_t elements;
  };

  bool admit(const Options& options, const Call& call);
  audit::Schedule::Turn take_turn(std::uint64_t signature) {
    return schedule_.take_turn(signature);
  }

 private:
  audit::Schedule schedule_{false};
  std::int64_t step_ = 0;
  std::array<std::uint64_t, 5> spent_{};
};

}  // namespace samebits::record
