#include "diff/arithmetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "diff/rounding.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

std::string output_name(const Step& step, const CallPrint& call) {
  const std::span<const TensorPrint> outputs = step.outputs(call);
  if (outputs.empty()) return "";
  const TensorPrint& first = outputs.front();
  return first.name.empty() ? fmt::format("its result, {}", first.form) : std::string(first.name);
}

std::string evidence_of(const Judgement& judgement) {
  std::string text = judgement.detail;
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  if (const std::optional<Element>& worst = judgement.worst; worst && worst->error > 0) {
    if (!text.empty()) text += text.ends_with('.') ? " " : ". ";
    text += fmt::format("Element {} is off by {:.3g}, where rounding allows {:.3g}.", worst->index,
                        worst->error, worst->allowance);
  }
  return text;
}

// The one that stands for the first job among them: its last that is more than a copy.
// Of an optimizer's step it is the first parameter's, which is the one that a fused step replays.
const CallPrint& chief_of(std::span<const CallPrint> calls) {
  const auto step = std::ranges::find_if(calls, is_whole_update);
  if (step != calls.end()) return *step;
  const auto first = std::ranges::find(calls, false, &CallPrint::moves);
  if (first == calls.end()) return calls.back();
  return *std::find_if(calls.rbegin(), calls.rend(), [&](const CallPrint& call) {
    return !call.moves && call.within == first->within && call.module == first->module;
  });
}

}  // namespace

void enter_fault(Ledger& ledger, const Step& step, const CallPrint& call, std::size_t side) {
  const Judgement& judgement = *step.judgement(call);
  Difference fault{.verdict = judgement.verdict,
                   .cause = judgement.cause,
                   .requested_by = judgement.requested_by,
                   .blamed = side,
                   .operation = std::string(call.operation),
                   .tensor = output_name(step, call)};
  fault.spots[side] = spot_of(step, call);
  if (judgement.requested()) {
    fault.detail = fmt::format("{} computes with less precision, as {} permits.", kSideNames[side],
                               judgement.requested_by);
    fault.remedy = "Give both runs the same setting of it.";
    return ledger.add("requested " + judgement.requested_by, std::move(fault));
  }
  fault.detail = fmt::format("{}'s result is no legal rounding of the true value. {}",
                             kSideNames[side], evidence_of(judgement));
  const std::string key = fmt::format("fault {} {} {}", side, call.operation, judgement.cause);
  if (call.operation.starts_with("keras::")) {  // which no audit sees
    fault.remedy = fmt::format(
        "Look for a patch to Keras's optimizer in {}. If there is none, try another build of "
        "TensorFlow or another device there.",
        kSideNames[side]);
    return ledger.add(key, std::move(fault));
  }
  fault.remedy = fmt::format(
      "Audit the program on {}'s machine: that saves a reproducer, and names a workaround if the "
      "fault is a known one.",
      kSideNames[side]);
  std::vector<std::string> words{"audit", "--"};
  const std::vector<std::string>& command = ledger.sides[side].trace->heading.command;
  words.insert(words.end(), command.begin(), command.end());
  fault.commands = {command_line("samebits", words)};
  ledger.add(key, std::move(fault));
}

void set_fault_aside(Ledger& ledger, const Step& step, const CallPrint& call, std::size_t side,
                     std::string_view why) {
  ledger.set_aside("shared-fault",
                   fmt::format("{} was judged `{}` in {}, at {}, {}.", call.operation,
                               name_of(step.judgement(call)->verdict), kSideNames[side],
                               line_text(spot_of(step, call)), why));
}

Difference arithmetic_difference(const Ledger& ledger, const Steps& steps,
                                 const Both<std::span<const CallPrint>>& calls) {
  const Calls chiefs{&chief_of(calls[0]), &chief_of(calls[1])};
  Difference difference{.spots = {spot_of(*steps[0], *chiefs[0]), spot_of(*steps[1], *chiefs[1])},
                        .operation = std::string(chiefs[0]->operation),
                        .tensor = output_name(*steps[0], *chiefs[0])};
  std::vector<std::string> unjudged;
  const Judgement* undecided = nullptr;
  for (const std::size_t side : {0, 1}) {
    bool all_judged = true;
    for (const CallPrint& call : calls[side]) {
      const Judgement* judgement = steps[side]->judgement(call);
      all_judged = all_judged && (judgement != nullptr || (call.moves && calls[side].size() > 1));
      if (judgement != nullptr && judgement->verdict == Verdict::unproven) undecided = judgement;
    }
    if (all_judged) continue;
    unjudged.emplace_back(kSideNames[side]);
    difference.commands.push_back(judging_command(
        *ledger.sides[side].trace, ledger.sides[side].own_number(steps[side]->number)));
  }
  if (!unjudged.empty()) {
    difference.detail = fmt::format(
        "The inputs are equal and the results are not, but this call was not judged in {}.",
        listed(unjudged));
    difference.remedy = "Record again with this step judged, and compare those traces.";
  } else if (undecided != nullptr) {
    difference.detail =
        "The inputs are equal and the results are not. Nothing here can judge "
        "this call. " +
        undecided->detail;
    difference.remedy = "Run both with equal settings, or check this operation by other means.";
  } else {
    difference.verdict = Verdict::rounding;
    explain_rounding({MadeCall{&ledger.sides[0].trace->heading, steps[0], chiefs[0]},
                      MadeCall{&ledger.sides[1].trace->heading, steps[1], chiefs[1]}},
                     difference);
  }
  return difference;
}

void check_leap(Ledger& ledger, const Steps& steps, bool has_unseen) {
  if (!ledger.is_first_step() || ledger.outcome.verdict() != Verdict::rounding) return;
  const auto is_narrow = [](const TensorPrint& tensor) {
    return tensor.form.starts_with("bfloat16") || tensor.form.starts_with("float16") ||
           tensor.form.starts_with("float8");
  };
  if (std::ranges::any_of(steps[0]->tensors, is_narrow)) return;
  // A deep network at its start can magnify float32's rounding to a few hundredths.
  constexpr double kBeyondConditioning = 0.125;
  has_unseen = has_unseen || !steps[0]->gaps.empty() || !steps[1]->gaps.empty();
  const double distance = distance_in(steps, Role::gradient).value_or(0);
  if (distance <= (has_unseen ? kNear : kBeyondConditioning)) return;
  ledger.add(
      "leap",
      {.spots = {spot_of(*steps[0], nullptr), spot_of(*steps[1], nullptr)},
       .tensor = "the gradients",
       .detail =
           fmt::format("They differ by about {:.2g} of their norm in the first step, which is "
                       "more than rounding is likely to do. The rounding hides where.",
                       distance),
       .remedy = "Make the settings equal, record again and compare: what is left is the cause.",
       .figures = {{"distance", fmt::format("{:.3g}", distance)}}});
}

std::string judging_command(const record::Trace& trace, std::int64_t step) {
  const record::Heading& heading = trace.heading;
  std::vector<std::string> words;
  for (const auto& [name, value] : heading.environment)
    words.push_back(fmt::format("{}={}", name, value));
  const bool has_variables = !words.empty();
  if (has_variables) words.emplace_back("samebits");
  words.insert(words.end(), {"record", "-o", trace.file.string(), "--judge", std::to_string(step)});
  words.insert(words.end(), heading.flags.begin(), heading.flags.end());
  words.emplace_back("--");
  words.insert(words.end(), heading.command.begin(), heading.command.end());
  return command_line(has_variables ? "env" : "samebits", words);
}

}  // namespace samebits::diff
