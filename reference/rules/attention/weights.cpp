#include "reference/rules/attention/weights.h"

#include "core/views.h"
#include "reference/rules/function_errors.h"

namespace samebits {
namespace {

constexpr std::size_t kBlockQueries = 64;

// ATen's fexp_u20, which 16-bit attention uses on the CPU. Its cubic is furthest from 2^x at the
// ends, by its constant term, 1.071e-4. The result's bits then pass through a float32 of up to
// 2^30, which moves them by 2^-18.
constexpr double kCubicExpError = 1.071e-4 + 0x1p-18;

std::size_t blocks_of(std::size_t queries) { return (queries + kBlockQueries - 1) / kBlockQueries; }

Tensor head_of(const Tensor& tensor, std::size_t head) {
  const std::size_t heads = tensor.extent(1);
  return narrowed(narrowed(tensor, 0, head / heads, 1), 1, head % heads, 1);
}

Matrix<double> matrix_of(const Tensor& tensor, std::size_t rows, std::size_t columns) {
  Matrix<double> matrix(rows, columns);
  tensor.read(matrix.values.data());
  return matrix;
}

}  // namespace

AttentionFormula::AttentionFormula(const Call& call)
    : q_(call.input("q")),
      k_(call.input("k")),
      format_(output_format(call, "q")),
      scale_(call.number("scale")),
      working_unit_(Roundoff(format_, {}).working_grid().unit_roundoff()),
      splits_operands_(call.flag("split_operands")) {
  const Shape& q = q_.shape();
  require(call, q.size() == 5 && k_.rank() == 4, "'q' with 5 dimensions and 'k' with 4");
  require(call, k_.shape() == Shape{q[0], q[1], k_.shape()[2], q[4]},
          "'k' with the batch, heads and depth of 'q'");
  require(call, std::isfinite(scale_), "a finite scale");
  if (call.has_input("mask")) {
    mask_ = call.input("mask");
    require(call, mask_->shape() == query_shape(k_.shape()[2]),
            "an element of 'mask' for each query and key");
  }
  last_key_ = values_or(call, "last_key", {q[3]}, static_cast<double>(keys()));
}

std::size_t AttentionFormula::blocks_in_a_head() const {
  return q_.extent(2) * blocks_of(q_.extent(3));
}

QueryBlock AttentionFormula::block_at(std::size_t index) const {
  const std::size_t queries = q_.extent(3);
  const std::size_t run = index / blocks_of(queries);
  const std::size_t first = index % blocks_of(queries) * kBlockQueries;
  const std::size_t count = std::min(kBlockQueries, queries - first);
  const double last = std::ranges::max(std::span(last_key_).subspan(first, count));
  return {.head = run / q_.extent(2),
          .member = run % q_.extent(2),
          .first = first,
          .count = count,
          .keys = std::min(keys(), static_cast<std::size_t>(std::max(last + 1, 0.0))),
          .row = (run * queries) + first};
}

Matrix<double> AttentionFormula::by_query(const Tensor& tensor, const QueryBlock& block) {
  const Tensor member = narrowed(head_of(tensor, block.head), 2, block.member, 1);
  return matrix_of(narrowed(member, 3, block.first, block.count), block.count,
                   tensor.rank() == 5 ? tensor.extent(4) : 1);
}

Matrix<double> AttentionFormula::by_key(const Tensor& tensor, const QueryBlock& block) {
  return matrix_of(narrowed(head_of(tensor, block.head), 2, 0, block.keys), block.keys,
                   tensor.extent(3));
}

Shape AttentionFormula::query_shape(std::optional<std::int64_t> last) const {
  Shape shape(q_.shape().begin(), q_.shape().end() - 1);
  if (last) shape.push_back(*last);
  return shape;
}

const Tensor& AttentionFormula::values_in(const Call& call) const {
  const Tensor& v = call.input("v");
  require(call,
          v.rank() == 4 && std::equal(v.shape().begin(), v.shape().end() - 1, k_.shape().begin()),
          "a row of 'v' for each row of 'k'");
  return v;
}

bool AttentionFormula::is_finite(const Tensor& tensor, std::size_t head) {
  return std::ranges::all_of(head_of(tensor, head).values(),
                             [](double x) { return std::isfinite(x); });
}

Matrix<double> AttentionFormula::mask_of(const QueryBlock& block) const {
  Matrix<double> mask = mask_ ? by_query(narrowed(*mask_, 4, 0, block.keys), block)
                              : Matrix<double>(block.count, block.keys);
  if (mask_ && mask_->format() == Format::boolean) {
    for (double& value : mask.values) value = value != 0 ? 0 : -kUnbounded;
  }
  for (std::size_t i = 0; i < block.count; ++i) {
    const auto hidden = static_cast<std::size_t>(std::max(last_key_[block.first + i] + 1, 0.0));
    for (std::size_t j = hidden; j < block.keys; ++j) mask(i, j) = -kUnbounded;
  }
  return mask;
}

// A term passes its product's rounding and count - 1 additions. A matrix unit makes a cut of 2u
// for each product and two for each block of four, as Product explains.
//
// CUTLASS multiplies float32 on such a unit, as three products of a large and a small TF32 part. It
// drops the product of the small parts, under 2^-20, and rounds each small part, by 2^-21: 32u.
double AttentionFormula::of_products(std::size_t count, const Arithmetic& arithmetic) const {
  const Roundoff roundoff(format_, arithmetic);
  const auto terms = static_cast<double>(count);
  const double cuts = (3 * terms) + 8;
  const double on_unit = splits_operands_                              ? (3 * cuts) + 32
                         : roundoff.is_16_bit() || arithmetic.operands ? cuts
                                                                       : 0;
  const double operands =
      arithmetic.operands ? compounded(2 * arithmetic.operands->unit_roundoff(), 2) : 0;
  return combined(std::max(roundoff.summed(terms), roundoff.working(on_unit)), operands);
}

// Each of those steps can lose a subnormal's worth, and a unit does not keep all of a subnormal
// operand.
double AttentionFormula::underflow(std::size_t count, const Roundoff& roundoff) {
  return (3 * static_cast<double>(count) * roundoff.summed_eta()) + roundoff.stored_eta();
}

// A weight is off by the error of its exponential, and by the factor that its argument's error
// makes. That argument gathers:
// - the error of q.k and of scaling it, at worst by a rounded root on each operand (6u);
// - for adding the mask, for scaling the score and the offset to base 2 before they are subtracted,
//   and for the rounding of an offset that was saved, 3u of each. Equal masks that have absorbed
//   their scores stay equal through all that;
// - in proportion to the distance from the offset: the subtraction, the base, and what a fast
//   exponential adds. An online softmax's rescalings have arguments that add up to that distance.
WeightErrors AttentionFormula::weight_errors(const QueryBlock& block, const Weights<double>& w,
                                             std::span<const double> offsets,
                                             const Arithmetic& arithmetic) const {
  const Roundoff roundoff(format_, arithmetic);
  const double of_dot =
      std::abs(scale_) * combined(of_products(q_.extent(4), arithmetic), roundoff.working(6));
  const double of_size = roundoff.working(3);
  const double of_distance = roundoff.working(3 + (2 * (fast_exp_ulps(1) - fast_exp_ulps(0))));
  const double of_weight = roundoff.is_16_bit() ? combined(kCubicExpError, roundoff.stored(1)) : 0;
  const double own = combined(exp_error(0, roundoff), of_weight);
  const double floor = weight_floor(roundoff) - roundoff.stored_eta();
  const double largest = roundoff.sum_grid().largest() / std::max(1.0, 2 * std::abs(scale_));
  WeightErrors errors{
      .of_p = times(magnitudes(by_query(q_, block)), magnitudes(by_key(k_, block)).transposed()),
      .total = std::vector<double>(block.count),
      .may_overflow = std::vector<bool>(block.count)};
  for (std::size_t i = 0; i < block.count; ++i) {
    for (std::size_t j = 0; j < block.keys; ++j) {
      const double magnitude = std::exchange(errors.of_p(i, j), 0);
      if (magnitude > largest && std::isfinite(magnitude)) errors.may_overflow[i] = true;
      const double score = w.scores(i, j);
      if (score == -kUnbounded) continue;
      const bool absorbed = score == w.mask(i, j) && absorbs(score, 0);
      const double distance = offsets[i] - score;
      const double argument = (of_dot * magnitude) + (of_distance * std::abs(distance)) +
                              (absorbed ? 0 : of_size * (std::abs(score) + std::abs(offsets[i])));
      if (is_negligible(distance - argument)) continue;
      const double p = w.p(i, j);
      const double moved = p > 0 ? p * combined(compounded(argument, 1), own)
                                 : std::exp(argument - distance) * (1 + own);
      errors.of_p(i, j) = moved + floor + std::min(roundoff.stored_eta(), p + moved);
      errors.total[i] += errors.of_p(i, j);
    }
  }
  return errors;
}

std::vector<Axis> attention_axes(bool by_query) {
  std::vector<Axis> axes(by_query ? 4 : 2);
  for (std::size_t dim = 0; dim < axes.size(); ++dim) {
    Axis& axis = axes[dim];
    for (const char* name : {"q", "mask", "grad_out", "saved_out", "saved_logsumexp"}) {
      axis.dims.emplace_back(name, dim);
    }
    if (dim < 2) axis.dims.insert(axis.dims.end(), {{"k", dim}, {"v", dim}});
    if (dim == 3) axis.dims.emplace_back("last_key", 0);
    for (const char* name : {"out", "logsumexp", "grad_q", "grad_k", "grad_v"}) {
      axis.results.emplace_back(name, dim);
    }
  }
  return axes;
}

}  // namespace samebits
