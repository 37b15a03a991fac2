// attention: the weights times `v`, if there is a `v`, and with the flag `logsumexp` each query's
// statistic for the backward pass.
#include "reference/probes/slots.h"
#include "reference/rules/attention/attention.h"
#include "reference/rules/attention/weights.h"

namespace samebits {
namespace {

// Kernels take at least so many keys between two rescalings.
constexpr double kLeastKeysInABlock = 8;

class Attention : public AttentionFormula {
 public:
  explicit Attention(const Call& call)
      : AttentionFormula(call), has_statistic_(call.flag("logsumexp")) {
    if (call.has_input("v") || !has_statistic_) v_ = values_in(call);
    if (v_) out_size_ = element_count(query_shape(v_->shape()[3]));
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    std::vector<OutputSpec> outputs;
    if (v_) outputs.push_back({"out", format_, query_shape(v_->shape()[3])});
    const Format wide = is_16_bit(format_) ? Format::float32 : format_;
    if (has_statistic_) outputs.push_back({"logsumexp", wide, query_shape(std::nullopt)});
    return outputs;
  }
  [[nodiscard]] std::size_t lanes() const { return heads() * blocks_in_a_head(); }
  [[nodiscard]] std::size_t lane_length() const {
    return lanes() == 0 ? 0 : block_at(0).count * keys() * q_.extent(4);
  }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    const QueryBlock block = block_at(lane);
    const Weights<Real> w = weights<Real>(block);
    if (v_) {
      std::size_t index = block.row * v_->extent(3);
      for (const Real& value : times<Real>(w.p, by_key(*v_, block)).values) {
        out.emplace_back(index++, value);
      }
    }
    for (std::size_t i = 0; has_statistic_ && i < block.count; ++i) {
      out.emplace_back(out_size_ + block.row + i,
                       w.is_empty(i) ? Real(0) : w.shift[i] + w.log_z[i]);
    }
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    bool poisoned = false;
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      const QueryBlock block = block_at(lane);
      // Kernels differ on whether a hidden infinity or NaN reaches the result.
      if (lane % blocks_in_a_head() == 0) {
        poisoned = !is_finite(k_, block.head) || (v_ && !is_finite(*v_, block.head));
      }
      const Weights<double> w = weights<double>(block);
      const WeightErrors errors = weight_errors(block, w, w.shift, arithmetic);
      const double of_sums = of_running_sums(block, arithmetic);
      if (v_) allow_out(block, w, errors, of_sums, poisoned, roundoff, truths, out);
      for (std::size_t i = 0; has_statistic_ && i < block.count; ++i) {
        Allowance& own = out[out_size_ + block.row + i];
        own = of_statistic(w.shift[i], w.log_z[i], combined(errors.total[i], of_sums), roundoff);
        own.may_overflow = own.overflow_divides = errors.may_overflow[i];
        own.may_be_nan = poisoned;
        // Kernels give zero or an infinity for no key, and infinity or NaN for an infinite score.
        own.undefined = std::isinf(w.shift[i]);
      }
    }
  }

 private:
  // An online softmax rescales both of its sums for each block, by an exponential within 2.5 ULP
  // and a product (6u). A reciprocal and a product end it.
  [[nodiscard]] double of_running_sums(const QueryBlock& block,
                                       const Arithmetic& arithmetic) const {
    const double blocks = std::ceil(static_cast<double>(block.keys) / kLeastKeysInABlock);
    return combined(of_products(block.keys, arithmetic),
                    Roundoff(format_, arithmetic).working((6 * blocks) + 4));
  }

  // The result is N / Z. With Z = 1, errors n and z move it by at most (n + |N| z) / (1 - z).
  // The weights' errors come from the scores, which no order of adding mends, so they are no drift.
  void allow_out(const QueryBlock& block, const Weights<double>& w, const WeightErrors& errors,
                 double of_sums, bool poisoned, const Roundoff& roundoff,
                 std::span<const Truth> truths, std::span<Allowance> out) const {
    const Matrix<double> v = magnitudes(by_key(*v_, block));
    const Matrix<double> sizes = times(w.p, v);
    const Matrix<double> moved = times(errors.of_p, v);
    const double lost = underflow(block.keys, roundoff);
    // Whatever the weights, the result and the truth are both means of the values.
    const double range = v.values.empty() ? 0 : 2 * (1 + of_sums) * std::ranges::max(v.values);
    for (std::size_t i = 0; i < block.count; ++i) {
      const double of_z = combined(errors.total[i], of_sums);
      const double gain = 1 + of_reciprocal(of_z);
      const double unnormalised = std::exp(w.log_z[i]) * (1 + std::min(of_z, 1.0));
      for (std::size_t d = 0; d < v.columns; ++d) {
        const std::size_t index = ((block.row + i) * v.columns) + d;
        const double size = std::abs(truths[index].value);
        const double of_weights = moved(i, d) + (size * errors.total[i]);
        const double of_adding = of_sums * (sizes(i, d) + size + of_weights);
        const bool blind = !(of_z < 0.5);
        out[index] = {
            .error = (blind ? range : gain * (of_weights + of_adding)) + lost,
            .drift = blind ? kUnbounded : roundoff.drift(sizes(i, d)) + (gain * of_weights) + lost,
            .blind = blind,
            .may_overflow =
                errors.may_overflow[i] ||
                (!poisoned && unnormalised * sizes(i, d) > roundoff.sum_grid().largest()),
            .overflow_divides = errors.may_overflow[i],
            .may_be_nan = poisoned || w.is_empty(i)};
      }
    }
  }

  // Z moves its logarithm by at most z / (1 - z). A change of base and an addition follow.
  static Allowance of_statistic(double shift, double log_z, double of_z, const Roundoff& roundoff) {
    const double moved = of_reciprocal(of_z) + logarithm_error(std::exp(log_z), roundoff);
    return {.error = moved + (roundoff.working(4) * (std::abs(shift) + log_z + moved)),
            .blind = !(of_z < 0.5)};
  }

  bool has_statistic_;
  std::optional<Tensor> v_;
  std::size_t out_size_ = 0;
};

std::vector<Axis> forward_axes(const Call& /*call*/) { return attention_axes(true); }

// Queries of zero weigh every key alike. Among a few values that are not zero, a lost one shows
// however many keys there are.
void forward_probes(const Call& call, Effort /*effort*/, const ProbeSink& put) {
  if (!call.has_input("v") || call.input("v").size() == 0) return;
  Call even = with_constant(call, "q", 0);
  even.attributes["dim"] = 2.0;
  put(lane_slots(even, "v").probe(Pattern::spikes, "equal scores, and spikes among the values"));
}

}  // namespace

const Rule kAttentionRule{problem_of<Attention>, forward_axes, forward_probes};

}  // namespace samebits
