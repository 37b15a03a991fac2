#pragma once

#include <span>
#include <vector>

#include "core/call.h"

namespace samebits {

// How a tensor divides into lanes: the runs of elements along the call's `dim`, or the whole tensor
// as one lane if there is no `dim`.
class LaneShape {
 public:
  LaneShape(const Call& call, const Shape& shape);

  [[nodiscard]] std::size_t count() const { return outer_ * inner_; }
  [[nodiscard]] std::size_t length() const { return length_; }
  // The tensor's shape with the lanes reduced away. Lanes are numbered in its logical order.
  [[nodiscard]] const Shape& reduced() const { return reduced_; }
  // The logical index of element k of a lane.
  [[nodiscard]] std::size_t position(std::size_t lane, std::size_t k) const {
    if (inner_ == 1) return (lane * length_) + k;
    return (((lane / inner_ * length_) + k) * inner_) + (lane % inner_);
  }

  // From logical order to one lane after another, and back.
  [[nodiscard]] std::vector<double> gathered(std::vector<double> values) const;
  [[nodiscard]] std::vector<double> scattered(std::vector<double> values) const;

 private:
  std::size_t outer_ = 1;
  std::size_t length_ = 1;
  std::size_t inner_ = 1;
  Shape reduced_;
};

// The values of one input, lane by lane, converted to the result's format.
class Lanes : public LaneShape {
 public:
  Lanes(const Call& call, std::string_view input);

  std::span<const double> operator[](std::size_t lane) const {
    return std::span(values_).subspan(lane * length(), length());
  }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }

 private:
  Format format_;
  Shape shape_;
  std::vector<double> values_;
};

// The start of a formula that works on each lane of the input `x` by itself.
class LaneFormula {
 public:
  explicit LaneFormula(const Call& call) : x_(call, "x") {}
  [[nodiscard]] std::size_t lanes() const { return x_.count(); }
  [[nodiscard]] std::size_t lane_length() const { return x_.length(); }

 protected:
  [[nodiscard]] double length() const { return static_cast<double>(x_.length()); }

  Lanes x_;
};

}  // namespace samebits
