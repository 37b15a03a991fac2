// Each call takes one draw, and an element's value depends on its logical index
// (portable/random.h).
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

using portable::Draw;
using Law = portable::Variates::Law;

// Where a draw for each element of `self` goes.
Array canvas_of(Context& c) {
  const Array& self = c.array("self");
  c.compute_in(self.storage);
  const std::optional<Array> own = c.destination(self.shape, self.storage);
  return own ? *own : c.allocate_like(self);
}

Array real_canvas_of(Context& c) {
  require(is_floating(c.array("self").storage), "this draw needs a floating-point dtype");
  return canvas_of(c);
}

int precision_of(Storage storage) {
  constexpr std::array kBits{53, 24, 8, 11};
  return kBits.at(static_cast<std::size_t>(storage));
}

void draw_uniform(Context& c, const Array& out, double low, double high) {
  c.device().run(
      portable::Uniform{view_of(out), c.device().draw(), low, high, precision_of(out.storage)});
}

void draw_variates(Context& c, const Array& out, Law law, double shift, double scale) {
  c.device().run(portable::Variates{view_of(out), c.device().draw(), law, shift, scale});
}

void uniform(Context& c) {
  const double low = c.real("from");
  const double high = c.real("to");
  require(low <= high && std::isfinite(high - low), "expected a finite range, but got {} to {}",
          low, high);
  const Array out = real_canvas_of(c);
  draw_uniform(c, out, low, high);
  c.give(out);
}

void normal(Context& c) {
  const Input mean = c.input("mean");
  const Input deviation = c.input("std");
  const std::vector<double> deviations =
      is_present(deviation.array) ? c.read_reals(deviation.array) : std::vector{deviation.number};
  require(std::ranges::all_of(deviations, [](double x) { return x >= 0; }),
          "the standard deviation must not be negative");
  if (c.has("self")) {
    const Array out = real_canvas_of(c);
    draw_variates(c, out, Law::normal, mean.number, deviation.number);
    return c.give(out);
  }
  settle_format(c, Typing::floating);
  const Array standard = c.allocate(broadcast(mean.array.shape, deviation.array.shape));
  draw_variates(c, standard, Law::normal, 0, 1);
  give_map(c, Formula::add, {mean, standard, deviation});
}

void log_normal(Context& c) {
  require(c.real("std") > 0, "the standard deviation must be positive");
  const Array logarithms = c.allocate(c.array("self").shape, Storage::float64);
  draw_variates(c, logarithms, Law::normal, c.real("mean"), c.real("std"));
  const Array out = real_canvas_of(c);
  map_to(c, out, Formula::exp, {logarithms});
  c.give(out);
}

void exponential(Context& c) {
  require(c.real("lambd") > 0, "the rate must be positive");
  const Array out = real_canvas_of(c);
  draw_variates(c, out, Law::exponential, 0, 1 / c.real("lambd"));
  c.give(out);
}

void require_probability(double p) {
  require(p >= 0 && p <= 1, "a probability must be between 0 and 1, but got {}", p);
}

// With one probability, an element is 1 where dropout at 1 - p would keep it.
void bernoulli(Context& c) {
  const Input p = c.input(c.has("p") ? "p" : "self");
  const Array out = canvas_of(c);
  if (is_present(p.array)) {
    std::ranges::for_each(c.read_reals(p.array), require_probability);
    const Array ones = c.allocate(out.shape, Storage::float64);
    draw_uniform(c, ones, 0, 1);
    map_to(c, ones, Formula::choose_at_most, {p, ones, 0.0, 1.0});
    map_to(c, out, Formula::copy, {ones});
  } else {
    require_probability(p.number);
    portable::Dropout task{.out = view_of(out), .draw = c.device().draw()};
    task.set_rate(1 - p.number);
    task.scale = 1;
    c.device().run(task);
  }
  c.give(out);
}

void dropout(Context& c) {
  const Array& x = c.reals("input");
  const double p = c.has("train") && !c.flag("train") ? 0 : c.real("p");
  require_probability(p);
  const Array out = c.allocate_like(x);
  const Array mask = c.allocate(x.shape, Storage::boolean, order_of(x));
  portable::Dropout task{.in = view_of(x), .out = view_of(out), .mask = view_of(mask)};
  if (p > 0) task.draw = c.device().draw();
  task.set_rate(p);
  c.device().run(task);
  c.give(out);
  c.give(mask);
}

