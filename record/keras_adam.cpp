// With c1 = 1 - beta1^t and c2 = 1 - beta2^t, Keras subtracts
//
//   lr sqrt(c2) / c1 * m / (sqrt(v) + epsilon)  =  lr / c1 * m / (sqrt(v / c2) + epsilon /
//   sqrt(c2)).
//
// That is the rule's update with eps = epsilon / sqrt(c2). The rule lets an error in sqrt(c2) move
// the whole denominator, eps included, so its allowance holds. Keras's decay is always decoupled.
#include "record/keras_adam.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "core/hash.h"
#include "trace/pieces/inspection.h"

namespace samebits::record {
namespace {

constexpr Text kKerasAdam = "keras::Adam";
constexpr std::array kRuleNames{"p", "m", "v", "v_max"};
constexpr std::array kSlotNames{"", "/momentum", "/velocity", "/velocity_hat"};

Piece adam_piece(const KerasAdamUpdate& update) {
  const double correction = -std::expm1(update.step * std::log(update.beta2));
  Piece piece{.call = {.operation = "adamw",
                       .inputs = {{"g", update.gradient}},
                       .attributes = {{"step", update.step},
                                      {"lr", update.lr},
                                      {"beta1", update.beta1},
                                      {"beta2", update.beta2},
                                      {"eps", update.epsilon / std::sqrt(correction)},
                                      {"weight_decay", update.weight_decay}}}};
  for (std::size_t i = 0; i < update.before.size(); ++i) {
    piece.call.inputs.emplace(kRuleNames.at(i), update.before[i]);
    piece.outputs.emplace(kRuleNames.at(i), update.after.at(i));
  }
  return piece;
}

bool is_due(const Options& options, std::int64_t step) {
  return options.judges_all_of(step) ||
         (options.sample && std::has_single_bit(static_cast<std::uint64_t>(step)));
}

}  // namespace

Judgement judge_keras_adam(const KerasAdamUpdate& update) {
  Judgement judgement{.verdict = Verdict::unproven};
  if (update.gradient.format() != Format::float32) {
    judgement.detail = "Keras's Adam is judged in float32 only";
    return judgement;
  }
  try {
    judgement = inspect(adam_piece(update), {}).judgement;
  } catch (const std::exception& error) {
    judgement.detail = error.what();
  }
  // tsl/platform/denormal.h: its thread pools run every kernel so.
  if (judgement.cause == "flush-to-zero") judgement.requested_by = "TensorFlow flushes subnormals";
  if (!update.is_keras_own && judgement.verdict >= Verdict::precision && !judgement.requested()) {
    judgement = {.verdict = Verdict::unproven,
                 .detail = "The result is not Adam's, but its subclass may mean another formula."};
  }
  judgement.operation = kKerasAdam;
  return judgement;
}

void add_keras_adam(Recorder& recorder, std::string_view variable, const KerasAdamUpdate& update,
                    std::string_view device, SourceLine source) {
  Step& step = recorder.step();
  const auto add_tensor = [&](Role role, std::string_view slot, bool after) {
    const Item& item = recorder.item(role, std::string(variable).append(slot));
    step.tensors.push_back({.hash = (after ? item.after : item.before).value_or(Reading()).hash,
                            .form = item.form,
                            .name = recorder.name_in_calls(item),
                            .descent = {.learned = true}});
  };
  const auto add_state = [&](bool after) {
    for (std::size_t i = 0; i < update.before.size(); ++i) {
      add_tensor(i == 0 ? Role::parameter : Role::optimizer_state, kSlotNames.at(i), after);
    }
  };
  const std::string options =
      fmt::format("beta_1={}, beta_2={}, epsilon={}, weight_decay={}", update.beta1, update.beta2,
                  update.epsilon, update.weight_decay);
  CallPrint call{
      .operation = kKerasAdam,
      .within = kKerasAdam,
      .phase = Phase::optimizer,
      .device = recorder.keep(device),
      .source = source,
      .arguments = Hash().add(fmt::format("{} {} {}", options, update.step, update.lr)).value(),
      .options = recorder.keep(options),
      .first_tensor = static_cast<std::uint32_t>(step.tensors.size()),
      .input_count = static_cast<std::uint32_t>(update.before.size() + 1),
      .output_count = static_cast<std::uint32_t>(update.after.size())};
  add_state(false);
  add_tensor(Role::gradient, "", false);
  add_state(true);
  if (is_due(recorder.options(), step.number)) {
    call.judgement = static_cast<std::uint32_t>(step.judgements.size());
    Judgement& judgement = step.judgements.emplace_back(judge_keras_adam(update));
    if (judgement.worst && !recorder.options().keep_values) {
      judgement.worst = {.output = judgement.worst->output, .index = judgement.worst->index};
    }
  }
  step.calls.push_back(call);
}

}  // namespace samebits::record
