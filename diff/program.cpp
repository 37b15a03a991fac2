#include "diff/program.h"

#include <fmt/format.h>

#include <algorithm>

namespace samebits::diff {
namespace {

using record::Phase;

// A float32 value that `item()` gave needs more, but for one in a hundred million.
constexpr std::size_t kMostWrittenDigits = 8;
constexpr const char* kSameProgram = "Run the same code, with the same options, on both sides.";

std::string_view asked_of(const CallPrint& call) {
  return call.within.empty() ? call.operation : call.within;
}

bool has_computed_number(std::string_view options) {
  std::size_t digits = 0;
  for (const char c : options) {
    if (c >= '0' && c <= '9') {
      if (++digits > kMostWrittenDigits) return true;
    } else if (c != '.') {
      digits = 0;
    }
  }
  return false;
}

}  // namespace

UnmatchedCalls::UnmatchedCalls(const Steps& steps, std::span<const Stretch> stretches)
    : steps_(steps), stretches_(stretches) {
  for (const Stretch& stretch : stretches) {
    for (const std::size_t side : {0, 1}) {
      for (const CallPrint& call : stretch.unmatched[side]) {
        if (call.phase != Phase::backward || call.moves) continue;
        backward_lines_[side].emplace(call.source.file, call.source.line);
      }
    }
  }
}

bool UnmatchedCalls::is_other_kernel(std::size_t stretch, std::size_t side,
                                     const CallPrint& call) const {
  if (call.phase != Phase::forward) return true;
  // A part of one call of the program's may have been matched, before or after the rest.
  const auto is_same_job = [&](const CallPrint* other) {
    return other != nullptr && asked_of(*other) == asked_of(call) && other->module == call.module;
  };
  const auto is_matched_part = [&](const Stretch& near) {
    const CallPrint* own = near.matched[side];
    return is_same_job(own) && is_same_job(near.matched[1 - side]) &&
           own->source.line == call.source.line && own->operation != call.operation;
  };
  const Stretch& here = stretches_[stretch];
  return std::ranges::any_of(here.unmatched[1 - side],
                             [&](const CallPrint& other) { return is_same_job(&other); }) ||
         is_matched_part(here) || (stretch > 0 && is_matched_part(stretches_[stretch - 1]));
}

bool UnmatchedCalls::is_trained(std::size_t side, const CallPrint& call) const {
  const Step& step = *steps_[side];
  if (!any_learned(step.inputs(call))) return false;
  return backward_lines_[side].contains({call.source.file, call.source.line}) ||
         std::ranges::any_of(step.outputs(call), [&](const TensorPrint& output) {
           return !output.name.empty() && find_item(step, Role::gradient, output.name) != nullptr;
         });
}

Difference extra_call_difference(const Steps& steps, std::size_t side, const CallPrint& call,
                                 std::span<const CallPrint> others) {
  Difference difference = state_difference("program", {}, side);
  difference.spots[side] = spot_of(*steps[side], call);
  difference.spots[1 - side].step = steps[1 - side]->number;
  difference.operation = asked_of(call);
  difference.detail =
      fmt::format("Only {} trains through {} here", kSideNames[side], asked_of(call));
  const auto other = std::ranges::find_if(others, [&](const CallPrint& one) {
    return one.phase == Phase::forward && any_learned(steps[1 - side]->inputs(one));
  });
  if (other != others.end()) {
    difference.spots[1 - side] = spot_of(*steps[1 - side], *other);
    difference.detail += fmt::format("; {} calls {}", kSideNames[1 - side], asked_of(*other));
  }
  difference.detail += ".";
  difference.remedy = kSameProgram;
  return difference;
}

Difference argument_difference(const Steps& steps, const Calls& calls) {
  Difference difference = state_difference(
      "program", {spot_of(*steps[0], *calls[0]), spot_of(*steps[1], *calls[1])}, 1);
  difference.operation = calls[0]->operation;
  difference.detail =
      calls[0]->options == calls[1]->options
          ? "The runs pass different Python numbers to this call."
          : fmt::format("A passes {}, and B {}.", calls[0]->options, calls[1]->options);
  difference.remedy =
      fmt::format("{} If the argument follows a counter of your own, save that in the checkpoint.",
                  kSameProgram);
  return difference;
}

bool differ_in_constants(const Calls& calls) {
  return calls[0]->options != calls[1]->options && !has_computed_number(calls[0]->options) &&
         !has_computed_number(calls[1]->options);
}

}  // namespace samebits::diff
