// One formula (formulas.inc), element by element.
#pragma once

#include "kernels/portable/definitions.h"
#include "kernels/portable/view.h"

namespace samebits::portable {

// NOLINTBEGIN(*-avoid-c-arrays): device code cannot call std::array's members
// All views have the same extents. `out` may be one of the inputs.
struct Map {
  static constexpr int kMostInputs = 5;

  Formula formula = Formula::copy;
  View out;
  View inputs[kMostInputs];
  double constants[kMostInputs] = {};  // each stands for an input that is absent

  [[nodiscard]] SAMEBITS_PORTABLE bool in_double() const {
    return out.storage == Storage::float64 || evaluation_of(formula) != Evaluation::native;
  }

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const { return out.size; }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index index) const {
    Real values[kMostInputs];
    for (int i = 0; i < kMostInputs; ++i) {
      values[i] =
          inputs[i].present() ? inputs[i].read<Real>(index) : static_cast<Real>(constants[i]);
    }
    out.write(index, result_of(values));
  }

 private:
  template <class Real>
  SAMEBITS_PORTABLE Real result_of(const Real* values) const {
    switch (formula) {
#define SAMEBITS_CASE(name, count, evaluation) \
  case Formula::name:                          \
    return result_as<Formula::name, count, Evaluation::evaluation>(values);
      SAMEBITS_FORMULAS(SAMEBITS_CASE)
#undef SAMEBITS_CASE
    }
    return 0;
  }

  template <Formula kFormula, int kInputs, Evaluation kEvaluation, class Real>
  SAMEBITS_PORTABLE static Real result_as([[maybe_unused]] const Real* values) {
    if constexpr (kEvaluation == Evaluation::native || sizeof(Real) == sizeof(double)) {
      return scalar::apply<kFormula>(values, std::make_index_sequence<kInputs>());
    } else {
      return 0;  // in_double() keeps a task from here
    }
  }
};
// NOLINTEND(*-avoid-c-arrays)

}  // namespace samebits::portable
