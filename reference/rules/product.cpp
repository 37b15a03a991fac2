#include "reference/rules/product.h"

#include "reference/rules/rules.h"

namespace samebits {
namespace {

// Below this many outputs, packing the operands costs more than the fast product saves.
constexpr std::size_t kLeastFastOutputs = 16;

Tensor by_columns(const Tensor& b) {
  return b.rank() < 2 ? b : b.transposed(b.rank() - 2, b.rank() - 1);
}

bool is_on(const Grid& grid, std::span<const double> values) {
  return std::ranges::all_of(values, [&](double x) { return grid.round(x) == x || std::isnan(x); });
}

bool scales_exactly(double factor) { return factor == 0 || lowest_bit(factor) == std::abs(factor); }

std::vector<Axis> axes(const Call& call) {
  const std::size_t rank = call.input("a").rank();
  if (rank == 1) return {{.dims = {{"a", 0}, {"b", 0}}, .summed = true}};
  const std::size_t row = rank - 2;
  std::vector<Axis> axes{
      {.dims = {{"a", row}, {"c", row}}, .results = {{"out", row}}},
      {.dims = {{"b", row + 1}, {"c", row + 1}, {"bias", 0}}, .results = {{"out", row + 1}}},
      {.dims = {{"a", row + 1}, {"b", row}}, .summed = true}};
  if (rank == 3)
    axes.insert(axes.begin(), {.dims = {{"a", 0}, {"b", 0}, {"c", 0}}, .results = {{"out", 0}}});
  return axes;
}

// A matrix unit aligns a subnormal operand as if it were the least normal one.
Product::Factor aligned_magnitude(bool matrix_unit) {
  return [=](double x, const Grid& grid) {
    return x == 0 ? 0 : std::max(std::abs(x), matrix_unit ? grid.least_normal() : 0);
  };
}

}  // namespace

ProductShape product_shape(const Call& call) {
  const Tensor& a = call.input("a");
  const Tensor& b = call.input("b");
  if (call.operation == "dot") {
    require(call, a.rank() == 1 && b.shape() == a.shape(), "two vectors of one length");
    return {.depth = a.size()};
  }
  const bool batched = a.rank() == 3 && b.rank() == 3 && a.extent(0) == b.extent(0);
  const std::size_t row = batched ? 1 : 0;
  require(call, (batched || (a.rank() == 2 && b.rank() == 2)) && a.extent(row + 1) == b.extent(row),
          "an m x k and a k x n matrix, or equal batches of them");
  Shape output = a.shape();
  output.back() = b.shape().back();
  return {batched ? a.extent(0) : 1, a.extent(row), b.extent(row), b.extent(row + 1), output};
}

Product::Vectors::Vectors(Tensor tensor, std::size_t count, std::size_t depth)
    : tensor(std::move(tensor)), grid(grid_of(this->tensor.format())), count(count), depth(depth) {}

const std::vector<double>& Product::Vectors::values() const {
  if (values_.empty()) values_ = tensor.values();
  return values_;
}

const Terms& Product::Vectors::terms(std::size_t i) const {
  if (terms_.empty()) {
    const Roundoff roundoff(Format::float64, {});
    for (std::size_t j = 0; j < count; ++j) terms_.push_back(terms_of((*this)[j], roundoff));
  }
  return terms_[i];
}

Product::Product(const Call& call)
    : format_(output_format(call, "a")),
      size_(product_shape(call)),
      a_(call.input("a"), size_.batch * size_.rows, size_.depth),
      b_(by_columns(call.input("b")), size_.batch * size_.columns, size_.depth),
      alpha_(call.number("alpha", 1)),
      beta_(call.number("beta", 1)),
      stores_factors_(call.flag("stored_factors")),
      bias_(values_or(call, "bias", {static_cast<std::int64_t>(size_.columns)}, 0)) {
  require(call, format_ == Format::float64 || (a_.grid != kFloat64 && b_.grid != kFloat64),
          "a float64 result for float64 operands");
  require(call, std::isfinite(alpha_) && std::isfinite(beta_), "a finite alpha and beta");
  if (call.has_input("c") && beta_ != 0) c_ = values_or(call, "c", size_.output, 0);
}

void Product::shortcut(std::size_t lane, Values<Ball>& out) const {
  if (!has_fast_product()) return;
  if (!enclosure_) enclosure_ = enclose(a_.values(), b_.values());
  // Probes have many true zeros, which no radius could settle. Their float64 sums are exact.
  const Terms& row = a_.terms(row_of(lane));
  const Terms& column = b_.terms(column_of(lane));
  const bool exact = row.magnitude * column.magnitude < 0x1p52 * row.spacing * column.spacing;
  const double radius = exact ? 0 : enclosure_->radius(row_of(lane), column_of(lane));
  out.emplace_back(lane, finished(lane, Ball(enclosure_->centre[lane], 0, radius)));
}

void Product::allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
                    std::span<Allowance> out) const {
  const Roundoff roundoff(format_, arithmetic);
  // TF32 holds every narrower format. Values that fit it lose nothing on a matrix unit's way in.
  const bool matrix_unit =
      format_ != Format::float64 &&
      (arithmetic.operands || (is_on(kTf32, a_.values()) && is_on(kTf32, b_.values())));
  const Factor magnitude = aligned_magnitude(matrix_unit);
  const std::vector<double> magnitudes = products_of(magnitude, magnitude);
  const std::vector<double> lost = lost_on_reading(arithmetic);
  const double alpha = std::abs(alpha_);
  // A factor is rounded to the working format, and so is each product with it.
  const bool scaled_exactly = scales_exactly(alpha_) && scales_exactly(beta_);
  const double of_scaling = scaled_exactly ? 0 : roundoff.working(2);
  const double scalings = stores_factors_ ? 2 : 1;
  const double product_stores = alpha_ == 1 ? 1 : 1 + scalings;
  for (std::size_t lane = 0; lane < lanes(); ++lane) {
    const Terms& row = a_.terms(row_of(lane));
    const Terms& column = b_.terms(column_of(lane));
    Terms terms{.count = std::min(row.count, column.count),
                .magnitude = alpha * (magnitudes[lane] + lost[lane]),
                .spacing = alpha == 0 ? kUnbounded : alpha * row.spacing * column.spacing,
                .flushed = alpha * lost[lane]};
    const double c = beta_ * c_at(lane);
    const double bias = bias_[lane % size_.columns];
    terms.add(c, roundoff);
    terms.add(bias, roundoff);
    if (!scaled_exactly) terms.spacing = 0;
    Allowance& allowance = out[lane] = allowance_of(terms, matrix_unit, roundoff);
    allowance.error += scaled(terms.magnitude + allowance.error, of_scaling);
    allowance.undefined = alpha == 0 && !std::isfinite(magnitudes[lane]);
    // The product may be stored before it is scaled or added to, and so may each scaled part.
    if (roundoff.is_16_bit() && (c != 0 || bias != 0 || alpha_ != 1)) {
      const double product = std::abs(truths[lane].value - c - bias) + allowance.error;
      // Such a kernel may also scale one operand first, and store each of its elements.
      if (stores_factors_ && !scales_exactly(alpha_)) {
        allowance.error += scaled(roundoff.stored(1), alpha * magnitudes[lane]);
      }
      allowance.error += (roundoff.stored(product_stores) * product) +
                         (beta_ == 1 ? 0 : roundoff.stored(scalings) * std::abs(c)) +
                         ((2 + alpha) * roundoff.stored_eta());
      allowance.may_overflow |= product > std::min(alpha, 1.0) * roundoff.storage_grid().largest();
    }
  }
}

