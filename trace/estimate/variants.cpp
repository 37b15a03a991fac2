#include "trace/estimate/variants.h"

#include <algorithm>
#include <cmath>

#include "trace/estimate/nature.h"

namespace samebits::estimation {
namespace {

// The names under which schemas take numbers that enter the arithmetic, unlike sizes and indices.
bool holds_data(const std::string& name) {
  constexpr std::array kNames{"self",          "other",          "value",      "min",
                              "max",           "min_val",        "max_val",    "threshold",
                              "exponent",      "fill_value",     "x",          "n",
                              "element",       "elements",       "boundaries", "test_element",
                              "test_elements", "sorted_sequence"};
  return std::ranges::count(kNames, name) > 0;
}

// Of a contiguous float64 tensor.
std::span<double> doubles_of(const Tensor& tensor) {
  return {tensor.data_as<double>(), tensor.size()};
}

Tensor float64_copy(const Tensor& tensor) {
  const Tensor copy(Format::float64, tensor.shape());
  std::ranges::copy(tensor.values(), doubles_of(copy).begin());
  return copy;
}

void change_read_floats(OperatorCall& call,
                        const std::function<void(const Ref&, Tensor&)>& change) {
  change_each_operand(call.arguments, [&](const Ref& ref, Operand& operand) {
    if (is_float(operand.tensor.format()) && is_read(call, ref)) change(ref, operand.tensor);
  });
}

void fill_in(OperatorCall& call, const Ref& argument, Value value) {
  Value* given = find_value(call.arguments, argument);
  if (given != nullptr && given->is_none()) *given = std::move(value);
}

// The values are those of PyTorch's manual.
void keep_defaults(OperatorCall& call, const Survey& survey) {
  if (!survey.coarsest) return;
  const Grid grid = grid_of(*survey.coarsest);
  const double epsilon = grid.ulp(1);
  if (is_among(call.op, "nan_to_num")) {
    fill_in(call, "posinf", grid.largest());
    fill_in(call, "neginf", -grid.largest());
  }
  if (is_among(call.op, "*rms_norm")) fill_in(call, "eps", std::min(epsilon, kFloat32.ulp(1)));
  if (is_among(call.op, "linalg_lstsq")) {
    const Operand& matrix = *argument_as<Operand>(call, "self");
    const auto end = matrix.tensor.shape().end() - (matrix.complex ? 1 : 0);
    fill_in(call, "rcond", epsilon * static_cast<double>(std::max(end[-1], end[-2])));
  }
}

void widen_symbol(Symbol& symbol, bool integers_too) {
  const std::optional<Format> format = format_named(symbol.name);
  if (format && (integers_too || is_float(*format))) symbol.name = "float64";
  if (symbol.name.starts_with("complex")) symbol.name = "complex128";
}

// A random step has between half of the length and all of it.
double step_of(double x, double length, Nudge::Direction direction, Random& random) {
  if (direction == Nudge::Direction::outward) return std::copysign(length, x);
  if (direction != Nudge::Direction::random)
    return direction == Nudge::Direction::up ? length : -length;
  const double draw = random.unit() - 0.5;
  return length * (std::copysign(0.5, draw) + draw);
}

double moved(double x, double step) {
  const auto stays = [x](double y) {
    return (y < 0) == (x < 0) && (std::abs(x) <= 1 ? std::abs(y) < 1 : std::abs(y) > 1);
  };
  if (stays(x + step)) return x + step;
  return stays(x - step) ? x - step : x + std::copysign(step, x);
}

// Nearest-neighbour sampling rounds coordinates down, so the last bit of its scale can decide
// which neighbour it takes.
void nudge_scales(OperatorCall& call, const Nudge& nudge, Random& random) {
  const std::size_t count = argument_as<List>(call, "output_size")->size();
  const auto* image = argument_as<Operand>(call, "self");
  std::size_t dim = 0;
  for (auto& [name, value] : call.arguments) {
    if (!name.starts_with("scales") || dim == count) continue;
    const std::int64_t to = *argument_as<std::int64_t>(call, {"output_size", dim});
    const std::int64_t from = image != nullptr
                                  ? image->tensor.shape().at(dim + 2)
                                  : *argument_as<std::int64_t>(call, {"input_size", dim + 2});
    const double* given = value.as<double>();
    const double scale = given != nullptr && *given > 0
                             ? *given
                             : static_cast<double>(to) / static_cast<double>(from);
    value = scale + step_of(scale, 4 * scale * nudge.coordinates, nudge.direction, random);
    ++dim;
  }
}

}  // namespace

Survey survey_of(const OperatorCall& call, const Results& results) {
  Survey survey;
  double fewest = 0;
  const auto note = [&](const Operand& operand) {
    const Tensor& tensor = operand.tensor;
    for (const std::int64_t extent : tensor.shape()) {
      survey.extent = std::max(survey.extent, static_cast<double>(extent));
    }
    if (operand.number || !is_float(tensor.format())) return false;
    if (!survey.coarsest ||
        grid_of(tensor.format()).precision < grid_of(*survey.coarsest).precision) {
      survey.coarsest = tensor.format();
    }
    return true;
  };
  for_each_operand(results, [&](const Ref&, const Operand& operand) {
    note(operand);
    survey.elements += operand.tensor.size();
    const auto size = static_cast<double>(operand.tensor.size());
    if (size > 0 && (fewest == 0 || size < fewest)) fewest = size;
  });
  for_each_operand(call.arguments, [&](const Ref& ref, const Operand& operand) {
    survey.elements += operand.tensor.size();
    survey.contiguous = survey.contiguous && operand.tensor.is_contiguous();
    if (!is_read(call, ref)) return;
    survey.reads_tensors = true;
    survey.reads_floats = note(operand) || survey.reads_floats;
    const double ratio = static_cast<double>(operand.tensor.size()) / std::max(fewest, 1.0);
    survey.terms = std::max(survey.terms, ratio);
  });
  survey.terms = std::max(survey.terms, survey.extent);
  return survey;
}

double finite_peak(std::span<const double> values) {
  double peak = 0;
  for (const double value : values) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  }
  return peak;
}

