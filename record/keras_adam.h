// Keras's Adam and AdamW, as one call for each variable.
#pragma once

#include <vector>

#include "record/recorder.h"

namespace samebits::record {

struct KerasAdamUpdate {
  double step = 1;  // counted from 1
  double lr = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
  double weight_decay = 0;
  bool is_keras_own = true;  // false for a subclass, which may mean another formula
  Tensor gradient;
  // The variable, its momentum, its velocity and, for AMSGrad, the largest velocity.
  std::vector<Tensor> before;
  std::vector<Tensor> after;
};

Judgement judge_keras_adam(const KerasAdamUpdate& update);

// The step must hold the Items of this variable, its gradient and its slots already.
void add_keras_adam(Recorder& recorder, std::string_view variable, const KerasAdamUpdate& update,
                    std::string_view device, SourceLine source);

}  // namespace samebits::record
