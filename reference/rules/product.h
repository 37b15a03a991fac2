// alpha * a.b + beta * c + bias: sums of products in any order, fused or not, on ordinary or matrix
// units. The formula of dot and matmul, to which a convolution is lowered too.
#pragma once

#include <vector>

#include "reference/fast/product.h"
#include "reference/formula.h"
#include "reference/roundoff.h"
#include "reference/rule.h"

namespace samebits {

struct ProductShape {
  std::size_t batch = 1;
  std::size_t rows = 1;
  std::size_t depth = 0;
  std::size_t columns = 1;
  Shape output;
};

ProductShape product_shape(const Call& call);

class Product {
 public:
  using Factor = std::function<double(double value, const Grid& grid)>;

  explicit Product(const Call& call);
  virtual ~Product() = default;

  [[nodiscard]] std::vector<OutputSpec> outputs() const { return {{"out", format_, size_.output}}; }
  [[nodiscard]] std::size_t lanes() const { return size_.batch * size_.rows * size_.columns; }
  [[nodiscard]] std::size_t lane_length() const { return size_.depth; }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    out.emplace_back(lane, finished(lane, dot_of<Real>(a_[row_of(lane)], b_[column_of(lane)])));
  }
  void shortcut(std::size_t lane, Values<Ball>& out) const;
  // A formula that is lowered to this one may widen its allowances, and no more.
  virtual void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
                     std::span<Allowance> out) const;
  void screen(Screen& screen) const;

 private:
  // The rows of a, or the columns of b, batch after batch.
  struct Vectors {
    Vectors(Tensor tensor, std::size_t count, std::size_t depth);
    // Both are made when first needed, which a screen seldom does.
    [[nodiscard]] const std::vector<double>& values() const;
    [[nodiscard]] const Terms& terms(std::size_t i) const;
    std::span<const double> operator[](std::size_t i) const {
      return std::span(values()).subspan(i * depth, depth);
    }

    Tensor tensor;
    Grid grid;
    std::size_t count;
    std::size_t depth;

   private:
    mutable std::vector<double> values_;
    mutable std::vector<Terms> terms_;
  };

  [[nodiscard]] std::size_t row_of(std::size_t lane) const { return lane / size_.columns; }
  [[nodiscard]] std::size_t column_of(std::size_t lane) const {
    return (row_of(lane) / size_.rows * size_.columns) + (lane % size_.columns);
  }
  [[nodiscard]] double c_at(std::size_t lane) const { return c_.empty() ? 0 : c_[lane]; }

  template <class Real>
  [[nodiscard]] Real finished(std::size_t lane, Real product) const {
    if (alpha_ != 1) product = product * alpha_;
    if (!c_.empty()) product = product + (Real(c_[lane]) * beta_);
    return product + bias_[lane % size_.columns];
  }

  [[nodiscard]] Allowance allowance_of(const Terms& terms, bool matrix_unit,
                                       const Roundoff& roundoff) const;
  template <class T>
  void screen_as(Screen& screen) const;
  [[nodiscard]] bool has_fast_product() const;
  [[nodiscard]] ProductEnclosure enclose(std::span<const double> a,
                                         std::span<const double> b) const;
  [[nodiscard]] std::vector<double> products_of(const Factor& of_a, const Factor& of_b) const;
  [[nodiscard]] std::vector<double> lost_on_reading(const Arithmetic& arithmetic) const;

  Format format_;
  ProductShape size_;
  Vectors a_;
  Vectors b_;
  double alpha_;
  double beta_;
  bool stores_factors_;    // alpha and beta may be rounded to the result's format
  std::vector<double> c_;  // empty if there is none, or beta is zero
  std::vector<double> bias_;
  mutable std::optional<ProductEnclosure> enclosure_;
};

// The call with zeros for `c` and `bias`.
Call without_addends(const Call& call);
void product_probes(const Call& call, Effort effort, const ProbeSink& put);
std::vector<Experiment> product_experiments(const Call& call, Trait trait);

}  // namespace samebits
