// Calls whose lanes are the rows of `x`: its dimensions from `dim` on. Other inputs broadcast to
// the shape of `x` as in PyTorch, and each keeps its own format.
#pragma once

#include <span>
#include <vector>

#include "reference/probes/slots.h"

namespace samebits {

class Rows {
 public:
  // The input at each element of `x`; `fallback` throughout if the call lacks it.
  Rows(const Call& call, std::string_view input, double fallback = 0);

  std::span<const double> operator[](std::size_t row) const {
    return std::span(values_).subspan(row * step_, length_);
  }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t length() const { return length_; }

 private:
  std::size_t count_;
  std::size_t length_;
  std::size_t step_ = 0;  // zero if all rows are the same
  std::vector<double> values_;
};

// The dimensions of `x` that number the rows.
Shape row_grid(const Call& call);
// An input that is constant along each row; empty if the call lacks it.
std::vector<double> value_of_each_row(const Call& call, std::string_view input);
// Any of these outputs that the call has must start with the dimensions of row_grid().
std::vector<Axis> row_axes(const Call& call, std::initializer_list<const char*> outputs);
// For an input with the shape of `x`.
Slots row_slots(const Call& call, const std::string& input);

}  // namespace samebits
