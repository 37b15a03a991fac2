// Layers, whole models, and the portable operators' known answers. Every call is judged as an audit
// would judge it.
#include <fmt/format.h>

#include "core/error.h"
#include "core/views.h"
#include "kernels/portable/promise.h"
#include "suites/answers/script.h"
#include "suites/digits.h"
#include "suites/layers/layers.h"
#include "suites/layers/models.h"
#include "suites/procedures/procedure.h"
#include "trace/examine.h"
#include "trace/handling.h"

namespace samebits {
namespace {

Examination examined(const OperatorCall& call, const Results& results, const Subject& subject,
                     bool with_probes) {
  // An examination takes any failure for a refusal, but a crash is the case's outcome.
  std::exception_ptr death;
  const auto rerun = [&](const OperatorCall& other) {
    try {
      return answers::run_operator(subject.run, other);
    } catch (const BackendFailure& failure) {
      if (failure.kind() != BackendFailure::Kind::error) death = std::current_exception();
      throw Unsupported(failure.what());
    }
  };
  Examination found = examine(
      call, results,
      {.rerun = rerun, .description = [&] { return subject.description; }, .first = with_probes});
  if (death) std::rethrow_exception(death);
  return found;
}

// Returns the program's outputs.
Tensors judge_program(const Call& program, const Subject& subject, Tally& tally,
                      std::string_view where, bool with_probes) {
  const auto judge = [&](const Transcript& transcript, bool probing) {
    for (const auto& [call, results] : transcript.calls) {
      const Handling handling = handling_of(call.op);
      if (handling == Handling::ignore || handling == Handling::look_inside) continue;
      const Examination found = examined(call, results, subject, probing);
      tally.add_settled({found.judgement, found.errors}, where);
    }
  };
  const Transcript first(subject.run(program));
  if (first.calls.empty()) throw BackendFailure(BackendFailure::Kind::error, "no call was seen");
  judge(first, with_probes);
  tally.add_output(first.outputs);
  const Transcript again(subject.run(program));
  if (Hash().add(again.outputs).value() != Hash().add(first.outputs).value()) {
    tally.note_unrepeatable();
    judge(again, false);
  }
  return first.outputs;
}

class Layer final : public Procedure {
 public:
  explicit Layer(const Case& c) : program_(layer_program(c)) {}

  [[nodiscard]] std::string input_hash() const override { return program_.hash().text(); }

  Outcome put_to(const Subject& subject) override {
    Tally tally(subject);
    judge_program(program_.call(), subject, tally, "", true);
    return tally.outcome();
  }

 private:
  Program program_;
};

// An operator without a rule could only be compared with itself in float64, so its bits alone
// count.
class KnownAnswers final : public Procedure {
 public:
  explicit KnownAnswers(const Case& c)
      : case_(c),
        family_(*std::ranges::find(answers::families(), c.bare_call().text("of"),
                                   &answers::Family::name)) {}

  [[nodiscard]] std::string input_hash() const override { return Hash().add(case_.id()).text(); }

  Outcome put_to(const Subject& subject) override {
    const std::string answer = answer_of(subject, {});
    // Equal bits get equal verdicts, so they are judged on the first backend that gives them.
    if (!outcomes_.contains(answer)) outcomes_[answer] = judged(subject, answer);
    return outcomes_[answer];
  }

 private:
  [[nodiscard]] std::string answer_of(const Subject& subject,
                                      answers::Script::Observer observer) const {
    answers::Script script(family_.name, case_.data, case_.layout, subject.run,
                           std::move(observer));
    family_.run(script);
    return script.answer();
  }

  [[nodiscard]] Outcome judged(const Subject& subject, const std::string& answer) const {
    Tally tally(subject);
    const auto judge = [&](const OperatorCall& call, const Results& results) {
      const Examination found = examined(call, results, subject, true);
      if (found.basis == Basis::rule) tally.add_settled({found.judgement, found.errors}, "");
    };
    if (answer_of(subject, judge) != answer) tally.note_unrepeatable();
    if (const std::string_view known = answers::known_answer(family_.name, case_.data);
        answer != known) {
      tally.add_bug(case_.bare_call(),
                    fmt::format("{} promises the hash {}, but the results have {}",
                                portable::kPromise, known, answer),
                    Evidence::replay);
    }
    Outcome outcome = tally.outcome();
    outcome.output_hash = answer;
    return outcome;
  }

  Case case_;
  answers::Family family_;
  std::map<std::string, Outcome> outcomes_;
};

// The weights are float32. A case of a 16-bit format runs under autocast.
class Model final : public Procedure {
 public:
  explicit Model(const Case& c)
      : case_(c), data_(digit_batches(c.shape[0], c.shape[1], Format::float32)) {}

  [[nodiscard]] std::string input_hash() const override {
    Tensors weights;
    return step_program(0, weights).hash().add(data_).text();
  }

  Outcome put_to(const Subject& subject) override {
    Tally tally(subject);
    Tensors weights;
    std::map<std::string, Tensors> moments;
    for (std::int64_t step = 0; step < case_.shape[0]; ++step) {
      const std::string where = fmt::format("step {}", step + 1);
      const Tensors gradients =
          judge_program(step_program(step, weights).call(), subject, tally, where, step == 0);
      for (auto& [name, weight] : weights) {
        const Call update = update_call(step, weight, tensor_named(gradients, name), moments[name]);
        moments[name] = subject.run(update);
        tally.add(Expectation(update).judge(moments[name]), update,
                  fmt::format("{}, {}", where, name));
        weight = tensor_named(moments[name], "p");
      }
    }
    tally.add_output(weights);
    return tally.outcome();
  }

 private:
  Program step_program(std::int64_t step, Tensors& weights) const {
    const auto batch_of = [&](const char* name) {
      const Tensor& all = tensor_named(data_, name);
      const Tensor batch = narrowed(all, 0, static_cast<std::size_t>(step), 1);
      return Tensor::of(all.format(), {all.shape().begin() + 1, all.shape().end()}, batch.values());
    };
    Random random = case_.random();
    Program program = model_step(case_.operation, case_.shape[2], batch_of("images"),
                                 batch_of("labels"), weights, random);
    if (case_.format != Format::float32) program.autocast(case_.format);
    return program;
  }

  static Call update_call(std::int64_t step, const Tensor& weight, const Tensor& gradient,
                          const Tensors& moments) {
    Call call{"adamw",
              {{"p", weight}, {"g", gradient.contiguous()}},
              {{"step", static_cast<double>(step + 1)},
               {"lr", 1e-2},
               {"weight_decay", 0.1},
               {"path", "foreach"}}};
    for (const char* name : {"m", "v"}) {
      call.inputs[name] =
          step == 0 ? Tensor(weight.format(), weight.shape()) : tensor_named(moments, name);
    }
    add_adam_defaults(call.attributes, weight.format());
    return call;
  }

  Case case_;
  Tensors data_;
};

}  // namespace

std::unique_ptr<Procedure> prepare_layer(const Case& c) { return std::make_unique<Layer>(c); }
std::unique_ptr<Procedure> prepare_known_answers(const Case& c) {
  return std::make_unique<KnownAnswers>(c);
}
std::unique_ptr<Procedure> prepare_model(const Case& c) { return std::make_unique<Model>(c); }

}  // namespace samebits
