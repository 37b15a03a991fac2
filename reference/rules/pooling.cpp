#include "reference/rules/pooling.h"

#include <algorithm>

#include "reference/formula.h"
#include "reference/probes/sums.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

using Windows = std::array<std::vector<Window>, 3>;
using Point = std::array<std::size_t, 3>;

// For each position, the run of windows that hold it. Windows start and end in order.
std::vector<Window> holders(const std::vector<Window>& windows, std::int64_t extent) {
  std::vector<Window> runs(static_cast<std::size_t>(extent));
  for (std::size_t n = 0; n < windows.size(); ++n) {
    for (std::size_t i = windows[n].first; i < windows[n].end; ++i) {
      if (runs[i].end == 0) runs[i].first = n;
      runs[i].end = n + 1;
    }
  }
  return runs;
}

// The shares of a gradient that meet in one element. A kernel that goes window by window adds them
// in the result itself, so the eight partial sums of a 3x3 kernel may be stored. A longer sum could
// stall unseen within that error, and must be as good as one in float32. Each share may have been
// stored `divisions` times.
Allowance shares_allowance(Terms terms, double divisions, const Roundoff& roundoff) {
  constexpr double kStoredSums = 8;
  if (terms.count == 0) return {};
  if (divisions > 0) terms.spacing = 0;
  Allowance allowance = terms.allowance(roundoff);
  const double sums = roundoff.is_16_bit() && terms.count - 1 <= kStoredSums ? terms.count - 1 : 0;
  if (sums + divisions == 0) return allowance;
  // Dividing by way of a reciprocal costs two more roundings.
  const double relative =
      combined(roundoff.stored(sums + divisions), roundoff.working(2 * divisions));
  const double underflow = terms.count * divisions * roundoff.stored_eta();
  allowance.error += scaled(relative, terms.magnitude + allowance.error) + underflow;
  allowance.drift += underflow;
  allowance.may_overflow |= terms.magnitude > roundoff.storage_grid().largest();
  return allowance;
}

// Each result is a sum over a box of the input. A lane is a row of results.
class BoxSums {
 public:
  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out",
             format_,
             {shape_[0], shape_[1], std::ssize(boxes_[0]), std::ssize(boxes_[1]),
              std::ssize(boxes_[2])}}};
  }
  [[nodiscard]] std::size_t lanes() const {
    return element_count({shape_[0], shape_[1]}) * boxes_[0].size() * boxes_[1].size();
  }
  [[nodiscard]] std::size_t lane_length() const {
    return std::max(boxes_[2].size(), values_.size() / std::max<std::size_t>(lanes(), 1));
  }

 protected:
  BoxSums(const Call& call, const char* input, bool backward)
      : format_(call.input(input).format()),
        shape_(call.input(input).shape()),
        values_(call.input(input).values()),
        divisor_(call.number("divisor", 0)),
        counts_padding_(call.flag("count_padding")) {
    require(call, is_float(format_) && shape_.size() == 5, "floats in five dimensions");
    for (std::size_t dim = 0; dim < 3; ++dim) {
      const Sliding sliding = sliding_of(call, dim);
      windows_[dim] = sliding.windows();
      boxes_[dim] = backward ? holders(windows_[dim], sliding.extent) : windows_[dim];
      require(call, shape_[dim + 2] == (backward ? std::ssize(windows_[dim]) : sliding.extent),
              "an input that fits its windows");
    }
  }

  // Calls visit(index of the result, its channel, its place there).
  template <class Visit>
  void for_each_result(std::size_t lane, Visit visit) const {
    const std::size_t slab = lane / boxes_[1].size();
    const std::size_t channel = slab / boxes_[0].size();
    for (Point at{slab % boxes_[0].size(), lane % boxes_[1].size(), 0}; at[2] < boxes_[2].size();
         ++at[2]) {
      visit((lane * boxes_[2].size()) + at[2], channel, at);
    }
  }

  // Calls visit(value, its place) for the inputs in one result's box.
  template <class Visit>
  void for_each_term(std::size_t channel, const Point& at, Visit visit) const {
    const auto extent = [&](std::size_t dim) { return static_cast<std::size_t>(shape_[dim + 2]); };
    for (std::size_t d = boxes_[0][at[0]].first; d < boxes_[0][at[0]].end; ++d) {
      for (std::size_t h = boxes_[1][at[1]].first; h < boxes_[1][at[1]].end; ++h) {
        const std::size_t row = ((((channel * extent(0)) + d) * extent(1)) + h) * extent(2);
        for (std::size_t w = boxes_[2][at[2]].first; w < boxes_[2][at[2]].end; ++w) {
          visit(values_[row + w], Point{d, h, w});
        }
      }
    }
  }

  [[nodiscard]] double divisor(const Point& place) const {
    if (divisor_ != 0) return divisor_;
    std::size_t count = 1;
    for (std::size_t dim = 0; dim < 3; ++dim) {
      const Window& window = windows_[dim][place[dim]];
      count *= counts_padding_ ? window.padded : window.end - window.first;
    }
    return static_cast<double>(std::max<std::size_t>(count, 1));
  }

  [[nodiscard]] Format format() const { return format_; }

 private:
  Format format_;
  Shape shape_;
  std::vector<double> values_;
  double divisor_;
  bool counts_padding_;
  Windows windows_;
  Windows boxes_;
};

