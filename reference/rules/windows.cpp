#include "reference/rules/windows.h"

#include <fmt/format.h>

#include <algorithm>

#include "reference/formula.h"

namespace samebits {
namespace {

constexpr std::array<std::pair<std::string_view, std::int64_t Sliding::*>, 7> kSlidingFields{{
    {"extent", &Sliding::extent},
    {"kernel", &Sliding::kernel},
    {"stride", &Sliding::stride},
    {"padding", &Sliding::padding},
    {"dilation", &Sliding::dilation},
    {"ceil", &Sliding::ceil},
    {"adaptive", &Sliding::adaptive},
}};

}  // namespace

std::vector<Window> Sliding::windows() const {
  const auto window = [](std::int64_t first, std::int64_t end, std::int64_t step, std::int64_t n) {
    return Window{static_cast<std::size_t>(first), static_cast<std::size_t>(std::max(first, end)),
                  static_cast<std::size_t>(step), static_cast<std::size_t>(n)};
  };
  std::vector<Window> all;
  for (std::int64_t n = 0; n < adaptive; ++n) {
    const std::int64_t first = n * extent / adaptive;
    const std::int64_t end = (((n + 1) * extent) + adaptive - 1) / adaptive;
    all.push_back(window(first, end, 1, end - first));
  }
  if (adaptive > 0) return all;
  const std::int64_t reach = (dilation * (kernel - 1)) + 1;
  const std::int64_t limit = extent + padding;
  const std::int64_t overhang = ceil * (stride - 1);
  for (std::int64_t start = -padding; start + reach <= limit + overhang; start += stride) {
    // With `ceil`, the last window may not start in the padding after the tensor.
    if (ceil != 0 && start >= extent && start + stride + reach > limit + overhang) break;
    const std::int64_t first = start >= 0 ? start : ((start % dilation) + dilation) % dilation;
    all.push_back(window(first, std::min(start + reach, extent), dilation,
                         std::min(start + reach, limit) - start));
  }
  return all;
}

void set_slidings(Call& call, const Slidings& slidings) {
  for (std::size_t dim = 0; dim < slidings.size(); ++dim) {
    for (const auto& [name, field] : kSlidingFields) {
      call.attributes[fmt::format("{}{}", name, dim)] = static_cast<double>(slidings[dim].*field);
    }
  }
}

Sliding sliding_of(const Call& call, std::size_t dim) {
  Sliding sliding;
  for (const auto& [name, field] : kSlidingFields) {
    sliding.*field = call.integer(fmt::format("{}{}", name, dim));
  }
  require(call,
          sliding.extent > 0 && sliding.kernel > 0 && sliding.stride > 0 && sliding.padding >= 0 &&
              sliding.dilation == 1,
          "positive extents, kernels and strides, and no dilation");
  return sliding;
}

}  // namespace samebits
