// softmax(scale * q.k + mask), on which attention and its backward pass rest.
//
// `q` is batch x heads x group x queries x depth: the queries of a group share one head of `k`,
// which is batch x heads x keys x depth. The optional `mask` has an element for each query and key,
// which is added, or is false to hide the key. The optional `last_key` holds, for each position of
// a query, the last key that it sees. A query that sees no key has weights of zero.
#pragma once

#include "reference/formula.h"
#include "reference/roundoff.h"
#include "reference/rule.h"
#include "reference/rules/attention/matrix.h"
#include "reference/rules/partition.h"

namespace samebits {

// Queries that are worked on together, so that no head's scores are held all at once.
struct QueryBlock {
  std::size_t head;    // counted through the batch
  std::size_t member;  // of the group
  std::size_t first;
  std::size_t count;
  std::size_t keys;  // none of them sees a later one
  std::size_t row;   // the first one's number among all queries of the call
};

// exp(x), or zero where no double could tell the difference.
template <class Real>
Real weight_at(const Real& x) {
  return to_double(x) < 0 && is_negligible(-to_double(x)) ? Real(0) : exp(x);
}

template <class Real>
struct Weights {
  Matrix<double> mask;
  Matrix<Real> scores;
  Matrix<Real> p;
  std::vector<Real> shift;  // the largest score; -inf if no key is seen
  std::vector<Real> log_z;  // of the sum of exp(score - shift)

  [[nodiscard]] bool is_empty(std::size_t i) const { return to_double(shift[i]) == -kUnbounded; }
};

struct WeightErrors {
  Matrix<double> of_p;        // absolute
  std::vector<double> total;  // of each row
  std::vector<bool> may_overflow;
};

class AttentionFormula {
 public:
  explicit AttentionFormula(const Call& call);

 protected:
  [[nodiscard]] std::size_t heads() const { return q_.extent(0) * q_.extent(1); }
  [[nodiscard]] std::size_t keys() const { return k_.extent(2); }
  [[nodiscard]] std::size_t blocks_in_a_head() const;
  [[nodiscard]] QueryBlock block_at(std::size_t index) const;
  // Of a tensor that starts like `q`, or like `k`.
  [[nodiscard]] static Matrix<double> by_query(const Tensor& tensor, const QueryBlock& block);
  [[nodiscard]] static Matrix<double> by_key(const Tensor& tensor, const QueryBlock& block);
  // The shape of `q` with another last dimension, or with none.
  [[nodiscard]] Shape query_shape(std::optional<std::int64_t> last) const;
  // Throws unless the input `v` has a row for each key.
  [[nodiscard]] const Tensor& values_in(const Call& call) const;

  template <class Real>
  [[nodiscard]] Weights<Real> weights(const QueryBlock& block) const {
    Weights<Real> w{.mask = mask_of(block),
                    .scores = times<Real>(by_query(q_, block), by_key(k_, block).transposed()),
                    .p = {block.count, block.keys},
                    .shift = std::vector<Real>(block.count, Real(-kUnbounded)),
                    .log_z = std::vector<Real>(block.count, Real(0))};
    for (std::size_t i = 0; i < block.count; ++i) {
      for (std::size_t j = 0; j < block.keys; ++j) {
        Real& score = w.scores(i, j);
        score = score * scale_;
        score = absorbs(w.mask(i, j), to_double(score)) ? Real(w.mask(i, j)) : score + w.mask(i, j);
        if (to_double(score) == -kUnbounded) continue;
        w.shift[i] = w.is_empty(i) ? score : maximum(w.shift[i], score);
      }
      if (!w.is_empty(i)) normalise(w, i);
    }
    return w;
  }

  // For a kernel that takes exp(score - offset) and may store it.
  [[nodiscard]] WeightErrors weight_errors(const QueryBlock& block, const Weights<double>& w,
                                           std::span<const double> offsets,
                                           const Arithmetic& arithmetic) const;
  // The error of a sum of so many products, relative to the sum of their magnitudes.
  [[nodiscard]] double of_products(std::size_t count, const Arithmetic& arithmetic) const;
  // What underflow can take from such a sum.
  [[nodiscard]] static double underflow(std::size_t count, const Roundoff& roundoff);
  [[nodiscard]] static bool is_finite(const Tensor& tensor, std::size_t head);

  Tensor q_;
  Tensor k_;
  Format format_;
  double scale_;

 private:
  [[nodiscard]] Matrix<double> mask_of(const QueryBlock& block) const;

  // A huge mask, such as the lowest float, stands for a score that adding it would round away.
  // Every kernel then sees equal scores in a row that is masked throughout, and averages it.
  [[nodiscard]] bool absorbs(double mask, double score) const {
    const double half_step = std::abs(mask) * working_unit_;
    return mask == -kUnbounded || (half_step >= 1 && std::abs(score) < half_step / 4);
  }

  template <class Real>
  static void normalise(Weights<Real>& w, std::size_t i) {
    Sum<Real> sum;
    for (std::size_t j = 0; j < w.p.columns; ++j) {
      if (to_double(w.scores(i, j)) == -kUnbounded) continue;
      w.p(i, j) = weight_at(w.scores(i, j) - w.shift[i]);
      sum.add(w.p(i, j));
    }
    const Real z = sum.total();
    for (std::size_t j = 0; j < w.p.columns; ++j) {
      if (!is_zero(w.p(i, j))) w.p(i, j) = w.p(i, j) / z;
    }
    w.log_z[i] = log(z);
  }

  std::optional<Tensor> mask_;
  std::vector<double> last_key_;
  double working_unit_;
  bool splits_operands_;
};

// Along the batch and the heads, and with `by_query` also along the group and the queries.
std::vector<Axis> attention_axes(bool by_query);

}  // namespace samebits
