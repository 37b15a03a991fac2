// The random operators whose draws do not all follow one Distribution independently.
#pragma once

#include <algorithm>

#include "core/inputs.h"
#include "trace/aten/binder.h"

namespace samebits::aten {

// With a tensor of parameters (varying.cpp).
void varying_bernoulli(Binder& binder, const Ref& p);
void varying_normal(Binder& binder);
void varying_poisson(Binder& binder);

// Of indices (choices.cpp).
void choose_multinomial(Binder& binder);
void choose_permutation(Binder& binder);

// A discrete draw that has the chance `at`, after smaller ones of the chance `below`, is put at a
// random place in that span. Sound draws are then uniform from 0 to 1, whatever their parameters.
class Quantiles {
 public:
  static constexpr std::string_view kMade = "as quantiles of their own distributions";

  void add(double below, double at) {
    values_.push_back(std::clamp(below + (at * random_.unit()), 0.0, 1.0));
  }
  [[nodiscard]] const std::vector<double>& values() const { return values_; }

 private:
  Random random_{"quantiles"};
  std::vector<double> values_;
};

}  // namespace samebits::aten
