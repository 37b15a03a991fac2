// Evenly spaced values, computed on the host in double and rounded once.
#include <cmath>

#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

Storage storage_of_range(const Context& c) {
  return c.destination() == nullptr ? c.default_float() : c.destination()->storage;
}

template <class Value>
void give_range(Context& c, Index count, Value value_at) {
  const Array out = c.allocate(dims_of({count}), storage_of_range(c));
  std::vector<double> values;
  values.reserve(static_cast<std::size_t>(count));
  for (Index i = 0; i < count; ++i) values.push_back(value_at(static_cast<double>(i)));
  map_to(c, out, Formula::copy_index, {c.upload(values)});
  c.give(out);
}

void arange(Context& c) {
  if (!is_floating(storage_of_range(c))) return c.leave_to_library(Reply::Outcome::exact);
  const double start = c.real("start");
  const double step = c.real("step");
  const double steps = (c.real("end") - start) / step;
  require(steps >= 0 && steps < 0x1p62,
          "the bounds must be finite, and the step lead from one to the other");
  give_range(c, static_cast<Index>(std::ceil(steps)), [&](double i) { return start + (i * step); });
}

// Each half counts from its own end.
void linspace(Context& c) {
  const Index count = c.integer("steps");
  const double start = c.real("start");
  const double end = c.real("end");
  const auto last = static_cast<double>(count - 1);
  const double step = count > 1 ? (end - start) / last : 0;
  give_range(c, count, [&](double i) {
    return 2 * i <= last ? start + (i * step) : end - ((last - i) * step);
  });
}

}  // namespace

Kernels range_kernels() {
  return {{"arange", Typing::own, arange}, {"linspace", Typing::own, linspace}};
}

}  // namespace samebits::operators
