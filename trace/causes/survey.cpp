#include "trace/causes/survey.h"

#include <algorithm>

#include "core/environment.h"
#include "core/views.h"
#include "trace/causes/fusing.h"
#include "trace/causes/keys.h"
#include "trace/causes/prints.h"
#include "trace/estimate/nature.h"
#include "trace/pieces/probing.h"
#include "verdict/hardware/recognition.h"
#include "verdict/replay/explain.h"

namespace samebits::causes {
namespace {

constexpr std::size_t kMostKnown = 4096;
// A search for a kernel's model takes some thirty calls.
constexpr std::size_t kLargestModelled = std::size_t{1} << 17;
// Of a call that is replayed on its own values, these first elements are.
constexpr std::size_t kMostReplayed = std::size_t{1} << 14;

std::string first_device(const Results& results) {
  std::string device;
  for_each_operand(results, [&](const Ref&, const Operand& operand) {
    if (device.empty()) device = operand.device;
  });
  return device;
}

Tensor head_of(const Tensor& tensor) {
  const Tensor flat = reshaped(tensor, {static_cast<std::int64_t>(tensor.size())});
  return narrowed(flat, 0, 0, std::min(tensor.size(), kMostReplayed));
}

// An unfused step cannot be run again, so its own values must do. Only its root can be asked for.
Facts facts_of_adam(const Observation& seen, const std::string& device, const Rerun& rerun) {
  const Kernel root = [&](const Call& asked) {
    const Results results =
        rerun({{.name = "aten::sqrt"}, {{"self", Operand{asked.input("x"), device}}}});
    return Tensors{{"out", std::get<Operand>(results.at(0).value).tensor}};
  };
  return Explainer({.other_operations = true, .probed = false}).measure({&seen, 1}, root, {});
}

// What a replay of the call's own values shows: for a step, of its first parameter.
Facts call_facts(const OperatorCall& call, const Results& results, const Rerun& rerun) {
  const bool uniform = estimation::is_among(call.op, "uniform");
  const bool step = call.op.name.starts_with("torch.optim.") ||
                    estimation::is_among(call.op, "_fused_adam _fused_adamw _fused_sgd");
  if (!uniform && !step) return {};
  aten::Binder binder(call, results);
  std::optional<std::string> fused;
  if (uniform) {
    fused = fusing_of_uniform(head_of(binder.result_tensor(binder.result())),
                              binder.number("from", 0), binder.number("to", 1));
  } else if (const aten::Bind* bind = aten::binding_for(call.op)) {
    (*bind)(binder);
    if (binder.checks.empty()) return {};
    Observation seen{binder.checks.front().call, binder.checks.front().outputs};
    for (Tensors* tensors : {&seen.call.inputs, &seen.outputs}) {
      for (auto& [name, tensor] : *tensors) tensor = head_of(tensor);
    }
    if (seen.call.operation != "sgd") return facts_of_adam(seen, first_device(results), rerun);
    fused = fusing_of_sgd(seen.call, seen.outputs);
  }
  return fused ? Facts{{kFusedProducts, *fused}} : Facts();
}

// What the suites would measure of a sum, a product or a norm.
Facts model_facts(const OperatorCall& call, const Results& results,
                  const Circumstances& circumstances) {
  const aten::Bind* bind = aten::binding_for(call.op);
  if (bind == nullptr ||
      !estimation::is_among(call.op, "sum mean dot mm bmm addmm mv addmv *vector_norm norm")) {
    return {};
  }
  aten::Binder binder(call, results);
  (*bind)(binder);
  if (binder.checks.empty()) return {};
  const Prober prober(*bind, binder, circumstances);
  const Kernel kernel = prober.kernel_of(0);
  const Observation seen{binder.checks.front().call, binder.checks.front().outputs};
  if (first_device(results) != "cpu") {
    Judgement unit{.verdict = Verdict::rounding};
    recognise_matrix_unit(seen.call, seen.outputs, {&unit, 1}, kernel);
    if (!unit.measured.empty()) return unit.measured;
  }
  if (elements_of(call, results) > kLargestModelled) return {};
  // What is kept for a signature must not depend on one call's values, so they are not replayed.
  return Explainer({.longest_tree = 0, .most_replayed = 0, .for_contrast = true})
      .measure({&seen, 1}, kernel, circumstances.description());
}

void add_facts(Facts& facts, const std::function<Facts()>& measure) {
  try {
    facts.merge(measure());
  } catch (const std::exception&) {
    return;  // the cause then stays unnamed
  }
}

}  // namespace

Facts Survey::kernel_facts(std::uint64_t signature, const OperatorCall& call,
                           const Results& results, const Circumstances& circumstances) {
  const Family* family = family_of(call);
  if (family == nullptr) return {};
  if (const auto found = known_.find(signature); found != known_.end()) return found->second;
  if (!circumstances.first) return {};
  Facts facts = prints_of(*family, call, results, circumstances.rerun);
  // One cause is left only once the probes have ruled the others out.
  const auto taken = [&](const Print& print) { return facts.contains(print.key); };
  if (std::ranges::all_of(family->prints, taken)) facts[kMakeup] = family->makeup;
  if (family->makeup == std::string_view(makeup::kFormula)) {
    add_facts(facts, [&] {
      const bool fuses = fuses_products(first_device(results), circumstances.rerun);
      return Facts{{kOwnProducts, fuses ? replay::kFused : "rounded"}};
    });
  }
  if (!facts.contains(kUnrepeatable)) {
    add_facts(facts, [&] { return model_facts(call, results, circumstances); });
  }
  if (known_.size() == kMostKnown) known_.clear();
  return known_[signature] = facts;
}

void Survey::measure(std::uint64_t signature, const OperatorCall& call, const Results& results,
                     const Circumstances& circumstances, Judgement& judgement) {
  if (judgement.verdict > Verdict::precision || !circumstances.rerun) return;
  // The models need the default environment, and the kernel keeps the program's.
  DefaultEnvironment environment;
  Circumstances shielded = circumstances;
  shielded.rerun = [&](const OperatorCall& probe) {
    return environment.as_caller([&] { return circumstances.rerun(probe); });
  };
  add_facts(judgement.measured, [&] { return call_facts(call, results, shielded.rerun); });
  add_facts(judgement.measured, [&] { return kernel_facts(signature, call, results, shielded); });
}

}  // namespace samebits::causes
