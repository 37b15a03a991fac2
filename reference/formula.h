// Turns a formula into a Problem. A formula is a class, constructed from a Call, with
//
//   std::vector<OutputSpec> outputs() const;
//   std::size_t lanes() const;        // parts that can be evaluated independently
//   std::size_t lane_length() const;  // terms in one, as a measure of its cost
//   template <class Real> void evaluate(std::size_t lane, Values<Real>& out) const;
//   void allow(const Arithmetic&, std::span<const Truth>, std::span<Allowance>) const;
//
// and optionally `void shortcut(std::size_t lane, Values<Ball>& out) const`, a quicker enclosure.
// Each lane takes the first of shortcut, Ball and MPFR that settles how its elements round.
// It may also have `void screen(Screen&) const`, a quicker way to what Problem::screen does.
#pragma once

#include <memory>
#include <utility>

#include "reference/numbers/real.h"
#include "reference/problem.h"

namespace samebits {

// Element index and value.
template <class Real>
using Values = std::vector<std::pair<std::size_t, Real>>;

// Throws "OPERATION needs EXPECTED" unless it holds.
void require(const Call& call, bool holds, std::string_view expected);
// The format that the attribute `output` names, or else that of this input.
Format output_format(const Call& call, std::string_view input);
// The values of an optional input of this shape, in any format; `fallback` throughout if absent.
std::vector<double> values_or(const Call& call, std::string_view name, const Shape& shape,
                              double fallback);
// The values of an input that must have this shape and format.
std::vector<double> values_like(const Call& call, std::string_view name, Format format,
                                const Shape& shape);

// The list of truths, while it is being filled.
class TruthTable {
 public:
  TruthTable(const std::vector<OutputSpec>& outputs, std::size_t lanes, std::size_t lane_length);

  // False, unless every ball is tight enough to tell its element's correctly rounded value.
  bool settle(const Values<Ball>& balls);
  void define(const Values<Mpfr>& values);
  [[nodiscard]] bool is_sampled(std::size_t lane) const;
  // Throws if a ball misses its MPFR value: this machine's arithmetic cannot be trusted then.
  static void recheck(const Values<Ball>& balls, const Values<Mpfr>& values);

  std::vector<Truth> take() { return std::move(truths_); }

 private:
  [[nodiscard]] const Grid& grid_at(std::size_t index) const;

  std::vector<std::pair<std::size_t, Grid>> ends_;
  std::vector<Truth> truths_;
  std::size_t sample_stride_ = 0;
};

template <class Formula>
class FormulaProblem final : public Problem {
 public:
  explicit FormulaProblem(const Call& call) : formula_(call) {}

  [[nodiscard]] std::vector<OutputSpec> outputs() const override { return formula_.outputs(); }

  [[nodiscard]] std::vector<Truth> truths() const override {
    TruthTable table(outputs(), formula_.lanes(), formula_.lane_length());
    Values<Ball> balls;
    Values<Mpfr> precise;
    for (std::size_t lane = 0; lane < formula_.lanes(); ++lane) {
      if (!settle_by_shortcut(lane, balls, table) && !table.settle(evaluated(lane, balls))) {
        table.define(evaluated(lane, precise));
      } else if (table.is_sampled(lane)) {
        TruthTable::recheck(balls, evaluated(lane, precise));
      }
    }
    return table.take();
  }

  void add_float64(std::span<Truth> truths) const override {
    Values<double> plain;
    for (std::size_t lane = 0; lane < formula_.lanes(); ++lane) {
      for (const auto& [index, value] : evaluated(lane, plain)) truths[index].float64 = value;
    }
  }

  [[nodiscard]] std::vector<Allowance> allowances(const Arithmetic& arithmetic,
                                                  std::span<const Truth> truths) const override {
    std::vector<Allowance> allowances(truths.size());
    formula_.allow(arithmetic, truths, allowances);
    return allowances;
  }

  void screen(Screen& screen) const override {
    if constexpr (requires { formula_.screen(screen); }) {
      formula_.screen(screen);
    } else {
      Problem::screen(screen);
    }
  }

 private:
  template <class Real>
  const Values<Real>& evaluated(std::size_t lane, Values<Real>& values) const {
    values.clear();
    formula_.evaluate(lane, values);
    return values;
  }

  bool settle_by_shortcut(std::size_t lane, Values<Ball>& balls, TruthTable& table) const {
    balls.clear();
    if constexpr (requires { formula_.shortcut(lane, balls); }) formula_.shortcut(lane, balls);
    return !balls.empty() && table.settle(balls);
  }

  Formula formula_;
};

template <class Formula>
std::unique_ptr<Problem> problem_of(const Call& call) {
  return std::make_unique<FormulaProblem<Formula>>(call);
}

}  // namespace samebits
