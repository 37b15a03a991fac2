// nll_loss: minus each row's log-probability at its label, times that class's `weight`; and its
// backward pass. The last dimension of `x` holds the classes. Rows whose label is the attribute
// `ignore` count for nothing. The `reduction` is "none", "sum" or, by default, "mean", which
// divides by the total weight.
#include <vector>

#include "reference/formula.h"
#include "reference/probes/elementwise.h"
#include "reference/probes/sums.h"
#include "reference/rules/rules.h"
#include "reference/screen.h"

namespace samebits {
namespace {

// Only the labelled elements of `x` are ever read: a row may be as long as a vocabulary.
class LabelledRows {
 public:
  struct Row {
    std::size_t number;
    std::size_t label;
    double weight;
  };

  explicit LabelledRows(const Call& call)
      : format_(output_format(call, "x")),
        reduction_(call.has("reduction") ? call.text("reduction") : "mean"),
        weighted_(call.has_input("weight")) {
    const Shape& shape = call.input("x").shape();
    require(call, !shape.empty(), "classes in 'x'");
    require(call, reduction_ == "mean" || reduction_ == "sum" || reduction_ == "none",
            "reduction='mean', 'sum' or 'none'");
    grid_.assign(shape.begin(), shape.end() - 1);
    classes_ = static_cast<std::size_t>(shape.back());
    const std::vector<double> weights =
        weighted_ ? values_or(call, "weight", {shape.back()}, 1) : std::vector<double>();
    const std::vector<double> labels =
        values_like(call, "labels", call.input("labels").format(), grid_);
    const double ignored = call.number("ignore", std::nan(""));
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (labels[row] == ignored) continue;
      require(call, labels[row] >= 0 && labels[row] < static_cast<double>(classes_),
              "labels inside a row");
      const auto label = static_cast<std::size_t>(labels[row]);
      counted_.push_back({row, label, weighted_ ? weights[label] : 1});
    }
  }

  [[nodiscard]] const std::vector<Row>& counted() const { return counted_; }
  [[nodiscard]] std::size_t position(const Row& row) const {
    return (row.number * classes_) + row.label;
  }

 protected:
  [[nodiscard]] bool is_reduced() const { return reduction_ != "none"; }
  [[nodiscard]] bool is_mean() const { return reduction_ == "mean"; }
  [[nodiscard]] std::size_t rows() const { return element_count(grid_); }

  Format format_;
  std::string reduction_;
  bool weighted_;
  Shape grid_;
  std::size_t classes_ = 0;
  std::vector<Row> counted_;
};

double element_at(const Tensor& tensor, std::size_t index) {
  std::int64_t offset = 0;
  for (std::size_t dim = tensor.rank(); dim-- > 0; index /= tensor.extent(dim)) {
    offset += static_cast<std::int64_t>(index % tensor.extent(dim)) * tensor.strides()[dim];
  }
  return load(tensor.format(),
              tensor.data() + (static_cast<std::size_t>(offset) * size_of(tensor.format())));
}

// With the flag `with_total`, `total_weight` is a second output of a reduced loss.
class NllLoss : public LabelledRows {
 public:
  explicit NllLoss(const Call& call) : LabelledRows(call), with_total_(call.flag("with_total")) {
    for (const Row& row : counted_) {
      losses_.push_back(-element_at(call.input("x"), position(row)));
      weights_.push_back(row.weight);
    }
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    std::vector<OutputSpec> specs{{"out", format_, is_reduced() ? Shape() : grid_}};
    if (with_total_ && is_reduced()) specs.push_back({"total_weight", format_, {}});
    return specs;
  }
  [[nodiscard]] static std::size_t lanes() { return 1; }
  [[nodiscard]] std::size_t lane_length() const { return rows(); }

  template <class Real>
  void evaluate(std::size_t /*lane*/, Values<Real>& out) const {
    if (!is_reduced()) {
      for (std::size_t row = 0; row < rows(); ++row) out.emplace_back(row, Real(0));
      for (std::size_t i = 0; i < losses_.size(); ++i) {
        out[counted_[i].number].second = Real(losses_[i]) * weights_[i];
      }
      return;
    }
    const Real sum = dot_of<Real>(losses_, weights_);
    const Real total = sum_of<Real>(weights_);
    out.emplace_back(0, is_mean() ? sum / total : sum);
    if (with_total_) out.emplace_back(1, total);
  }

  // Each weighted loss may be stored, and so may their sum and the total weight.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    std::vector<double> products(losses_.size());
    std::ranges::transform(losses_, weights_, products.begin(), std::multiplies());
    if (!is_reduced()) {
      for (std::size_t i = 0; i < products.size(); ++i) {
        out[counted_[i].number].error = roundoff.before_output() * std::abs(products[i]);
      }
      return;
    }
    Terms terms = terms_of(products, roundoff);
    if (weighted_) terms.spacing = 0;
    const double of_products =
        weighted_ ? (roundoff.stored(1) * terms.magnitude) + (terms.count * roundoff.stored_eta())
                  : 0;
    const Allowance of_total = terms_of(weights_, roundoff).allowance(roundoff);
    if (with_total_) out[1] = of_total;
    const auto n = static_cast<double>(products.size());
    out[0] = is_mean() ? mean_allowance(products, sum_of<double>(products) / n, roundoff)
                       : terms.allowance(roundoff);
    out[0].error += (1 + roundoff.summed(n)) * of_products / (is_mean() ? n : 1);
    if (is_mean()) divide_by_total(of_total.error, truths[0].value, roundoff, out[0]);
    out[0].drift = std::max(out[0].drift, roundoff.drift(1));
  }