// A term passes its product's rounding and count - 1 additions, and the product can underflow.
//
// A matrix unit instead adds blocks of four or more products to its accumulator: it cuts each to
// at least 23 fraction bits below the largest exponent, adds exactly, and cuts the sum (Fasi,
// Higham, Mikaitis and Pranesh's V100 tests; Khattak and Mikaitis's models of later GPUs). Each
// cut loses under 2u of the sum of magnitudes. There is one for each product, and two for each
// block that holds a product. Some units keep only 13 fraction bits for 8-bit operands.
Allowance Product::allowance_of(const Terms& terms, bool matrix_unit,
                                const Roundoff& roundoff) const {
  Allowance allowance = terms.allowance(roundoff);
  if (terms.add_exactly(roundoff)) return allowance;
  const double blocks = std::min(terms.count, std::ceil(static_cast<double>(size_.depth) / 4) + 1);
  const double steps = 2 * (terms.count + (2 * blocks));
  const bool cuts_sums = roundoff.sum_grid().precision > kTf32.precision;
  const double of_cuts = cuts_sums ? roundoff.summed(steps) : roundoff.working(steps);
  const double cuts = matrix_unit ? of_cuts : 0;
  const double relative = std::max(cuts, roundoff.summed(terms.count));
  // Truncation loses a whole subnormal step where rounding loses half of one.
  const double underflow = steps * roundoff.summed_eta() * std::max(1.0, std::abs(alpha_));
  allowance.error = scaled(relative, terms.magnitude + underflow) + underflow + terms.flushed;
  allowance.blind = relative >= 1;
  // Cuts all lean one way, which is no drift: the unit can do no better.
  const bool on_unit = a_.grid.precision <= kTf32.precision && !allowance.blind;
  allowance.drift += underflow + (on_unit ? scaled(cuts, terms.magnitude) : 0);
  return allowance;
}

