#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "record/keras_adam.h"
#include "record/roles.h"

namespace samebits::record {
namespace {

TEST(Roles, ComeFromTheWordsOfAName) {
  const std::vector<std::pair<const char*, std::optional<Role>>> names{
      {"lr", Role::rate},
      {"learningRate", Role::rate},
      {"step_size", Role::rate},
      {"global_step", Role::count},
      {"x", Role::batch},
      {"W1", Role::parameter},
      {"w_grad", Role::gradient},
      {"m_w", Role::optimizer_state},
      {"weight_decay", Role::option},
      {"loss_scale", Role::loss_scale},
      {"dropout_seed", Role::generator},
      {"checkpoint/global_step", Role::count},
      {"adam/lr", Role::rate},
      {"adam/t", Role::count},
      {"m/w1", Role::optimizer_state},
      {"params/v", Role::parameter},
      {"model/bn1/running_mean", Role::buffer},
      {"batch/weights", Role::batch},
      {"accuracy", std::nullopt},
      {"", std::nullopt}};
  for (const auto& [name, role] : names) EXPECT_EQ(role_named(name), role) << name;
}

// Keras's formula in float32, on gradients down to where epsilon decides the update.
KerasAdamUpdate update_at(float step, bool corrects_epsilon) {
  constexpr std::int64_t kSize = 2000;
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  const float root = std::sqrt(1 - std::pow(0.999F, step));
  const float alpha = 0.01F * root / (1 - std::pow(0.9F, step));
  std::array<std::vector<double>, 7> columns;
  for (int i = 0; i < kSize; ++i) {
    const float scale = std::pow(10.0F, static_cast<float>(-(i % 10)));
    const float g = scale * normal(random);
    const float p = i % 3 == 0 ? 0 : normal(random);
    const float m = scale * normal(random);
    const float v = scale * scale * std::abs(normal(random));
    const float next_m = m + ((g - m) * 0.1F);
    const float next_v = v + (((g * g) - v) * 0.001F);
    const float epsilon = corrects_epsilon ? 1e-7F * root : 1e-7F;
    const float next_p =
        p - (p * 0.004F * 0.01F) - (next_m * alpha / (std::sqrt(next_v) + epsilon));
    const std::array row{g, p, m, v, next_p, next_m, next_v};
    for (std::size_t column = 0; column < row.size(); ++column) {
      columns[column].push_back(row[column]);
    }
  }
  const auto tensor = [&](std::size_t i) {
    return Tensor::of(Format::float32, {kSize}, columns[i]);
  };
  return {.step = step,
          .lr = 0.01F,
          .beta1 = 0.9,
          .beta2 = 0.999,
          .epsilon = 1e-7,
          .weight_decay = 0.004,
          .gradient = tensor(0),
          .before = {tensor(1), tensor(2), tensor(3)},
          .after = {tensor(4), tensor(5), tensor(6)}};
}

TEST(KerasAdam, ItsOwnFormulaIsRounding) {
  for (const float step : {1.0F, 2.0F, 50.0F, 3000.0F, 1e6F}) {
    EXPECT_EQ(judge_keras_adam(update_at(step, false)).verdict, Verdict::rounding) << step;
  }
}

TEST(KerasAdam, EpsilonWithinTheBiasCorrectionIsABug) {
  for (const float step : {1.0F, 50.0F}) {
    EXPECT_EQ(judge_keras_adam(update_at(step, true)).verdict, Verdict::bug) << step;
  }
}

TEST(KerasAdam, ASubclassMayMeanAnotherFormula) {
  KerasAdamUpdate update = update_at(1, true);
  update.is_keras_own = false;
  EXPECT_EQ(judge_keras_adam(update).verdict, Verdict::unproven);
}

}  // namespace
}  // namespace samebits::record
