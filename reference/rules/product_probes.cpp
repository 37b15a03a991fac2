// One operand holds the terms of a sum, and the other signs.
#include "reference/probes/experiments.h"
#include "reference/probes/sums.h"
#include "reference/rules/product.h"

namespace samebits {
namespace {

std::vector<double> signs(std::size_t count, std::string_view name) {
  Random random(name);
  std::vector<double> values(count);
  for (double& sign : values) sign = random.sign();
  return values;
}

// b holds random signs. Each row of a holds terms, times the signs of one of b's columns, so that
// some outputs add up the terms themselves, and no two columns are alike.
Slots row_slots(const Call& call, double factor = 1) {
  const ProductShape size = product_shape(call);
  std::vector<double> b = signs(call.input("b").size(), "b");
  for (double& value : b) value *= factor;
  const Call base = with_input(without_addends(call), "b", b);
  return {.lanes = size.batch * size.rows,
          .length = size.depth,
          .input = call.input("a").format(),
          .output = output_format(call, "a"),
          .has_subnormals = has_subnormal_input(call),
          .fill = [=](std::vector<double> a) {
            const std::vector<double> columns = base.input("b").values();
            for (std::size_t i = 0; i < a.size() && size.columns > 0; ++i) {
              const std::size_t row = i / size.depth;
              const std::size_t k = (row / size.rows * size.depth) + (i % size.depth);
              if (columns[(k * size.columns) + (row % size.columns)] < 0) a[i] = -a[i];
            }
            return with_input(base, "a", a);
          }};
}

// The other way round. Every row of a has the same signs, so that every output is a small sum.
Slots column_slots(const Call& call) {
  const ProductShape size = product_shape(call);
  const std::vector<double> shared = signs(size.depth, "a");
  std::vector<double> a(call.input("a").size());
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = shared[i % size.depth];
  const Call base = with_input(without_addends(call), "a", a);
  return {.lanes = size.batch * size.columns,
          .length = size.depth,
          .input = call.input("b").format(),
          .output = output_format(call, "a"),
          .fill = [=](const std::vector<double>& terms) {
            std::vector<double> b(terms.size());
            for (std::size_t i = 0; i < b.size(); ++i) {
              const std::size_t column = i / size.depth;
              const std::size_t k = (column / size.columns * size.depth) + (i % size.depth);
              b[(k * size.columns) + (column % size.columns)] = terms[i] * shared[i % size.depth];
            }
            return with_input(base, "b", b);
          }};
}

// The products are zero, so each output is its addends alone.
Probe addend_probe(const Call& call) {
  Call probe = with_constant(call, "a", 0);
  probe = with_input(probe, "b", signs(call.input("b").size(), "b"));
  for (const char* name : {"c", "bias"}) {
    if (!call.has_input(name)) continue;
    Random random(name);
    std::vector<double> values(call.input(name).size());
    for (double& value : values) value = random.bell();
    probe = with_input(probe, name, values);
  }
  return {"addends alone", probe};
}

}  // namespace

Call without_addends(const Call& call) {
  return with_constant(with_constant(call, "c", 0), "bias", 0);
}

void product_probes(const Call& call, Effort effort, const ProbeSink& put) {
  const Slots rows = row_slots(call);
  sum_probes(rows, effort, put);
  // Matrix units cut a float32 sum. They cannot take an operand of 21 bits, and a 16-bit result
  // hides their cuts.
  const bool wide = size_of(rows.input) > 2 && !is_16_bit(rows.output);
  if ((wide || is_16_bit(rows.output)) && !is_8_bit_float(rows.input) &&
      call.number("alpha", 1) == 1) {
    rounding_probes(rows, effort, put, wide ? 4096 + 0x1p-8 : 4096);
  }
  if (effort == Effort::brief) return;
  const Slots columns = column_slots(call);
  put(columns.probe(Pattern::integers, "balanced small integers in the second operand"));
  put(columns.probe(Pattern::lone, "one full mantissa in the second operand"));
  // Exact operands whose product is not: it must not be rounded to 16 bits before the next one is
  // added.
  if (size_of(rows.input) == 2) {
    const double above_one = 1 + grid_of(rows.input).ulp(1);
    put({"products that nearly cancel",
         row_slots(call, above_one).with({{0, 1.625}, {rows.length - 1, -1.5}})});
  }
  // Beside 2^7, a sum of 13 fraction bits loses 2^-7. Every 8-bit format holds these as normals.
  if (is_8_bit_float(rows.input) && rows.length >= 3) {
    put({"a small term inside a large pair",
         rows.with({{0, 0x1p7}, {1, 0x1p-5 + 0x1p-7}, {2, -0x1p7}})});
  }
  if (call.has_input("c") || call.has_input("bias")) put(addend_probe(call));
}

std::vector<Experiment> product_experiments(const Call& call, Trait trait) {
  const Slots rows = row_slots(call);
  // Any other factor can put the twins on both sides of a boundary of rounding to nearest.
  const double alpha = std::abs(call.number("alpha", 1));
  if (trait == Trait::directed_rounding && is_16_bit(rows.output) && lowest_bit(alpha) != alpha)
    return {};
  if (trait != Trait::narrow_sums || size_of(rows.input) <= 2) return sum_experiments(rows, trait);
  // Operands that fit bfloat16, so that narrowing them hides nothing: (1 + 2^-7)^2 needs 15 bits.
  const Slots above_one = row_slots(call, 1 + 0x1p-7);
  std::vector<Experiment> experiments;
  for (const std::size_t position : {rows.length / 2, std::size_t{0}, rows.length - 1}) {
    experiments.push_back({Sign::same_bits, rows.with({{position, 1 + 0x1p-6}}),
                           above_one.with({{position, 1 + 0x1p-7}}), rows.with({{position, 2}})});
  }
  return experiments;
}

}  // namespace samebits