bool Product::has_fast_product() const {
  return a_.grid != kFloat64 && b_.grid != kFloat64 &&
         size_.rows * size_.columns >= kLeastFastOutputs;
}

// Indexed by row_of and column_of.
ProductEnclosure Product::enclose(std::span<const double> a, std::span<const double> b) const {
  const auto [batch, rows, depth, columns, output] = size_;
  ProductEnclosure all;
  std::vector<float> right(depth * columns);
  for (std::size_t i = 0; i < batch; ++i) {
    const std::span<const double> own = a.subspan(i * rows * depth, rows * depth);
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t k = 0; k < depth; ++k) {
        right[(k * columns) + column] =
            static_cast<float>(b[(((i * columns) + column) * depth) + k]);
      }
    }
    const ProductEnclosure part =
        enclose_product(std::vector<float>(own.begin(), own.end()), right, rows, depth, columns);
    std::ranges::copy(part.centre, std::back_inserter(all.centre));
    std::ranges::copy(part.row_factor, std::back_inserter(all.row_factor));
    std::ranges::copy(part.column_factor, std::back_inserter(all.column_factor));
  }
  return all;
}

// For each output, the sum of of_a(a_k) * of_b(b_k), where both functions are never negative.
std::vector<double> Product::products_of(const Factor& of_a, const Factor& of_b) const {
  std::vector<double> a = a_.values();
  std::vector<double> b = b_.values();
  for (double& value : a) value = of_a(value, a_.grid);
  for (double& value : b) value = of_b(value, b_.grid);
  if (has_fast_product()) return enclose(a, b).centre;
  std::vector<double> sums(lanes());
  for (std::size_t lane = 0; lane < lanes(); ++lane) {
    sums[lane] = dot_of<double>(std::span(a).subspan(row_of(lane) * size_.depth, size_.depth),
                                std::span(b).subspan(column_of(lane) * size_.depth, size_.depth));
  }
  return sums;
}

// |a'b' - ab| <= da (|b| + db) + |a| db. Libraries narrow by rounding or by cutting, so an
// operand that is not on the narrow grid can move by one step of it.
std::vector<double> Product::lost_on_reading(const Arithmetic& arithmetic) const {
  if (!arithmetic.operands && !arithmetic.flushes) return std::vector<double>(lanes());
  const Factor change = [&](double x, const Grid& grid) {
    const Grid narrow = arithmetic.operands.value_or(grid);
    const double flushed = arithmetic.flushes && grid.is_subnormal(x) ? std::abs(x) : 0;
    return std::max(flushed, narrow.round(x) == x ? 0 : narrow.ulp(x));
  };
  const Factor before = [](double x, const Grid& /*grid*/) { return std::abs(x); };
  const Factor after = [&](double x, const Grid& grid) { return std::abs(x) + change(x, grid); };
  std::vector<double> lost = products_of(change, after);
  const std::vector<double> more = products_of(before, change);
  for (std::size_t lane = 0; lane < lost.size(); ++lane) lost[lane] += more[lane];
  return lost;
}

const Rule kProductRule{problem_of<Product>, axes, product_probes, product_experiments};

}  // namespace samebits
