// Cuts a rule's call and its result into pieces that can be judged by themselves.
#pragma once

#include <vector>

#include "reference/axes.h"

namespace samebits {

// Views of a call's inputs and of the outputs that they decide.
struct Piece {
  Call call;
  Tensors outputs;
  // Where each output starts within the whole's. Outputs that start at the origin may be left out.
  std::map<std::string, Shape, std::less<>> corners;

  [[nodiscard]] std::size_t output_size() const;
  // Of inputs and outputs together.
  [[nodiscard]] std::size_t size() const;
  // The same values in tensors of their own.
  [[nodiscard]] Piece copied() const;
};

// A logical index as a position along each dimension, and back.
Shape coordinates_of(std::size_t index, const Shape& shape);
std::size_t index_of(const Shape& coordinates, const Shape& shape);

class Tiling {
 public:
  enum class Grain : std::uint8_t {
    cache,  // as small as fits a core's cache, unless shared inputs would be read too often
    exact,  // few outputs, for exact arithmetic
  };

  // `whole` must outlive it.
  Tiling(const Piece& whole, Grain grain);

  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] Piece operator[](std::size_t number) const;
  [[nodiscard]] std::size_t piece_size() const { return static_cast<std::size_t>(sizes().all); }
  // The piece that holds this element of an output.
  [[nodiscard]] std::size_t holding(std::string_view output, std::size_t index) const;
  // The pieces that are first or last along every axis.
  [[nodiscard]] std::vector<std::size_t> corners() const;

 private:
  struct Cut {
    std::vector<std::pair<std::string, std::size_t>> inputs;
    std::map<std::string, std::size_t, std::less<>> outputs;
    std::size_t extent = 0;
    std::size_t length = 0;   // of one piece
    std::int64_t stride = 0;  // in the first input

    [[nodiscard]] std::size_t parts() const { return (extent + length - 1) / length; }
  };
  struct Sizes {
    double all = 0;
    double outputs = 0;
  };

  void add_cut(const Axis& axis);
  [[nodiscard]] Sizes sizes() const;
  bool halve(Grain grain);

  const Piece& whole_;
  std::vector<Cut> cuts_;  // the widest stride first
};

}  // namespace samebits