Contents contents_of(const OperatorCall& call) {
  Contents contents;
  for_each_operand(call.arguments, [&](const Ref& ref, const Operand& operand) {
    if (!is_float(operand.tensor.format()) || !is_read(call, ref)) return;
    const std::vector<double> values = operand.tensor.values();
    const double peak = finite_peak(values);
    contents.peak = std::max(contents.peak, peak);
    if (ref.name == call.arguments.front().name) contents.first_peak = peak;
    for (const double value : values) {
      contents.has_nan = contents.has_nan || std::isnan(value);
      contents.has_infinity = contents.has_infinity || std::isinf(value);
    }
  });
  return contents;
}

OperatorCall on_contiguous_copies(OperatorCall call) {
  change_each_operand(call.arguments, [](const Ref&, Operand& operand) {
    operand.tensor = operand.tensor.contiguous();
  });
  return call;
}

OperatorCall on_spaced_copies(OperatorCall call) {
  change_each_operand(call.arguments, [&](const Ref& ref, Operand& operand) {
    const Tensor& tensor = operand.tensor;
    // The values pass through doubles.
    const bool fits = finite_peak(tensor.values()) < 0x1p53;
    if (tensor.size() < 2 || !is_read(call, ref) || !fits) return;
    Shape strides = tensor.strides();
    for (std::int64_t& stride : strides) stride *= 2;
    const Tensor storage(tensor.format(), {2 * static_cast<std::int64_t>(tensor.size())});
    const Tensor spaced = storage.view(tensor.shape(), strides, 0);
    spaced.assign(tensor.values());
    operand.tensor = spaced;
  });
  return call;
}

OperatorCall in_float32(OperatorCall call) {
  change_each_operand(call.arguments, [](const Ref&, Operand& operand) {
    const Tensor tensor = operand.tensor;
    if (!is_16_bit(tensor.format())) return;
    const Tensor storage(Format::float32, {std::ssize(tensor.storage()) / 2});
    operand.tensor = storage.view(tensor.shape(), tensor.strides(), tensor.offset());
    operand.tensor.assign(tensor.values());
  });
  for (auto& [name, value] : call.arguments) {
    auto* symbol = value.as<Symbol>();
    if (symbol != nullptr && symbol->name.ends_with("float16")) symbol->name = "float32";
  }
  return call;
}

