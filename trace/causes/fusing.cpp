#include "trace/causes/fusing.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace samebits::causes {
namespace {

// x + a y in float32 or float64. A double holds a product of floats exactly, and its sum of two
// floats rounds to the right float (Figueroa, When is double rounding innocuous?, 1995).
double add_product(const Grid& grid, double x, double a, double y, bool fused) {
  if (!fused) return grid.round(x + grid.round(a * y));
  if (grid == kFloat64) return std::fma(a, y, x);
  return std::fma(static_cast<float>(a), static_cast<float>(y), static_cast<float>(x));
}

// A 16-bit result hides what differs in float32.
bool shows_fusing(Format format) { return format == Format::float32 || format == Format::float64; }

constexpr std::array kSgdProducts{"weight decay", "momentum", "dampening", "Nesterov's term",
                                  "update"};

std::string names_of_sgd_products(unsigned fused) {
  std::string names;
  for (std::size_t k = 0; k < kSgdProducts.size(); ++k) {
    if ((fused >> k & 1) != 0) names.append(names.empty() ? "" : ", ").append(kSgdProducts.at(k));
  }
  return names.empty() ? "none" : names;
}

}  // namespace

// A draw is from + (to - from) k / 2^p for a whole k, and one that reaches `to` becomes `from`.
std::optional<std::string> fusing_of_uniform(const Tensor& draws, double from, double to) {
  if (!shows_fusing(draws.format()) || !(from < to)) return std::nullopt;
  const Grid grid = grid_of(draws.format());
  const double low = grid.round(from);
  const double range = grid.round(grid.round(to) - low);
  if (range == 0) return std::nullopt;
  const double unit = grid.unit_roundoff();
  const std::vector<double> values = draws.values();
  for (const bool fused : {false, true}) {
    const auto is_drawn = [&](double value) {
      const double nearest = std::round((value - low) / range / unit);
      return std::ranges::any_of(std::array{0, 1, -1, 2, -2, 3, -3}, [&](int offset) {
        return add_product(grid, low, range, (nearest + offset) * unit, fused) == value;
      });
    };
    if (std::ranges::all_of(values, is_drawn)) return fused ? "scaling to the range" : "none";
  }
  return std::nullopt;
}

std::optional<std::string> fusing_of_sgd(const Call& call, const Tensors& outputs) {
  if (!shows_fusing(call.input("p").format()) || call.has("grad_scale")) return std::nullopt;
  const Grid grid = grid_of(call.input("p").format());
  const double rate = grid.round(-call.number("lr"));
  const double decay = grid.round(call.number("weight_decay", 0));
  const double momentum = grid.round(call.number("momentum", 0));
  const double share = grid.round(1 - call.number("dampening", 0));
  const double sign = call.flag("maximize") ? -1 : 1;
  const bool nesterov = call.flag("nesterov");
  const std::vector<double> p = call.input("p").values();
  const std::vector<double> g = call.input("g").values();
  const std::vector<double> next_p = tensor_named(outputs, "p").values();
  const auto m = call.has_input("m") ? call.input("m").values() : std::vector<double>();
  const auto next_m = outputs.contains("m") ? outputs.at("m").values() : std::vector<double>();
  // Bit k of `fused` stands for kSgdProducts[k].
  const auto fits = [&](unsigned fused, std::size_t i) {
    const double gradient = add_product(grid, sign * g[i], decay, p[i], (fused & 1) != 0);
    double kept = gradient;
    if (!m.empty()) {
      kept =
          (fused & 2) != 0
              ? add_product(grid, grid.round(share * gradient), momentum, m[i], true)
              : add_product(grid, grid.round(momentum * m[i]), share, gradient, (fused & 4) != 0);
    }
    const double direction =
        nesterov ? add_product(grid, gradient, momentum, kept, (fused & 8) != 0) : kept;
    return (next_m.empty() || kept == next_m[i]) &&
           add_product(grid, p[i], rate, direction, (fused & 16) != 0) == next_p[i];
  };
  for (unsigned fused = 0; fused < 1U << kSgdProducts.size(); ++fused) {
    std::size_t fitting = 0;
    while (fitting < p.size() && fits(fused, fitting)) ++fitting;
    if (fitting == p.size()) return names_of_sgd_products(fused);
  }
  return std::nullopt;
}

}  // namespace samebits::causes
