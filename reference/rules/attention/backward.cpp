// attention_backward, from the forward pass's `saved_out` and `saved_logsumexp`:
//
//   P = exp(score - logsumexp)                      grad_v = P' grad_out
//   dS = P (grad_out.v - grad_out.out)              grad_q = scale dS k,  grad_k = scale dS' q
//
// The statistic is taken as given, since the keys may be only a part of those that it counts. But
// one that is the row's own, up to its rounding, stands for the unrounded value. The row's weights
// then add up to 1, and grad_v to the sum of grad_out, however many digits the saving has lost.
#include "reference/rules/attention/attention.h"
#include "reference/rules/attention/weights.h"

namespace samebits {
namespace {

// Of one head. `q` has the rows of one block after another.
template <class Real>
struct Gradients {
  std::vector<Real> q;
  Matrix<Real> k;
  Matrix<Real> v;
};

// The relative errors of the sums over keys and over queries.
struct LongSums {
  double keys;
  double queries;
};

struct HeadBounds {
  Gradients<double> errors;
  bool blind = false;
  bool may_overflow = false;
  bool may_be_nan = false;
};

class AttentionBackward : public AttentionFormula {
 public:
  explicit AttentionBackward(const Call& call)
      : AttentionFormula(call),
        v_(values_in(call)),
        grad_(call.input("grad_out")),
        out_(call.input("saved_out")),
        statistic_(call.input("saved_logsumexp")) {
    require(call, grad_.shape() == query_shape(v_.shape()[3]) && out_.shape() == grad_.shape(),
            "'grad_out' and 'saved_out' in the shape of attention's result");
    require(call, statistic_.shape() == query_shape(std::nullopt),
            "an element of 'saved_logsumexp' for each query");
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"grad_q", format_, q_.shape()},
            {"grad_k", format_, k_.shape()},
            {"grad_v", format_, v_.shape()}};
  }
  [[nodiscard]] std::size_t lanes() const { return heads(); }
  [[nodiscard]] std::size_t lane_length() const { return queries() * keys() * q_.extent(4); }

  template <class Real>
  void evaluate(std::size_t head, Values<Real>& out) const {
    Gradients<Real> sums = zeros<Real>();
    for (std::size_t n = 0; n < blocks_in_a_head(); ++n) {
      const QueryBlock block = block_at((head * blocks_in_a_head()) + n);
      const Matrix<Real> p = saved_weights<Real>(block).p;
      Matrix<Real> ds = differences<Real>(block);
      for (std::size_t i = 0; i < ds.values.size(); ++i) {
        ds.values[i] = is_zero(p.values[i]) ? Real(0) : p.values[i] * ds.values[i] * scale_;
      }
      add_products(sums, p, ds, ds, by_query(q_, block), by_key(k_, block), by_query(grad_, block));
    }
    for_each_place(head, sums,
                   [&](std::size_t index, const Real& x) { out.emplace_back(index, x); });
  }

