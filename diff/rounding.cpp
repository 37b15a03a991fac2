#include "diff/rounding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "diff/causes.h"
#include "diff/settings.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

constexpr std::size_t kMostSettingsNamed = 6;

Setup setup_of(const MadeCall& made) {
  Setup setup{made.heading, {}};
  if (const auto& devices = made.step->devices) {
    const auto found = devices->find(made.call->device);
    if (found != devices->end()) setup.device = found->second;
  }
  return setup;
}

// What chooses between two kernels for one job, where that is the script's own choice.
std::string choice_of_kernel(const Both<MadeCall>& calls) {
  const record::CallPrint& a = *calls[0].call;
  const record::CallPrint& b = *calls[1].call;
  if (a.operation == b.operation || a.device.substr(0, 3) != b.device.substr(0, 3)) return "";
  if (a.phase == record::Phase::optimizer) {
    return "Give both optimizers the same `foreach` and `fused`.";
  }
  if (a.within.find("scaled_dot_product") != std::string_view::npos) {
    return "Choose one back end for both, with torch.nn.attention.sdpa_kernel.";
  }
  return "";
}

std::string remedy_for(const Both<MadeCall>& calls, const Equalising& equal,
                       const std::string& cause) {
  std::vector<std::string> sentences;
  if (cause == "atomics") {
    sentences.emplace_back("Call torch.use_deterministic_algorithms(True) in both scripts.");
  }
  if (const std::string choice = choice_of_kernel(calls); !choice.empty()) {
    sentences.push_back(choice);
  }
  sentences.insert(sentences.end(), equal.sentences.begin(), equal.sentences.end());
  if (!sentences.empty()) return fmt::to_string(fmt::join(sentences, " "));
  return "No recorded setting differs. A kernel may also go by how its tensors lie in memory "
         "(strides, channels_last, alignment), or by timing, as with cudnn.benchmark.";
}

// No other setting matters to the portable kernels.
void advise_on_portable(const Both<Setup>& setups, Difference& difference) {
  difference.wants_portable = {!is_portable(setups[0]), !is_portable(setups[1])};
  difference.remedy =
      std::ranges::all_of(setups, is_portable)
          ? "Both ran under `samebits portable`, so this call is a gap that was allowed: run "
            "without --allow-gaps to have each named. If it is none, compare the two machines "
            "with `samebits run --suite portable`."
          : fmt::format("Only {} ran under `samebits portable`. Run both under it.",
                        kSideNames[is_portable(setups[0]) ? 0 : 1]);
}

}  // namespace

void explain_rounding(const Both<MadeCall>& calls, Difference& difference) {
  const record::CallPrint& a = *calls[0].call;
  const record::CallPrint& b = *calls[1].call;
  difference.detail = a.draw ? "The generator states are equal, and both results are valid draws."
                             : "The inputs are equal, and both results are legal roundings.";
  if (a.operation != b.operation) {
    difference.detail += fmt::format(" A ran {}, and B {}.", a.operation, b.operation);
  }
  // Probes of two operations have other answers, whatever their kernels do.
  const bool is_one_problem =
      a.phase == record::Phase::optimizer ||
      std::ranges::equal(calls[0].step->inputs(a), calls[1].step->inputs(b), {},
                         &record::TensorPrint::form, &record::TensorPrint::form);
  if (const auto found = !is_one_problem ? std::nullopt
                                         : measured_cause({calls[0].step->judgement(a),
                                                           calls[1].step->judgement(b)})) {
    difference.cause = found->cause;
    difference.detail += " " + found->sentence;
  }
  const Both<Setup> setups{setup_of(calls[0]), setup_of(calls[1])};
  const std::vector<SettingChange> changes = differing_settings(setups);
  if (!changes.empty()) {
    difference.detail +=
        fmt::format(" Settings, from A to B: {}.", changes_text(changes, kMostSettingsNamed));
  }
  for (const SettingChange& change : changes) {
    difference.figures["a." + change.name] = change.from;
    difference.figures["b." + change.name] = change.to;
  }
  if (std::ranges::any_of(setups, is_portable)) return advise_on_portable(setups, difference);
  if (!a.operation.starts_with("keras::")) difference.wants_portable = {true, true};
  const Equalising equal = equalising(setups);
  if (!equal.variables.empty()) difference.figures["variables"] = equal.variables;
  difference.remedy = remedy_for(calls, equal, difference.cause);
}

}  // namespace samebits::diff
