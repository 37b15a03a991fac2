#pragma once

#include <cstddef>
#include <vector>

namespace samebits {

// Of each row or column of a matrix.
template <class T>
struct Occupancy {
  std::vector<T> count;    // of its elements that are not zero; in floats, exact to 2^24
  std::vector<T> spacing;  // the largest power of two that divides all finite ones
};

// Replaces each element of a row-major matrix by its magnitude, and describes its rows or columns.
Occupancy<float> take_magnitudes(float* matrix, std::size_t rows, std::size_t columns,
                                 bool of_rows);
Occupancy<double> take_magnitudes(double* matrix, std::size_t rows, std::size_t columns,
                                  bool of_rows);

}  // namespace samebits
