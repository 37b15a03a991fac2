#include "verdict/shortfalls.h"

#include <fmt/format.h>

#include <algorithm>

#include "reference/rules/multiplication.h"

namespace samebits {
namespace {

// What Ada and Hopper keep of a sum of 8-bit products: 13 fraction bits.
constexpr Grid kFloat8Sums{.precision = 14, .min_exponent = -126, .max_exponent = 127};

// The format of the terms, which a mixed call's result does not tell.
Format operand_format(const Call& call, Format output) {
  for (const char* name : {"a", "x", "q"}) {
    if (call.has_input(name)) return call.input(name).format();
  }
  return output;
}

Shortfall narrow_sums(std::string_view where, const Grid& grid, double depth = kUnbounded) {
  return {"narrow-accumulator",
          fmt::format("{} sums kept in {}", depth == kUnbounded ? "running" : "partial", where),
          {.running_sums = grid, .narrow_depth = depth}};
}

// The bound for 16-bit sums is so wide that it would explain most faults. So they are assumed only
// in the call's own 16-bit format, and otherwise must have been seen.
void add_narrow_sums(Format operands, Format output, std::vector<Shortfall>& list) {
  if (output == Format::float64) list.push_back(narrow_sums("float32", kFloat32));
  if (is_8_bit_float(operands)) list.push_back(narrow_sums("14 bits", kFloat8Sums));
  if (is_16_bit(output)) {
    list.push_back(narrow_sums(name_of(output), grid_of(output), kFewNarrowSums));
    list.push_back(narrow_sums(name_of(output), grid_of(output)));
    list.back().unless_ruled_out = {Trait::absorption};
  }
  // float16 is the finer of the two, and differs only in its range.
  if (output == Format::bfloat16) list.push_back(narrow_sums("float16", kFloat16, kFewNarrowSums));
  for (const Format format : {Format::float16, Format::bfloat16}) {
    if (format == output) continue;
    Shortfall& sums = list.emplace_back(narrow_sums(name_of(format), grid_of(format)));
    (format == operands ? sums.unless_ruled_out : sums.only_if_seen) = {Trait::narrow_sums};
  }
}

std::vector<Shortfall> legal_forms(const Call& call, Format output) {
  if (multiplication_of(call).may_mix_tiles) {
    return {{.cause = "fast-convolution",
             .description = "a Winograd or FFT algorithm",
             .arithmetic = {.mixes_tiles = true},
             .verdict = Verdict::rounding,
             .unless_ruled_out = {Trait::tile_mixing},
             .unless_seen = is_16_bit(output) ? std::nullopt : std::optional(Trait::narrow_tiles)}};
  }
  if (call.operation != "mean") return {};
  return {{.cause = "order",
           .description = "a running mean",
           .arithmetic = {.averages = true},
           .verdict = Verdict::rounding,
           .unless_ruled_out = {Trait::running_mean}}};
}

std::vector<Shortfall> narrower_forms(const Call& call, Format output) {
  const Format operands = operand_format(call, output);
  std::vector<Shortfall> list;
  if (operands == Format::float32 && !multiplication_of(call).operands.empty()) {
    for (const auto& [name, grid] :
         {std::pair{"TF32", kTf32}, {"float16", kFloat16}, {"bfloat16", kBfloat16}}) {
      list.push_back({.cause = "tf32",
                      .description = fmt::format("operands cut to {}", name),
                      .arithmetic = {.operands = grid},
                      .unless_ruled_out = {Trait::narrow_operands},
                      .unless_seen = Trait::narrow_sums});
    }
  }
  add_narrow_sums(operands, output, list);
  return list;
}

}  // namespace

bool Shortfall::is_open_to(const Traits& traits) const {
  if (!traits) return only_if_seen.empty();
  const auto seen = [&](Trait trait) { return traits(trait) == Presence::seen; };
  const auto ruled_out = [&](Trait trait) { return traits(trait) == Presence::ruled_out; };
  return std::ranges::all_of(only_if_seen, seen) &&
         std::ranges::none_of(unless_ruled_out, ruled_out) && !(unless_seen && seen(*unless_seen));
}

std::vector<Shortfall> shortfalls(const Call& call, Format output, bool meets_subnormals) {
  std::vector<Shortfall> list = legal_forms(call, output);
  if (meets_subnormals && output == Format::float16) {
    // Small float16 gradients are often subnormal, and their loss would explain much. They are
    // normal in float32, so where stored partial sums explain it too, flushing must have been seen.
    list.push_back(narrow_sums(name_of(output), kFloat16, kFewNarrowSums));
    list.back().unless_seen = Trait::flushing;
  }
  if (meets_subnormals) {
    list.push_back({.cause = "flush-to-zero",
                    .description = "subnormals flushed to zero",
                    .arithmetic = {.flushes = true},
                    .unless_ruled_out = {Trait::flushing}});
    // Most 8-bit tensors hold a subnormal, and its size would excuse any short accumulator.
    if (is_8_bit_float(operand_format(call, output))) list.back().only_if_seen = {Trait::flushing};
  }
  for (const auto& [way, mode] : kDirectedRoundings) {
    list.push_back({.cause = "rounding-mode",
                    .description = fmt::format("rounding {}", way),
                    .arithmetic = {.directed = true},
                    .last_rounding = mode,
                    .only_if_seen = {Trait::directed_rounding}});
  }
  const std::vector<Shortfall> narrower = narrower_forms(call, output);
  list.insert(list.end(), narrower.begin(), narrower.end());
  // Then each of those together with one more.
  if (meets_subnormals) {
    for (Shortfall both : narrower) {
      both.description += ", and subnormals flushed to zero";
      both.arithmetic.flushes = true;
      both.unless_ruled_out.push_back(Trait::flushing);
      list.push_back(std::move(both));
    }
  }
  if (!multiplication_of(call).may_mix_tiles) return list;
  for (Shortfall both : narrower) {
    both.description += " in a Winograd or FFT algorithm";
    both.arithmetic.mixes_tiles = true;
    both.only_if_seen.insert(both.only_if_seen.end(), {Trait::tile_mixing, Trait::narrow_tiles});
    both.unless_seen.reset();
    list.push_back(std::move(both));
  }
  return list;
}

}  // namespace samebits