// The whole numbers that a format holds without gaps.
std::pair<std::int64_t, std::int64_t> range_of(Storage storage) {
  if (storage == Storage::boolean) return {0, 1};
  if (storage == Storage::uint8) return {0, 255};
  if (is_floating(storage))
    return {-(Index{1} << precision_of(storage)), Index{1} << precision_of(storage)};
  const auto most =
      static_cast<std::int64_t>((std::uint64_t{1} << ((8 * width_of(storage)) - 1)) - 1);
  return {-most - 1, most};
}

void integers(Context& c) {
  const Array out = canvas_of(c);
  const auto [least, most] = range_of(out.storage);
  const std::int64_t from = c.has("from") ? c.integer("from") : 0;
  require(!c.has("to") || from < c.integer("to"), "'from' must be less than 'to'");
  const std::int64_t last = c.has("to") ? c.integer("to") - 1 : most;
  if (from < least || last > most || from > last) {
    if (is_floating(out.storage)) throw Unsupported("integers that the dtype cannot hold");
    throw Error(fmt::format("the range is out of bounds for {}", name_of(out.storage)));
  }
  c.device().run(
      portable::Integers{view_of(out), c.device().draw(), from,
                         static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(from) + 1});
  c.give(out);
}

// The indices from 0, by their keys and then by themselves.
template <class Key>
std::vector<Index> ranked(const std::vector<Key>& keys) {
  std::vector<Index> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return keys[static_cast<std::size_t>(i)]; });
  return order;
}

void permutation(Context& c) {
  const Index count = c.integer("n");
  const Storage storage = c.destination() == nullptr ? Storage::int64 : c.destination()->storage;
  require(count >= 0 && count - 1 <= range_of(storage).second, "{} cannot hold a permutation of {}",
          name_of(storage), count);
  const Draw draw = c.device().draw();
  std::vector<std::uint64_t> keys;
  keys.reserve(static_cast<std::size_t>(count));
  for (Index i = 0; i < count; ++i) keys.push_back(Draw::pair(draw.words(i), 0));
  c.give(c.upload(ranked(keys)));
}

// With replacement, a sample is where a fraction of the total falls among the running sums.
// Without, each category gets an exponential time at its own rate, and the earliest win.
void multinomial(Context& c) {
  const Array& x = c.array("self");
  const Index samples = c.integer("num_samples");
  const bool replaces = c.flag("replacement");
  require(is_floating(x.storage) && (rank_of(x) == 1 || rank_of(x) == 2),
          "expected a vector or matrix of floating-point weights");
  const Index width = x.shape[rank_of(x) - 1];
  require(samples > 0 && width > 0 && (replaces || samples <= width),
          "cannot draw {} samples from {} categories", samples, width);
  const std::vector<double> all = c.read_reals(x);
  const Draw draw = c.device().draw();
  const auto fraction = [&](Index i) { return Draw::fraction(Draw::pair(draw.words(i), 0)); };
  std::vector<Index> chosen;
  for (Index first = 0; first < std::ssize(all); first += width) {
    std::vector<double> row(all.begin() + first, all.begin() + first + width);
    require(
        std::ranges::all_of(row, [](double weight) { return weight >= 0 && weight < kInfinity; }) &&
            std::ranges::max(row) > 0,
        "the weights must be finite and not negative, and some must be positive");
    if (replaces) {
      std::partial_sum(row.begin(), row.end(), row.begin());
      for (Index i = 0; i < samples; ++i) {
        chosen.push_back(std::ranges::lower_bound(
                             row, std::max(fraction(std::ssize(chosen)) * row.back(), 0x1p-1074)) -
                         row.begin());
      }
    } else {
      for (Index i = first; double& weight : row)
        weight = -portable::scalar::log(fraction(i++)) / std::abs(weight);
      std::copy_n(ranked(row).begin(), samples, std::back_inserter(chosen));
    }
  }
  c.give(
      reshaped(c.upload(chosen), joined(part_of(x.shape, 0, rank_of(x) - 1), dims_of({samples}))));
}

}  // namespace

Kernels random_kernels() {
  return {
      {"uniform", Typing::own, uniform},
      {"normal", Typing::own, normal},
      {"log_normal", Typing::own, log_normal},
      {"exponential", Typing::own, exponential},
      {"bernoulli", Typing::own, bernoulli},
      {"random", Typing::own, integers},
      {"randperm", Typing::own, permutation},
      {"multinomial", Typing::own, multinomial},
      {"native_dropout", Typing::floating, dropout},
      {"native_dropout_backward", Typing::floating,
       [](Context& c) {
         give_map(c, Formula::multiply_three,
                  {c.array("mask"), c.input("scale"), c.array("grad_output")});
       }},
  };
}

}  // namespace samebits::operators
