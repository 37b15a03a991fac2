#include "diff/program.h"

#include <fmt/format.h>

#include <algorithm>

namespace samebits::diff {
namespace {

using record::Phase;

// A float32 value that `item()` gave needs more, but for one in a hundred million.
constexpr std::size_t kMostWrittenDigits = 8;
constexpr const char* kSameProgram = "Run the same code, with the same options, on both sides.";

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

Difference extra_call_difference(const Steps& steps, std::size_t side, const CallPrint& call,
                                 std::span<const CallPrint> others) {
  Difference difference = state_difference("program", {}, side);
  difference.spots[side] = spot_of(*steps[side], call);
  difference.spots[1 - side].step = steps[1 - side]->number;
  difference.operation = asked_of(call);
  difference.remedy = kSameProgram;
  if (call.backward.ends_with("AccumulateGrad")) {
    difference.detail =
        fmt::format("Only {} adds this gradient to an earlier one.", kSideNames[side]);
    difference.remedy =
        "Clear the gradients at the same points on both sides, as with zero_grad().";
    return difference;
  }
  if (call.phase != Phase::forward) {
    difference.detail =
        call.phase == Phase::optimizer
            ? fmt::format("Only {}'s optimizer calls {} here.", kSideNames[side], call.operation)
            : fmt::format(
                  "Only {} computes this gradient, in {}: {} detaches or freezes something.",
                  kSideNames[side], call.backward, kSideNames[1 - side]);
    return difference;
  }
  difference.detail =
      fmt::format("Only {} trains through {} here", kSideNames[side], asked_of(call));
  const auto other = std::ranges::find_if(others, [&](const CallPrint& one) {
    return one.phase == Phase::forward && any_learned(steps[1 - side]->inputs(one));
  });
  if (other != others.end()) {
    difference.spots[1 - side] = spot_of(*steps[1 - side], *other);
    if (asked_of(*other) == asked_of(call)) {
      difference.detail = fmt::format(
          "The runs compute {} by other calls, {} in {} and {} in {}. Its options or its code "
          "differ",
          asked_of(call), call.operation, kSideNames[side], other->operation, kSideNames[1 - side]);
    } else {
      difference.detail += fmt::format("; {} calls {}", kSideNames[1 - side], asked_of(*other));
    }
  }
  difference.detail += '.';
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

std::optional<Difference> format_difference(const Steps& steps, const Calls& calls) {
  if (calls[0]->phase != Phase::forward || calls[0]->moves || calls[0]->output_count == 0 ||
      calls[1]->output_count == 0 || !any_learned(steps[0]->inputs(*calls[0]))) {
    return std::nullopt;
  }
  Both<std::string_view> formats;
  for (const std::size_t side : {0, 1}) {
    const std::string_view form = steps[side]->outputs(*calls[side]).front().form;
    formats[side] = form.substr(0, form.find(' '));
  }
  if (formats[0] == formats[1]) return std::nullopt;
  // Autocast narrows products on every build, and has lists of its own for the rest.
  const std::string_view operation = calls[0]->operation;
  const bool is_product = operation.ends_with("mm") || operation.ends_with("convolution");
  if (!is_product && are_other_builds(steps)) return std::nullopt;
  Difference difference = state_difference(
      "program", {spot_of(*steps[0], *calls[0]), spot_of(*steps[1], *calls[1])}, 1);
  difference.operation = operation;
  difference.detail = fmt::format("A computes this in {}, and B in {}.", formats[0], formats[1]);
  difference.remedy = "Give both runs the same formats, and the same torch.autocast.";
  return difference;
}

bool takes_program_numbers(const Steps& steps, const CallPrint& call) {
  if (call.phase == Phase::forward) return true;
  // PyTorch numbers its own nodes, as in "MulBackward0". A parameter's hooks run in the other.
  if (call.phase == Phase::backward) {
    return call.backward.ends_with("Backward") || call.backward.ends_with("AccumulateGrad");
  }
  if (is_whole_update(call)) return false;
  const auto numbers_of = [](const Step* step) {
    std::vector<std::uint64_t> hashes;
    for (const Item& item : step->items) {
      const bool is_number = item.role == Role::rate || item.role == Role::option ||
                             item.role == Role::count ||
                             (item.role == Role::optimizer_state && number_in(latest(&item)));
      if (is_number && latest(&item) != nullptr) hashes.push_back(latest(&item)->hash);
    }
    return hashes;
  };
  return numbers_of(steps[0]) == numbers_of(steps[1]);
}

bool differ_in_constants(const Steps& steps, const Calls& calls) {
  if (calls[0]->options != calls[1]->options) {
    return !has_computed_number(calls[0]->options) && !has_computed_number(calls[1]->options);
  }
  // A count of right answers is short too. It follows the weights once they are far enough apart.
  constexpr double kBarelyApart = 0x1p-16;
  return calls[0]->has_short_numbers() && calls[1]->has_short_numbers() &&
         distance_in(steps, Role::parameter, earliest).value_or(0) <= kBarelyApart;
}

}  // namespace samebits::diff