OperatorCall in_float64(OperatorCall call, const Survey& survey) {
  keep_defaults(call, survey);
  // Without floats to follow, a result has the format that `dtype` names, or the default one.
  const bool has_dtype = find_value(call.arguments, "dtype") != nullptr;
  if (!survey.reads_floats) fill_in(call, "dtype", Symbol{"float64"});
  change_each_operand(call.arguments, [&](const Ref& ref, Operand& operand) {
    const bool converted = !survey.reads_floats && !has_dtype && holds_data(ref.name);
    const bool widens = is_float(operand.tensor.format()) || converted || !survey.reads_tensors;
    operand.tensor = widens ? float64_copy(operand.tensor) : operand.tensor.contiguous();
  });
  for (auto& [name, value] : call.arguments) {
    if (auto* symbol = value.as<Symbol>()) widen_symbol(*symbol, !survey.reads_tensors);
  }
  return call;
}

OperatorCall scaled_by(OperatorCall call, double factor) {
  change_read_floats(call, [&](const Ref&, Tensor& tensor) {
    if (tensor.rank() == 0) return;
    std::vector<double> values = tensor.values();
    for (double& value : values) value *= factor;
    tensor = tensor.with_values(values);
  });
  return call;
}

std::optional<OperatorCall> with_scalars_in(OperatorCall wide, Format format, bool beyond_range) {
  const Grid grid = grid_of(format);
  const auto round = [&](double& x) {
    const bool in_range = std::abs(x) >= grid.least_normal() && std::abs(x) <= grid.largest();
    const bool changes = (in_range || beyond_range) && !std::isnan(x) && grid.round(x) != x;
    if (changes) x = grid.round(x);
    return changes;
  };
  bool changed = false;
  for (auto& [name, value] : wide.arguments) {
    if (auto* real = value.as<double>()) changed = round(*real) || changed;
    const auto* whole = value.as<std::int64_t>();
    if (whole == nullptr || !holds_data(name) || name == "n") continue;
    if (auto x = static_cast<double>(*whole); round(x)) {
      value = x;
      changed = true;
    }
  }
  // Type promotion also converts integers, and tensors without dimensions.
  change_each_operand(wide.arguments, [&](const Ref& ref, Operand& operand) {
    const bool is_real = is_float(operand.tensor.format());
    if (is_real ? operand.tensor.size() > (operand.complex ? 2 : 1) : !holds_data(ref.name)) return;
    const Tensor copy = float64_copy(operand.tensor);
    if (std::ranges::count_if(doubles_of(copy), round) == 0) return;
    operand.tensor = copy;
    changed = true;
  });
  return changed ? std::optional(std::move(wide)) : std::nullopt;
}

OperatorCall nudged(OperatorCall wide, const Nudge& nudge, Random& random) {
  change_read_floats(wide, [&](const Ref& ref, Tensor& tensor) {
    tensor = tensor.clone();
    const std::span<double> values = doubles_of(tensor);
    double least = nudge.unit == Nudge::Unit::at_least_one ? 1 : 0;
    if (nudge.unit == Nudge::Unit::largest) least = finite_peak(values);

    const bool is_grid = ref.name == "grid";
    for (double& x : values) {
      if (!std::isfinite(x)) continue;
      const double length =
          std::max(std::abs(x), least) * (is_grid ? nudge.coordinates : nudge.size);
      const double step = step_of(x, length, nudge.direction, random);
      x = is_grid ? x + step : moved(x, step);
    }
  });
  if (is_among(wide.op, "*upsample_nearest*")) {
    nudge_scales(wide, nudge, random);
  } else if (nudge.unit == Nudge::Unit::at_least_one) {
    // A kernel may round 1 - eps. Whole numbers often choose a formula, so they stay.
    for (auto& [name, value] : wide.arguments) {
      double* x = value.as<double>();
      if (x == nullptr || !std::isfinite(*x) || *x == std::round(*x)) continue;
      *x =
          moved(*x, step_of(*x, std::max(std::abs(*x), 1.0) * nudge.size, nudge.direction, random));
    }
  }
  return wide;
}

}  // namespace samebits::estimation
