// Small dense matrices of any of the reference's number types.
#pragma once

#include <array>
#include <type_traits>
#include <vector>

#include "reference/numbers/real.h"

namespace samebits {

template <class Real>
struct Matrix {
  Matrix(std::size_t rows, std::size_t columns)
      : rows(rows), columns(columns), values(rows * columns, Real(0)) {}

  Real& operator()(std::size_t i, std::size_t j) { return values[(i * columns) + j]; }
  const Real& operator()(std::size_t i, std::size_t j) const { return values[(i * columns) + j]; }

  [[nodiscard]] Matrix transposed() const {
    Matrix result(columns, rows);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) result(j, i) = (*this)(i, j);
    }
    return result;
  }

  // Adds a matrix that is as wide to the first rows.
  void add(const Matrix& top) {
    for (std::size_t i = 0; i < top.values.size(); ++i) values[i] = values[i] + top.values[i];
  }

  std::size_t rows;
  std::size_t columns;
  std::vector<Real> values;
};

inline Matrix<double> magnitudes(Matrix<double> matrix) {
  for (double& value : matrix.values) value = std::abs(value);
  return matrix;
}

inline bool is_zero(double x) { return x == 0; }
inline bool is_zero(const Ball& x) { return x.value == 0 && x.radius == 0; }
inline bool is_zero(const Mpfr& x) { return mpfr_zero_p(x.get()) != 0; }

// `Width` elements of row i of a.b, which the compiler keeps in vector registers.
template <std::size_t Width, class Real, class Left>
void multiply_strip(const Matrix<Left>& a, const Matrix<double>& b, std::size_t i,
                    std::size_t first, Matrix<Real>& out) {
  std::array<Sum<Real>, Width> sums;
  for (std::size_t k = 0; k < a.columns; ++k) {
    if (is_zero(a(i, k))) continue;
    const Real factor = a(i, k);
    const double* row = &b(k, first);
#pragma GCC unroll 16
    for (std::size_t j = 0; j < Width; ++j) sums[j].add(factor * row[j]);
  }
#pragma GCC unroll 16
  for (std::size_t j = 0; j < Width; ++j) out(i, first + j) = sums[j].total();
}

// a.b, where a zero of `a` leaves its term out, even beside an infinity.
template <class Real = double, class Left>
Matrix<Real> times(const Matrix<Left>& a, const Matrix<double>& b) {
  constexpr std::size_t kWidth = std::is_same_v<Real, double> ? 16 : 1;
  Matrix<Real> out(a.rows, b.columns);
  std::size_t first = 0;
  for (; first + kWidth <= b.columns; first += kWidth) {
    for (std::size_t i = 0; i < a.rows; ++i) multiply_strip<kWidth>(a, b, i, first, out);
  }
  for (; first < b.columns; ++first) {
    for (std::size_t i = 0; i < a.rows; ++i) multiply_strip<1>(a, b, i, first, out);
  }
  return out;
}

}  // namespace samebits