 private:
  // Turns the allowance of the plain mean into that of the weighted one.
  void divide_by_total(double error, double truth, const Roundoff& roundoff,
                       Allowance& allowance) const {
    const double total = std::abs(sum_of<double>(weights_));
    const double share = static_cast<double>(weights_.size()) / total;
    const Grid& storage = roundoff.storage_grid();
    const bool overflows = total > storage.largest();
    const double stored = error == 0 && !overflows ? std::abs(storage.round(total) - total)
                                                   : roundoff.stored(1) * (total + error);
    allowance.error *= share;
    allowance.drift *= share;
    allowance.error +=
        scaled(of_reciprocal((error + stored) / total), std::abs(truth) + allowance.error);
    allowance.may_overflow |= overflows;
    allowance.overflow_divides = overflows;
  }

  bool with_total_;
  std::vector<double> losses_;
  std::vector<double> weights_;
};

// -grad_out * weight / total at each label, and zero elsewhere. The total is the input
// `total_weight`, or else the number of rows.
class NllLossBackward : public LabelledRows {
 public:
  explicit NllLossBackward(const Call& call)
      : LabelledRows(call),
        grad_(values_like(call, "grad_out", format_, is_reduced() ? Shape() : grid_)),
        total_(is_mean() ? values_or(call, "total_weight", {}, static_cast<double>(rows()))[0] : 1),
        labelled_(rows()) {
    for (const Row& row : counted_) labelled_[row.number] = row;
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    Shape shape = grid_;
    shape.push_back(static_cast<std::int64_t>(classes_));
    return {{"out", format_, shape}};
  }
  [[nodiscard]] std::size_t lanes() const { return rows(); }
  [[nodiscard]] std::size_t lane_length() const { return classes_; }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    for (std::size_t k = 0; k < classes_; ++k) out.emplace_back((lane * classes_) + k, Real(0));
    if (const auto& row = labelled_[lane]) out[row->label].second = value<Real>(*row);
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    for (const Row& row : counted_) out[position(row)] = expected(row, roundoff).allowance;
  }

  void screen(Screen& screen) const {
    const Roundoff roundoff(format_, screen.arithmetic());
    for (const std::optional<Row>& row : labelled_) {
      const Expected own = row ? expected(*row, roundoff) : Expected{};
      const std::size_t label = row ? row->label : classes_;
      screen.see(classes_, [&](std::size_t k) { return k == label ? own : Expected{}; });
    }
  }

 private:
  template <class Real>
  [[nodiscard]] Real value(const Row& row) const {
    return Real(-grad_[is_reduced() ? 0 : row.number]) * row.weight / total_;
  }

  // The row count, or the first of the product and the quotient, may be stored. The total may be
  // inverted and multiplied.
  [[nodiscard]] Expected expected(const Row& row, const Roundoff& roundoff) const {
    const auto truth = value<double>(row);
    const double relative = combined(of_reciprocal(roundoff.stored(1)), roundoff.working(2));
    const double underflow =
        weighted_ ? roundoff.stored_eta() * (std::abs(row.weight) + std::abs(1 / total_)) : 0;
    return {truth, {.error = (relative * std::abs(truth)) + underflow}};
  }

  std::vector<double> grad_;
  double total_;
  std::vector<std::optional<Row>> labelled_;
};

// The terms go to the labelled positions, and ones to the others.
void nll_probes(const Call& call, Effort effort, const ProbeSink& put) {
  const LabelledRows rows(call);
  if (rows.counted().empty()) return;
  const Format format = call.input("x").format();
  const auto fill = [=](const std::vector<double>& losses) {
    std::vector<double> x(call.input("x").size(), 1);
    for (std::size_t i = 0; i < losses.size(); ++i) x[rows.position(rows.counted()[i])] = losses[i];
    return with_input(call, "x", x);
  };
  sum_probes({1, rows.counted().size(), format, format, has_subnormal_input(call), fill}, effort,
             put);
}

std::vector<Axis> label_axes(const Call& call, bool independent) {
  const std::size_t classes = call.input("x").rank() - 1;
  std::vector<Axis> axes(classes);
  for (std::size_t dim = 0; dim < classes; ++dim) {
    axes[dim] = {.dims = {{"x", dim}, {"labels", dim}}, .summed = !independent};
    if (independent) axes[dim].results = {{"out", dim}};
    if (call.has_input("grad_out") && call.input("grad_out").rank() > 0) {
      axes[dim].dims.emplace_back("grad_out", dim);
    }
  }
  axes.push_back({.dims = {{"x", classes}, {"weight", 0}}, .indexed_by = "labels"});
  return axes;
}

std::vector<Axis> nll_axes(const Call& call) {
  return label_axes(call, call.has("reduction") && call.text("reduction") == "none");
}

std::vector<Axis> nll_backward_axes(const Call& call) {
  return label_axes(call, call.has_input("total_weight"));
}

}  // namespace

const Rule kNllLossRule{problem_of<NllLoss>, nll_axes, nll_probes};
const Rule kNllLossBackwardRule{problem_of<NllLossBackward>, nll_backward_axes, signed_probes};

}  // namespace samebits
