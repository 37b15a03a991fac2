// Screens a product with float64 products of its operands, and of their magnitudes.
#include <algorithm>
#include <memory>

#include "reference/fast/magnitudes.h"
#include "reference/fast/wide_product.h"
#include "reference/rules/product.h"
#include "reference/screen.h"

namespace samebits {
namespace {

// An allowance is so far above real errors that the magnitudes of the first terms clear most.
constexpr std::size_t kFewestLeadingTerms = 48;
constexpr std::size_t kTermsPerLeadingTerm = 8;
// Beyond one element in so many, the other terms are not added up one element at a time.
constexpr std::size_t kElementsPerSecondGlance = 32;

// The sums of one matrix of a batch.
template <class T>
struct Sums {
  // Turns the operands into their magnitudes. They must outlive it.
  Sums(T* a, T* b, const MatrixShape& shape)
      : a(a), b(b), shape(shape), values(shape.rows * shape.columns), leading(values.size()) {
    add_wide_product(a, b, values.data(), shape);
    rows = take_magnitudes(a, shape.rows, shape.depth, true);
    columns = take_magnitudes(b, shape.depth, shape.columns, false);
    const std::size_t depth =
        std::min(shape.depth, std::max(kFewestLeadingTerms, shape.depth / kTermsPerLeadingTerm));
    std::vector<T> left(shape.rows * depth);
    for (std::size_t row = 0; row < shape.rows; ++row) {
      std::copy_n(a + (row * shape.depth), depth, left.data() + (row * depth));
    }
    add_wide_product(left.data(), b, leading.data(), {shape.rows, depth, shape.columns});
  }

  [[nodiscard]] double magnitude(std::size_t row, std::size_t column) const {
    double sum = 0;
    for (std::size_t k = 0; k < shape.depth; ++k) {
      sum += double{a[(row * shape.depth) + k]} * b[(k * shape.columns) + column];
    }
    return sum;
  }

  const T* a;
  const T* b;
  MatrixShape shape;
  std::vector<double> values;
  std::vector<double> leading;  // the magnitudes of the first terms
  Occupancy<T> rows;
  Occupancy<T> columns;
};

template <class T>
std::unique_ptr<T[]> elements_of(const Tensor& tensor) {
  auto elements = std::make_unique_for_overwrite<T[]>(tensor.size());
  tensor.read(elements.get());
  return elements;
}

}  // namespace

// A glance takes from allow() only what nearly every result stays within: count u times the terms'
// magnitudes, unless they add exactly, and a 16-bit product's rounding before an addend. All else
// there widens it, under any arithmetic. Whole allowances are made only if that is too little.
template <class T>
void Product::screen_as(Screen& screen) const {
  const std::size_t rank = b_.tensor.rank();
  const auto a = elements_of<T>(a_.tensor);
  const auto b = elements_of<T>(rank < 2 ? b_.tensor : b_.tensor.transposed(rank - 2, rank - 1));
  const MatrixShape shape{size_.rows, size_.depth, size_.columns};
  const std::size_t area = shape.rows * shape.columns;
  std::vector<Sums<T>> batch;
  batch.reserve(size_.batch);
  for (std::size_t i = 0; i < size_.batch; ++i) {
    batch.emplace_back(&a[i * shape.rows * shape.depth], &b[i * shape.depth * shape.columns],
                       shape);
  }
  const auto value_at = [&](std::size_t lane) {
    return finished(lane, batch[lane / area].values[lane % area]);
  };
  std::vector<Allowance> allowances;
  const auto whole_allowance = [&](std::size_t lane) {
    if (allowances.empty()) {
      std::vector<Truth> truths(lanes());
      for (std::size_t i = 0; i < lanes(); ++i) truths[i].value = value_at(i);
      allowances.resize(lanes());
      allow(screen.arithmetic(), truths, allowances);
    }
    return allowances[lane];
  };

  const Roundoff roundoff(format_, {});
  const double u = roundoff.working_grid().unit_roundoff();
  const double of_stored = roundoff.is_16_bit() ? roundoff.stored(1) : 0;
  const double alpha = std::abs(alpha_);
  const auto brief_allowance = [&](const Sums<T>& sums, std::size_t row, std::size_t column,
                                   double c, double of_terms) __attribute__((always_inline)) {
    const double product = std::abs(sums.values[(row * shape.columns) + column]);
    const double addends = std::abs(c) + std::abs(bias_[column]);
    const double count =
        std::min(sums.rows.count[row], sums.columns.count[column]) + (addends != 0 ? 1 : 0);
    const double magnitude = (alpha * std::max(of_terms, product)) + addends;
    const double spacing = alpha * sums.rows.spacing[row] * sums.columns.spacing[column];
    const bool may_be_exact = !(magnitude * u > spacing) &&
                              !(magnitude * u > std::min(lowest_bit(c), lowest_bit(bias_[column])));
    const double stored = addends != 0 ? of_stored * alpha * product : 0;
    return Allowance{.error = (may_be_exact ? 0 : count * u * magnitude) + stored,
                     .drift = roundoff.drift(magnitude),
                     .blind = count * u > 0.25};
  };

  const Sums<T>* sums = batch.data();
  std::size_t row = 0;
  std::size_t column = 0;
  std::size_t second_glances = 0;
  const auto glance = [&](std::size_t lane, double got) {
    const std::size_t own = (row * shape.columns) + column;
    const double c = c_at(lane) * beta_;
    const double value = (sums->values[own] * alpha_) + c + bias_[column];
    Allowance brief = brief_allowance(*sums, row, column, c, sums->leading[own]);
    if (std::abs(got - value) > screen.limit_of(brief.error, brief.drift) &&
        got != roundoff.storage_grid().round(value) &&
        second_glances++ <= lanes() / kElementsPerSecondGlance) {
      brief = brief_allowance(*sums, row, column, c, sums->magnitude(row, column));
    }
    if (++column == shape.columns) {
      column = 0;
      row = row + 1 == shape.rows ? 0 : row + 1;
      sums += row == 0 ? 1 : 0;
    }
    return Glance{value,
                  brief.blind ? -1 : screen.limit_of(brief.error, brief.drift) + kLeastLimit};
  };
  const auto expect = [&](std::size_t lane) {
    if (!screen.is_clear()) return Expected{value_at(lane), whole_allowance(lane)};
    const Sums<T>& own = batch[lane / area];
    const std::size_t i = row_of(lane) % shape.rows;
    const std::size_t j = lane % shape.columns;
    return Expected{value_at(lane),
                    brief_allowance(own, i, j, c_at(lane) * beta_, own.magnitude(i, j))};
  };
  screen.see(lanes(), expect, glance);
}

void Product::screen(Screen& screen) const {
  if (a_.grid == kFloat64 || b_.grid == kFloat64) {
    screen_as<double>(screen);
  } else {
    screen_as<float>(screen);
  }
}

}  // namespace samebits
