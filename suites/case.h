#pragma once

#include <cstdint>
#include <string>

#include "core/call.h"
#include "core/inputs.h"

namespace samebits {

// Each selection holds the ones before it.
enum class Tier : std::uint8_t { quick, standard, full };

// The operation of the cases that only a backend with a promise is given.
inline constexpr const char* kKnownAnswers = "known_answers";

// A case is a plain value. Its name says all of it, and fixes its inputs.
struct Case {
  std::string operation;
  Format format = Format::float32;
  Data data = Data::ordinary;
  // The first input's; m x k x n for matmul; steps x batch x width for training.
  Shape shape;
  Layout layout = Layout::contiguous;
  Attributes options;
  Tier tier = Tier::full;

  // "sum/float32/cancelling/33x257/transposed/dim=0"
  [[nodiscard]] std::string id() const;
  // "reductions", "dropout", "adam", "layers", "training" or "portable"
  [[nodiscard]] std::string suite() const;
  [[nodiscard]] bool is_training() const { return operation.starts_with("train_"); }
  // The same for cases that differ only in layout or options, so that they get the same values.
  [[nodiscard]] Random random() const;
  // The call with this case's operation and options, and no inputs yet.
  [[nodiscard]] Call bare_call() const { return {.operation = operation, .attributes = options}; }
  // Values in logical order, in this case's format and layout.
  [[nodiscard]] Tensor tensor(const Shape& extents, std::span<const double> values) const;
  // A new tensor of this kind of data, with lanes along the `dim` option.
  [[nodiscard]] Tensor draw(Data kind, const Shape& extents, Random& source) const;
};

bool is_function(std::string_view operation);

}  // namespace samebits
