#include "trace/estimate/recurrent.h"

#include <algorithm>
#include <cmath>

#include "reference/fast/wide_product.h"
#include "trace/estimate/nature.h"

namespace samebits::estimation {
namespace {

using Doubles = std::vector<double>;

constexpr std::int64_t kLstmMode = 2;
constexpr double kMostLstmProducts = 0x1p32;

const Tensor* tensor_among(const OperatorCall& call, const std::string& name) {
  const auto* operand = argument_as<Operand>(call, name);
  return operand == nullptr ? nullptr : &operand->tensor;
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// One layer in one direction, as torch.nn.LSTM documents it. The input is time by batch by feature,
// and the gates come in the order input, forget, cell, output.
class Lstm {
 public:
  explicit Lstm(const OperatorCall& call)
      : call_(call),
        is_backward_(call.op.name.ends_with("backward")),
        reverse_(*argument_as<bool>(call, "reverse")),
        input_(*tensor_among(call, "input")),
        steps_(input_.extent(0)),
        batch_(input_.extent(1)),
        features_(input_.extent(2)),
        hidden_(weight(1).extent(1)),
        state_(batch_ * hidden_) {}

  [[nodiscard]] double products() const {
    return 4.0 * static_cast<double>(steps_ * state_ * (features_ + hidden_));
  }

  std::vector<Doubles> results() {
    run_forward();
    if (is_backward_) return gradients();
    Doubles output(steps_ * state_);
    for (std::size_t k = 0; k < steps_; ++k)
      std::ranges::copy(h_[k + 1], &output[time_of(k) * state_]);
    return {output, h_.back(), c_.back()};
  }

 private:
  // The backward operator numbers them from 1.
  [[nodiscard]] const Tensor& weight(int n) const {
    return *tensor_among(call_, "weight" + std::to_string(is_backward_ ? n + 1 : n));
  }
  [[nodiscard]] std::size_t time_of(std::size_t k) const { return reverse_ ? steps_ - 1 - k : k; }
  [[nodiscard]] Doubles values_or_zeros(const char* name, std::size_t count) const {
    const Tensor* tensor = tensor_among(call_, name);
    return tensor != nullptr && tensor->size() == count ? tensor->values() : Doubles(count);
  }
  // Where the four gates of one element of the state are.
  [[nodiscard]] std::array<std::size_t, 4> gates_of(std::size_t element) const {
    const std::size_t first = (element / hidden_ * 4 * hidden_) + (element % hidden_);
    return {first, first + hidden_, first + (2 * hidden_), first + (3 * hidden_)};
  }

  void run_forward() {
    const std::size_t width = 4 * hidden_;
    gates_.assign(steps_ * batch_ * width, 0);
    for (int n = 2; *argument_as<bool>(call_, "has_biases") && n < 4; ++n) {
      const Doubles bias = weight(n).values();
      for (std::size_t i = 0; i < gates_.size(); ++i) gates_[i] += bias[i % width];
    }
    add_wide_product(input_.values().data(), weight(0).transposed().values().data(), gates_.data(),
                     {steps_ * batch_, features_, width});
    const Doubles recurrent = weight(1).transposed().values();
    h_ = {values_or_zeros("hx_", state_)};
    c_ = {values_or_zeros(is_backward_ ? "cx_tmp" : "cx_", state_)};
    for (std::size_t k = 0; k < steps_; ++k) {
      double* gate = &gates_[time_of(k) * 4 * state_];
      add_wide_product(h_[k].data(), recurrent.data(), gate, {batch_, hidden_, width});
      h_.emplace_back(state_);
      c_.emplace_back(state_);
      for (std::size_t e = 0; e < state_; ++e) {
        const auto [i, f, g, o] = gates_of(e);
        for (const std::size_t at : {i, f, o}) gate[at] = logistic(gate[at]);
        gate[g] = std::tanh(gate[g]);
        c_[k + 1][e] = (gate[f] * c_[k][e]) + (gate[i] * gate[g]);
        h_[k + 1][e] = gate[o] * std::tanh(c_[k + 1][e]);
      }
    }
  }

  // Of the input, the two weights, the two biases and the two first states.
  [[nodiscard]] std::vector<Doubles> gradients() const {
    const std::size_t width = 4 * hidden_;
    const std::size_t rows = steps_ * batch_;
    const Doubles of_output = values_or_zeros("grad_output", steps_ * state_);
    const Doubles recurrent = weight(1).values();
    Doubles of_h = values_or_zeros("grad_hy", state_);
    Doubles of_c = values_or_zeros("grad_cy", state_);
    Doubles of_gates(gates_.size());
    Doubles earlier_h(steps_ * state_);
    for (std::size_t k = steps_; k-- > 0;) {
      const std::size_t t = time_of(k);
      const double* gate = &gates_[t * 4 * state_];
      double* of_gate = &of_gates[t * 4 * state_];
      for (std::size_t e = 0; e < state_; ++e) {
        const auto [i, f, g, o] = gates_of(e);
        const double dh = std::exchange(of_h[e], 0) + of_output[(t * state_) + e];
        const double squashed = std::tanh(c_[k + 1][e]);
        const double dc = of_c[e] + (dh * gate[o] * (1 - (squashed * squashed)));
        of_gate[i] = dc * gate[g] * gate[i] * (1 - gate[i]);
        of_gate[f] = dc * c_[k][e] * gate[f] * (1 - gate[f]);
        of_gate[g] = dc * gate[i] * (1 - (gate[g] * gate[g]));
        of_gate[o] = dh * squashed * gate[o] * (1 - gate[o]);
        of_c[e] = dc * gate[f];
      }
      add_wide_product(of_gate, recurrent.data(), of_h.data(), {batch_, width, hidden_});
      std::ranges::copy(h_[k], &earlier_h[t * state_]);
    }
    const auto product = [](const Doubles& a, const Doubles& b, const MatrixShape& shape) {
      Doubles c(shape.rows * shape.columns);
      add_wide_product(a.data(), b.data(), c.data(), shape);
      return c;
    };
    const Shape shape{static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width)};
    const Doubles by_gate = Tensor::of(Format::float64, shape, of_gates).transposed().values();
    const Doubles of_bias = product(by_gate, Doubles(rows, 1), {width, rows, 1});
    return {product(of_gates, weight(0).values(), {rows, width, features_}),
            product(by_gate, input_.values(), {width, rows, features_}),
            product(by_gate, earlier_h, {width, rows, hidden_}),
            of_bias,
            of_bias,
            of_h,
            of_c};
  }

  const OperatorCall& call_;
  bool is_backward_;
  bool reverse_;
  const Tensor& input_;
  std::size_t steps_;
  std::size_t batch_;
  std::size_t features_;
  std::size_t hidden_;
  std::size_t state_;       // the elements of one
  Doubles gates_;           // by time, after their activations
  std::vector<Doubles> h_;  // in the order in which they are made, from the given one on
  std::vector<Doubles> c_;
};

}  // namespace

Rerun lstm_witness(const OperatorCall& call, const Results& results, const Rerun& rerun) {
  if (!is_among(call.op, "mkldnn_rnn_layer mkldnn_rnn_layer_backward")) return {};
  const Tensor* input = tensor_among(call, "input");
  const auto* mode = argument_as<std::int64_t>(call, "mode");
  if (input == nullptr || input->format() != Format::float32 || input->rank() != 3 ||
      input->size() == 0 || mode == nullptr || *mode != kLstmMode ||
      Lstm(call).products() > kMostLstmProducts) {
    return {};
  }
  return [&results, rerun](const OperatorCall& other) {
    if (tensor_among(other, "input")->format() != Format::float64) return rerun(other);
    const std::vector<Doubles> values = Lstm(other).results();
    Results wide;
    for (std::size_t n = 0; n < values.size(); ++n) {
      const auto* own = results.at(n).value.as<Operand>();
      if (own == nullptr || own->tensor.size() != values[n].size()) continue;
      wide.push_back(
          {results[n].name, Operand{Tensor::of(Format::float64, own->tensor.shape(), values[n])}});
    }
    return wide;
  };
}

}  // namespace samebits::estimation
