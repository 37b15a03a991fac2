// Random draws and dropout. What is judged is the program's own draws.
#include "trace/aten/bindings.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/error.h"
#include "trace/aten/draws/draws.h"
#include "trace/aten/draws/sample.h"

namespace samebits::aten {
namespace {

using Law = Distribution (*)(const Binder&, Format);

Bind drawn_from(Law law, std::size_t most = kMostDraws) {
  return [=](Binder& binder) {
    const DrawSample sample(binder, binder.result(), most);
    sample.judge(law(binder, sample.tensor().format()));
  };
}

// `fallback` is for the operators that lack the parameter, as randn lacks a mean.
double finite(const Binder& binder, const char* parameter, double fallback = 0) {
  const double value = binder.number(parameter, fallback);
  if (!std::isfinite(value)) throw Unsupported(std::string(parameter) + " is not finite");
  return value;
}

Distribution uniform_law(const Binder& binder, Format format) {
  return Distribution::uniform(finite(binder, "from", 0), finite(binder, "to", 1), format);
}

// The parts of a complex draw share its variance.
Distribution normal_law(const Binder& binder, Format format) {
  const bool complex = find_value(binder.results(), binder.result())->as<Operand>()->complex;
  const double mean = finite(binder, "mean", 0);
  if (complex && mean != 0) throw Unsupported("a complex draw with a mean");
  return Distribution::normal(format, mean,
                              finite(binder, "std", 1) / (complex ? std::numbers::sqrt2 : 1));
}

// Up to which the format holds every integer.
std::int64_t largest_integer(Format format) {
  if (is_float(format)) return std::int64_t{1} << grid_of(format).precision;
  if (format == Format::boolean) return 1;
  const std::size_t bits = (8 * size_of(format)) - (format == Format::uint8 ? 0 : 1);
  return static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
}

Distribution integer_law(const Binder& binder, Format format) {
  using Limits = std::numeric_limits<std::int64_t>;
  const auto bound = [&](const char* name, const char* alias) -> std::optional<std::int64_t> {
    if (!binder.has(name)) name = alias;
    if (!binder.has(name)) return std::nullopt;
    return binder.is_tensor(name) ? static_cast<std::int64_t>(binder.number(name))
                                  : binder.integer(name);
  };
  const std::int64_t first = bound("from", "low").value_or(0);
  const std::optional<std::int64_t> end = bound("to", "high");
  const std::int64_t open_end = first == Limits::min() ? Limits::max() : largest_integer(format);
  return Distribution::integers(first, end ? *end - 1 : open_end, format);
}

Distribution geometric_law(const Binder& binder, Format format) {
  Distribution law = Distribution::geometric(finite(binder, "p"), format);
  if (!is_float(format) && law.can_give(static_cast<double>(largest_integer(format)) + 1)) {
    throw Unsupported("a draw can overflow its integer format");
  }
  return law;
}

Distribution bernoulli_law(const Binder& binder, Format /*format*/) {
  return Distribution::bernoulli(binder.number("p"));
}

Distribution exponential_law(const Binder& binder, Format format) {
  return Distribution::exponential(finite(binder, "lambd"), format);
}

Distribution log_normal_law(const Binder& binder, Format format) {
  return Distribution::log_normal(finite(binder, "mean"), finite(binder, "std"), format);
}

Distribution cauchy_law(const Binder& binder, Format format) {
  return Distribution::cauchy(finite(binder, "median"), finite(binder, "sigma"), format);
}

void draw_normal(Binder& binder) {
  const bool varies = binder.is_tensor("mean") || binder.is_tensor("std");
  (varies ? Bind(varying_normal) : drawn_from(normal_law))(binder);
}

void draw_bernoulli(Binder& binder) {
  const char* p = binder.has("p") ? "p" : "self";
  if (binder.is_tensor(p)) {
    varying_bernoulli(binder, p);
  } else {
    drawn_from(bernoulli_law, kMostTosses)(binder);
  }
}

Tensor mask_bytes(const Tensor& mask) {
  if (mask.format() != Format::boolean) throw Unsupported("the mask is not boolean");
  return Tensor::over(Format::uint8, mask.storage(), std::make_shared<Tensor>(mask))
      .view(mask.shape(), mask.strides(), mask.offset());
}

void draw_dropout(Binder& binder) {
  const Tensor& x = binder.tensor("input");
  if (x.size() == 0) {
    binder.conclude({});
    return;
  }
  const double p = binder.number("train", 1) != 0 ? binder.number("p") : 0;
  if (!is_float(x.format())) throw Unsupported("dropout of integers");
  Check& check = binder.check("apply_mask").attribute("p", p).output("out", {binder.result(0)});
  check.call.inputs = {{"x", x}, {"mask", mask_bytes(binder.result_tensor(binder.result(1)))}};
  DrawSample(binder, binder.result(1), kMostTosses).judge(Distribution::bernoulli(1 - p));
}

}  // namespace

void add_draw_bindings(Bindings& bindings) {
  const auto bind = [&](std::initializer_list<const char*> names, const Bind& binding) {
    for (const char* name : names) bindings[std::string("aten::") + name] = binding;
  };
  bind({"uniform", "rand", "rand_like"}, drawn_from(uniform_law, kMostTosses));
  bind({"normal", "normal_functional", "randn", "randn_like"}, draw_normal);
  bind({"random", "randint", "randint_like"}, drawn_from(integer_law, kMostTosses));
  bind({"bernoulli"}, draw_bernoulli);
  bind({"exponential"}, drawn_from(exponential_law));
  bind({"log_normal"}, drawn_from(log_normal_law));
  bind({"cauchy"}, drawn_from(cauchy_law));
  bind({"geometric"}, drawn_from(geometric_law));
  bind({"poisson"}, varying_poisson);
  bind({"multinomial"}, choose_multinomial);
  bind({"randperm"}, choose_permutation);
  bind({"native_dropout"}, draw_dropout);
}

}  // namespace samebits::aten