  // Only the long sums can drift, so the limit is the same bound with half of the digits for them.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    const LongSums sums{of_products(keys(), arithmetic), of_products(queries(), arithmetic)};
    const double limit = roundoff.drift(1);
    const double lost = underflow(std::max(keys(), queries()), roundoff);
    for (std::size_t head = 0; head < heads(); ++head) {
      const HeadBounds bounds = bounds_of(head, sums, arithmetic);
      for_each_place(head, bounds.errors, [&](std::size_t index, double error) {
        out[index] = {.error = std::isnan(error) ? kUnbounded : error + lost,
                      .blind = bounds.blind,
                      .may_overflow = bounds.may_overflow,
                      .may_be_nan = bounds.may_be_nan};
      });
      if (std::max(sums.keys, sums.queries) <= limit) continue;
      for_each_place(head, bounds_of(head, {limit, limit}, arithmetic).errors,
                     [&](std::size_t index, double error) {
                       out[index].drift = std::isnan(error) ? kUnbounded : error + lost;
                     });
    }
  }

 private:
  [[nodiscard]] std::size_t queries() const { return q_.extent(2) * q_.extent(3); }

  template <class Real>
  [[nodiscard]] Gradients<Real> zeros() const {
    return {.k = {keys(), k_.extent(3)}, .v = {keys(), v_.extent(3)}};
  }

  template <class Real, class Visit>
  void for_each_place(std::size_t head, const Gradients<Real>& gradients, Visit visit) const {
    std::size_t start = 0;
    for (const std::vector<Real>* part : {&gradients.q, &gradients.k.values, &gradients.v.values}) {
      for (std::size_t i = 0; i < part->size(); ++i) {
        visit(start + (head * part->size()) + i, (*part)[i]);
      }
      start += heads() * part->size();
    }
  }

  template <class Real>
  static void add_products(Gradients<Real>& sums, const Matrix<Real>& for_v,
                           const Matrix<Real>& for_q, const Matrix<Real>& for_k,
                           const Matrix<double>& q, const Matrix<double>& k,
                           const Matrix<double>& grad) {
    std::ranges::copy(times<Real>(for_q, k).values, std::back_inserter(sums.q));
    sums.k.add(times<Real>(for_k.transposed(), q));
    sums.v.add(times<Real>(for_v.transposed(), grad));
  }

  template <class Real>
  [[nodiscard]] Weights<Real> saved_weights(const QueryBlock& block) const {
    Weights<Real> w = weights<Real>(block);
    const Matrix<double> saved = by_query(statistic_, block);
    const double of_saving = Roundoff(format_, {}).working(2);
    for (std::size_t i = 0; i < block.count; ++i) {
      if (w.is_empty(i)) continue;
      const Real excess = w.shift[i] - saved(i, 0) + w.log_z[i];
      if (std::abs(to_double(excess)) < of_saving * std::abs(saved(i, 0))) continue;
      const Real factor = weight_at(excess);
      for (std::size_t j = 0; j < block.keys; ++j) {
        if (!is_zero(w.p(i, j))) w.p(i, j) = w.p(i, j) * factor;
      }
    }
    return w;
  }

  template <class Real>
  [[nodiscard]] static Real row_dot(const Matrix<double>& a, const Matrix<double>& b,
                                    std::size_t i) {
    return dot_of<Real>(std::span(a.values).subspan(i * a.columns, a.columns),
                        std::span(b.values).subspan(i * b.columns, b.columns));
  }

  // grad_out.v - grad_out.out
  template <class Real>
  [[nodiscard]] Matrix<Real> differences(const QueryBlock& block) const {
    const Matrix<double> grad = by_query(grad_, block);
    const Matrix<double> out = by_query(out_, block);
    Matrix<Real> result = times<Real>(grad, by_key(v_, block).transposed());
    for (std::size_t i = 0; i < block.count; ++i) {
      const Real mean = row_dot<Real>(grad, out, i);
      for (std::size_t j = 0; j < block.keys; ++j) result(i, j) = result(i, j) - mean;
    }
    return result;
  }

  [[nodiscard]] HeadBounds bounds_of(std::size_t head, const LongSums& sums,
                                     const Arithmetic& arithmetic) const {
    HeadBounds bounds{.errors = zeros<double>()};
    for (std::size_t n = 0; n < blocks_in_a_head(); ++n) {
      add_bounds(block_at((head * blocks_in_a_head()) + n), sums, arithmetic, bounds);
    }
    // Kernels differ on how far an infinity or NaN spreads through weights of zero.
    for (const Tensor* tensor : {&q_, &k_, &v_, &grad_, &out_, &statistic_}) {
      bounds.may_be_nan |= !is_finite(*tensor, head);
    }
    return bounds;
  }

  // Each gradient is a sum of products with one inexact factor: P, or dS. That factor's error, and
  // the sum's share of its magnitude, weigh the other factor's magnitude.
  //
  // dS has the error of P, those of its two dot products, a subtraction, two products and the
  // scale's rounding. It may be stored, scaled or not, and so may grad_out.out.
  void add_bounds(const QueryBlock& block, const LongSums& sums, const Arithmetic& arithmetic,
                  HeadBounds& bounds) const {
    const Roundoff roundoff(format_, arithmetic);
    const Weights<double> w = saved_weights<double>(block);
    const WeightErrors errors =
        weight_errors(block, w, by_query(statistic_, block).values, arithmetic);
    const Matrix<double> grad = by_query(grad_, block);
    const Matrix<double> out = by_query(out_, block);
    const Matrix<double> grad_sizes = magnitudes(grad);
    const Matrix<double> out_sizes = magnitudes(out);
    const double of_dots = of_products(v_.extent(3), arithmetic);
    const double of_ds = combined(roundoff.working(5), roundoff.stored(1));
    const double scale = std::abs(scale_);
    const double either = std::max(scale, 1.0);
    const double lost = underflow(2 * v_.extent(3), roundoff) * either;
    // Each of the three starts as what its errors are made from.
    Matrix<double> for_v = errors.of_p;
    Matrix<double> for_q = magnitudes(differences<double>(block));
    Matrix<double> for_k = times(grad_sizes, magnitudes(by_key(v_, block)).transposed());
    double largest = 0;
    for (std::size_t i = 0; i < block.count; ++i) {
      const double of_mean = (of_dots * row_dot<double>(grad_sizes, out_sizes, i)) +
                             (roundoff.stored(1) * std::abs(row_dot<double>(grad, out, i)));
      const bool counts = row_dot<double>(grad_sizes, grad_sizes, i) != 0;
      bounds.blind |= counts && errors.total[i] >= 0.5;
      // Unlike the forward pass, nothing keeps the argument of exp from rising above zero.
      bounds.may_overflow |=
          errors.may_overflow[i] || errors.total[i] > roundoff.storage_grid().largest();
      for (std::size_t j = 0; j < block.keys; ++j) {
        const double of_p = counts ? for_v(i, j) : 0;
        const double p = counts ? w.p(i, j) + of_p : 0;
        if (p == 0) {
          for_v(i, j) = for_q(i, j) = for_k(i, j) = 0;
          continue;
        }
        const double of_difference = (of_dots * for_k(i, j)) + of_mean;
        const double ds = p * (for_q(i, j) + of_difference);
        const double error =
            (scale * ((of_p * for_q(i, j)) + (p * of_difference) + (of_ds * ds))) + lost;
        const double size = (scale * ds * (1 + of_ds)) + lost;
        largest = std::max(largest, ds * either);
        for_v(i, j) = of_p + (sums.queries * p);
        for_q(i, j) = error + (sums.keys * size);
        for_k(i, j) = error + (sums.queries * size);
      }
    }
    bounds.may_overflow |= largest > roundoff.storage_grid().largest();
    add_products(bounds.errors, for_v, for_q, for_k, magnitudes(by_query(q_, block)),
                 magnitudes(by_key(k_, block)), grad_sizes);
  }

  Tensor v_;
  Tensor grad_;
  Tensor out_;
  Tensor statistic_;
};

std::vector<Axis> backward_axes(const Call& /*call*/) { return attention_axes(false); }

// Other gradients would reach rows that the program masks, and other scores would not fit what was
// saved.
void no_probes(const Call& /*call*/, Effort /*effort*/, const ProbeSink& /*put*/) {}

}  // namespace

const Rule kAttentionBackwardRule{problem_of<AttentionBackward>, backward_axes, no_probes};

}  // namespace samebits
