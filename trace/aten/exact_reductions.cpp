// Reductions that round nothing: extremes and their places, and sums of integers.
#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/layers.h"

namespace samebits::aten {
namespace {

constexpr std::size_t kElementsReadAtOnce = std::size_t{1} << 16;

using LaneVisitor = std::function<void(std::size_t lane, std::span<double> values)>;

void for_each_lane(const Tensor& rows, const LaneVisitor& visit) {
  const std::size_t length = rows.extent(1);
  const std::size_t batch = (kElementsReadAtOnce / (length + 1)) + 1;
  for (std::size_t first = 0; first < rows.extent(0); first += batch) {
    const std::size_t count = std::min(batch, rows.extent(0) - first);
    std::vector<double> values = narrowed(rows, 0, first, count).values();
    for (std::size_t i = 0; i < count; ++i) {
      visit(first + i, std::span(values).subspan(i * length, length));
    }
  }
}

bool is_same_value(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// One result, against the only values that it may have.
class ExactResult {
 public:
  ExactResult(const Binder& binder, const Ref& ref)
      : name_(ref.text()), got_(binder.result_tensor(ref).values()) {}

  [[nodiscard]] double operator[](std::size_t index) const { return got_.at(index); }

  void expect(std::size_t index, double truth) {
    const double got = got_.at(index);
    if (judgement_.worst || is_same_value(got, truth)) return;
    const double error = std::isnan(got - truth) ? HUGE_VAL : std::abs(got - truth);
    judgement_ = {.verdict = Verdict::bug,
                  .detail = "this reduction rounds nothing, so only the true value is legal",
                  .worst = Element{name_, index, got, truth, truth, error, 0}};
  }

  [[nodiscard]] const Judgement& judgement() const { return judgement_; }

 private:
  std::string name_;
  std::vector<double> got_;
  Judgement judgement_;
};

// The first place of the largest or least value. A NaN beats both.
std::size_t extreme_place(std::span<const double> values, bool largest) {
  std::size_t best = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (std::isnan(values[k])) return k;
    if (largest ? values[k] > values[best] : values[k] < values[best]) best = k;
  }
  return best;
}

// Of equal values, any may be pointed at.
void conclude_extremes(Binder& binder, bool largest, const std::optional<Ref>& value_ref,
                       const std::optional<Ref>& place_ref) {
  const Tensor& self = binder.tensor("self");
  // Without a dimension, a place counts in logical order.
  const Tensor rows = place_ref && !binder.has("dim")
                          ? reshaped(self, {1, static_cast<std::int64_t>(self.size())})
                          : LaneView(self, binder.integers("dim")).rows("self").followed(self);
  if (value_ref && binder.result_tensor(*value_ref).format() != self.format()) {
    throw Unsupported("the result has another format than the input");
  }
  std::optional<ExactResult> values;
  std::optional<ExactResult> places;
  if (value_ref) values.emplace(binder, *value_ref);
  if (place_ref) places.emplace(binder, *place_ref);
  for_each_lane(rows, [&](std::size_t lane, std::span<const double> x) {
    if (x.empty()) throw Unsupported("an empty lane has no extreme");
    const std::size_t best = extreme_place(x, largest);
    if (values) values->expect(lane, x[best]);
    if (!places) return;
    const auto pointed = static_cast<std::size_t>(static_cast<std::int64_t>((*places)[lane]));
    if (pointed >= x.size() || !is_same_value(x[pointed], x[best])) {
      places->expect(lane, static_cast<double>(best));
    }
  });
  if (values) binder.conclude(values->judgement());
  if (places) binder.conclude(places->judgement());
}

// max and min return places too if given a dimension, and compare two tensors if given two.
Bind extreme_with_places(bool largest) {
  return [=](Binder& binder) {
    if (binder.has("other")) {
      const Bind* pairwise = binding_for({.name = largest ? "aten::maximum" : "aten::minimum"});
      if (pairwise == nullptr) throw Unsupported("it compares two tensors");
      (*pairwise)(binder);
      return;
    }
    conclude_extremes(binder, largest, binder.result(),
                      binder.has("dim") ? std::optional(binder.result(1)) : std::nullopt);
  };
}

}  // namespace

void conclude_integer_sums(Binder& binder, const LaneView& lanes, bool running) {
  const Tensor& self = binder.tensor("self");
  const Tensor& out = binder.result_tensor(binder.result());
  if (is_float(self.format()) || out.format() != Format::int64) {
    throw Unsupported("the sum is not one of integers in 64 bits");
  }
  // Running sums lie among the other lanes' as their terms do.
  std::size_t inner = 1;
  for (std::size_t dim = running ? binder.dim("dim", self.rank()) + 1 : self.rank();
       dim < self.rank(); ++dim) {
    inner *= self.extent(dim);
  }
  ExactResult result(binder, binder.result());
  for_each_lane(lanes.rows("self").followed(self), [&](std::size_t lane, std::span<double> x) {
    double sum = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
      if (std::abs(sum) + std::abs(x[k]) >= 0x1p53) throw Unsupported("the sum is beyond 2^53");
      sum += x[k];
      if (running) result.expect((((lane / inner * x.size()) + k) * inner) + (lane % inner), sum);
    }
    if (!running) result.expect(lane, sum);
  });
  binder.conclude(result.judgement());
}

void conclude_infinity_norm(Binder& binder, const Route& input, const Route& out, bool largest) {
  ExactResult result(binder, out.ref);
  const Tensor rows = input.followed(binder.tensor(input.ref));
  for_each_lane(rows, [&](std::size_t lane, std::span<double> x) {
    if (x.empty()) throw Unsupported("an empty lane has no extreme");
    for (double& value : x) value = std::abs(value);
    result.expect(lane, x[extreme_place(x, largest)]);
  });
  binder.conclude(result.judgement());
}

void add_extreme_bindings(Bindings& bindings) {
  for (const bool largest : {true, false}) {
    const std::string name = largest ? "max" : "min";
    bindings["aten::" + name] = extreme_with_places(largest);
    bindings["aten::a" + name] = [=](Binder& binder) {
      conclude_extremes(binder, largest, binder.result(), std::nullopt);
    };
    bindings["aten::arg" + name] = [=](Binder& binder) {
      conclude_extremes(binder, largest, std::nullopt, binder.result());
    };
  }
  bindings["aten::aminmax"] = [](Binder& binder) {
    conclude_extremes(binder, false, binder.result(0), std::nullopt);
    conclude_extremes(binder, true, binder.result(1), std::nullopt);
  };
}

}  // namespace samebits::aten
