// Softmax and its logarithm: the row's largest logit is subtracted, and the exponentials summed.
#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

Axes softmax_axis(const Context& c, const Array& x) {
  return axes_of(c.integers("dim", 1), rank_of(x));
}

struct Exponentials {
  Array largest;
  Array values;  // contiguous
  Array total;

  explicit Exponentials(Context& c) {
    const Array& x = c.array("self");
    require(is_floating(x.storage) || c.has("dtype"), "the input's dtype must be floating point");
    largest = reduce(c, x, {softmax_axis(c, x), Terms::largest});
    values = c.allocate(x.shape);
    map_to(c, values, Formula::exp_of_difference, {x, largest});
    total = reduce(c, values, {softmax_axis(c, x)});
  }
};

void softmax(Context& c) {
  const auto [largest, values, total] = Exponentials(c);
  map_to(c, values, Formula::divide, {values, total});
  c.give(values);
}

// A row of minus infinities gives zeros.
void safe_softmax(Context& c) {
  const auto [largest, values, total] = Exponentials(c);
  map_to(c, values, Formula::divide_unless_masked, {values, total, largest});
  c.give(values);
}

void log_softmax(Context& c) {
  const auto [largest, values, total] = Exponentials(c);
  map_to(c, values, Formula::subtract_twice,
         {c.array("self"), largest, map(c, Formula::scaled_log, {total, 1.0})});
  c.give(values);
}

Kernel softmax_gradient(std::string_view name, bool of_logarithm) {
  const auto run = [=](Context& c) {
    const Array& g = c.reals("grad_output");
    const Array& y = c.reals("output");
    const Array out = c.allocate(g.shape);
    if (of_logarithm) {
      map_to(c, out, Formula::log_softmax_backward, {g, y, reduce(c, g, {softmax_axis(c, g)})});
    } else {
      map_to(c, out, Formula::scaled_difference,
             {g, reduce(c, g, {softmax_axis(c, g), Terms::products, y}), y});
    }
    c.give(out);
  };
  return {name, Typing::uniform, run};
}

}  // namespace

Kernels softmax_kernels() {
  return {{"_softmax", Typing::floating, softmax},
          {"_safe_softmax", Typing::floating, safe_softmax},
          {"_log_softmax", Typing::floating, log_softmax},
          softmax_gradient("_softmax_backward_data", false),
          softmax_gradient("_log_softmax_backward_data", true)};
}

}  // namespace samebits::operators
