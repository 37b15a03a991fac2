// One step of Adam or AdamW, in place. definitions.inc has the sequence of operations.
#pragma once

#include "kernels/portable/definitions.h"
#include "kernels/portable/view.h"

namespace samebits::portable {

struct Adam {
  View out;  // the parameters
  View g;
  View m;
  View v;
  View v_max;  // for amsgrad
  AdamScalars scalars;

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const { return out.size; }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index index) const {
    Real p = out.read<Real>(index);
    Real first = m.read<Real>(index);
    Real second = v.read<Real>(index);
    Real largest = scalars.amsgrad ? v_max.read<Real>(index) : 0;
    scalar::adam_formula(scalars, g.read<Real>(index), p, first, second, largest);
    out.write(index, p);
    m.write(index, first);
    v.write(index, second);
    if (scalars.amsgrad) v_max.write(index, largest);
  }
};

struct AdamSettings {
  std::int64_t step = 1;  // of this update, from 1
  double lr = 0;
  double beta1 = 0;
  double beta2 = 0;
  double eps = 0;
  double weight_decay = 0;
  bool decoupled = false;  // AdamW
  bool amsgrad = false;
};

// Throws Error for a step below 1, or a beta outside [0, 1).
AdamScalars scalars_for(const AdamSettings& settings);

}  // namespace samebits::portable
