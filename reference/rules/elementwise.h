#pragma once

#include <type_traits>
#include <vector>

#include "reference/formula.h"
#include "reference/roundoff.h"
#include "reference/screen.h"

namespace samebits {

// The start of a formula whose one output, `out`, is like the input `x`, element by element.
// `Derived` supplies `Real value<Real>(i)` and `Allowance allowance(i, truth, roundoff)`.
template <class Derived>
class Elementwise {
 public:
  [[nodiscard]] std::vector<OutputSpec> outputs() const { return {{"out", format_, shape_}}; }
  [[nodiscard]] std::size_t lanes() const { return x_.size(); }
  [[nodiscard]] std::size_t lane_length() const { return 1; }

  template <class Real>
  void evaluate(std::size_t i, Values<Real>& out) const {
    out.emplace_back(i, derived().template value<Real>(i));
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    for (std::size_t i = 0; i < lanes(); ++i) {
      out[i] = derived().allowance(i, truths[i].value, roundoff);
    }
  }

  void screen(Screen& screen) const {
    static_assert(std::is_same_v<decltype(&Derived::allow), decltype(&Elementwise::allow)>);
    const Roundoff roundoff(format_, screen.arithmetic());
    screen.see(lanes(), [&](std::size_t i) {
      const auto value = derived().template value<double>(i);
      return Expected{value, derived().allowance(i, value, roundoff)};
    });
  }

 private:
  friend Derived;

  explicit Elementwise(const Call& call)
      : format_(output_format(call, "x")),
        shape_(call.input("x").shape()),
        x_(call.input("x").values()) {}

  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }

  Format format_;
  Shape shape_;
  std::vector<double> x_;
};

}  // namespace samebits