class AvgPool : public BoxSums {
 public:
  explicit AvgPool(const Call& call) : BoxSums(call, "x", false) {}

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    for_each_result(lane, [&](std::size_t index, std::size_t channel, const Point& at) {
      Sum<Real> sum;
      for_each_term(channel, at, [&](double value, const Point&) { sum.add(value); });
      out.emplace_back(index, sum.total() / divisor(at));
    });
  }

  // A mean, with another divisor.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format(), arithmetic);
    std::vector<double> terms;
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      for_each_result(lane, [&](std::size_t index, std::size_t channel, const Point& at) {
        terms.clear();
        for_each_term(channel, at, [&](double value, const Point&) { terms.push_back(value); });
        if (terms.empty()) return;
        const double factor = static_cast<double>(terms.size()) / std::abs(divisor(at));
        out[index] = mean_allowance(terms, truths[index].value / factor, roundoff);
        out[index].error = (out[index].error * factor) + roundoff.eta();
        out[index].drift = (out[index].drift * factor) + roundoff.eta();
      });
    }
  }
};

class AvgPoolBackward : public BoxSums {
 public:
  // An adaptive kernel may divide by each of a window's extents in turn.
  explicit AvgPoolBackward(const Call& call)
      : BoxSums(call, "grad", true), divisions_(call.flag("adaptive2") ? 3 : 1) {}

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    for_each_result(lane, [&](std::size_t index, std::size_t channel, const Point& at) {
      Sum<Real> sum;
      for_each_term(channel, at, [&](double value, const Point& window) {
        sum.add(Real(value) / divisor(window));
      });
      out.emplace_back(index, sum.total());
    });
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      for_each_result(lane, [&](std::size_t index, std::size_t channel, const Point& at) {
        Terms terms;
        for_each_term(channel, at, [&](double value, const Point& window) {
          terms.add(value / divisor(window), roundoff);
        });
        out[index] = shares_allowance(terms, divisions_, roundoff);
      });
    }
  }

 private:
  double divisions_;
};

// Each gradient goes to the place that its index names. A lane is a channel.
class MaxPoolBackward {
 public:
  explicit MaxPoolBackward(const Call& call)
      : format_(call.input("grad").format()),
        shape_(call.input("grad").shape()),
        grad_(call.input("grad").values()),
        index_(values_like(call, "index", Format::int64, shape_)),
        size_(static_cast<std::size_t>(call.integer("size"))) {
    require(call, is_float(format_) && shape_.size() == 3, "floats in three dimensions");
    const auto inside = [&](double index) {
      return index >= 0 && index < static_cast<double>(size_);
    };
    require(call, std::ranges::all_of(index_, inside), "indices inside a channel");
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out", format_, {shape_[0], shape_[1], static_cast<std::int64_t>(size_)}}};
  }
  [[nodiscard]] std::size_t lanes() const { return element_count({shape_[0], shape_[1]}); }
  [[nodiscard]] std::size_t lane_length() const { return size_; }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    std::vector<Sum<Real>> sums(size_);
    for_each_gradient(lane, [&](std::size_t place, double value) { sums[place].add(value); });
    for (std::size_t i = 0; i < size_; ++i) out.emplace_back((lane * size_) + i, sums[i].total());
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    std::vector<Terms> terms;
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      terms.assign(size_, {});
      for_each_gradient(lane, [&](std::size_t i, double value) { terms[i].add(value, roundoff); });
      for (std::size_t i = 0; i < size_; ++i) {
        out[(lane * size_) + i] = shares_allowance(terms[i], 0, roundoff);
      }
    }
  }

 private:
  template <class Visit>
  void for_each_gradient(std::size_t lane, Visit visit) const {
    const auto count = static_cast<std::size_t>(shape_[2]);
    for (std::size_t i = lane * count; i < (lane + 1) * count; ++i) {
      visit(static_cast<std::size_t>(index_[i]), grad_[i]);
    }
  }

  Format format_;
  Shape shape_;
  std::vector<double> grad_;
  std::vector<double> index_;
  std::size_t size_;
};

std::vector<Axis> batch_and_channel(const Call& call) {
  std::vector<Axis> axes = elementwise_axes(call);
  axes.resize(2);
  return axes;
}

Slots channel_slots(const Call& call) {
  Slots slots = lane_slots(call, "x");
  slots.lanes = call.input("x").extent(0) * call.input("x").extent(1);
  slots.length /= std::max<std::size_t>(slots.lanes, 1);
  return slots;
}

void window_probes(const Call& call, Effort effort, const ProbeSink& put) {
  sum_probes(channel_slots(call), effort, put);
}

// Few shares meet in a gradient, so its allowance is tight without probes.
void no_pool_probes(const Call& /*call*/, Effort /*effort*/, const ProbeSink& /*put*/) {}

}  // namespace

const Rule kAvgPoolRule{problem_of<AvgPool>, batch_and_channel, window_probes};
const Rule kAvgPoolBackwardRule{problem_of<AvgPoolBackward>, batch_and_channel, no_pool_probes};
const Rule kMaxPoolBackwardRule{problem_of<MaxPoolBackward>, batch_and_channel, no_pool_probes};

}  // namespace samebits
