#pragma once

#include "reference/formula.h"
#include "reference/lanes.h"
#include "reference/roundoff.h"
#include "reference/screen.h"

namespace samebits {

// The start of a formula whose one output, `out`, has an element for each of `x`, lane by lane.
// `Derived` supplies `evaluate`, and `expect(lane, roundoff, visit)`. That does the work which the
// lane's elements share, and calls visit(f), where f(k) gives the Expected of element k.
template <class Derived>
class LaneMap : public LaneFormula {
 public:
  [[nodiscard]] std::vector<OutputSpec> outputs() const { return {{"out", format_, x_.shape()}}; }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    for_each(arithmetic, [&](std::size_t i, const Expected& own) { out[i] = own.allowance; });
  }

  void screen(Screen& screen) const {
    if (lanes() > 1 && x_.position(1, 0) != x_.length()) {
      std::vector<Expected> all(screen.size());
      for_each(screen.arithmetic(), [&](std::size_t i, const Expected& own) { all[i] = own; });
      screen.see(all.size(), [&](std::size_t i) { return all[i]; });
      return;
    }
    const Roundoff roundoff(x_.format(), screen.arithmetic());
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      derived().expect(lane, roundoff, [&](const auto& f) { screen.see(x_.length(), f); });
    }
  }

 protected:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): a base may stand between.
  LaneMap(const Call& call, Format format) : LaneFormula(call), format_(format) {}

  Format format_;

 private:
  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }

  template <class Take>
  void for_each(const Arithmetic& arithmetic, const Take& take) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      derived().expect(lane, roundoff, [&](const auto& f) {
        for (std::size_t k = 0; k < x_.length(); ++k) take(x_.position(lane, k), f(k));
      });
    }
  }
};

}  // namespace samebits
