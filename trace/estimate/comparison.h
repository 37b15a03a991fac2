// A call's results beside those of a witness, element by element.
//
// Let u be the unit roundoff of the call's coarsest format and w that of the format it works in.
// A stable algorithm gives nearly the true result of inputs that are a few roundings away (Higham,
// Accuracy and Stability of Numerical Algorithms, section 1.5). So if moving the inputs by one
// rounding moves an element by D, its error is a small multiple of u S, with S = D / u + |truth|.
// For a sum, S is the sum of magnitudes that the rules use.
//
// legal  Four values stored in the call's format, 28 roundings in the working one for elementary
//        functions, and 4 sqrt(n) for n terms that meet, whose errors add like a random walk
//        (Higham and Mary, A new approach to probabilistic rounding error analysis, 2019).
// gross  Half of the digits: sqrt(u) S, the rules' limit for drift. A 16-bit call promises float32
//        arithmetic, so there it is 16 u S in both formats, which is bfloat16's half.
//
// An error between the two, or one that only an absolute accuracy explains, is unsettled.
#pragma once

#include <vector>

#include "trace/estimate/nature.h"
#include "trace/estimate/variants.h"
#include "verdict/verdict.h"

namespace samebits::estimation {

// From mild to grave.
enum class Standing : std::uint8_t { exact, legal, unsettled, wrong };

// Errors in units of S.
struct Tolerance {
  Tolerance(const Survey& survey, const Nature& nature);

  double stored;   // u
  double working;  // w
  double legal;
  double gross;
};

// The gravest element; among those, the one furthest beyond its allowance.
struct Worst {
  Standing standing = Standing::exact;
  std::size_t output = 0;
  std::optional<Element> element;
  double scale = 0;  // S
  bool discrete = false;
};

class Comparison {
 public:
  // Throws Unsupported if the two differ in shape.
  Comparison(const OperatorCall& call, const Results& got, const Results& truth,
             const Nature& nature, const Tolerance& tolerance);

  // Each takes the results of another call, and says whether they had the same shapes.
  // One whose scalars are rounded: its values are as right as the truth.
  bool accept(const Results& other);
  // One whose inputs are nudged by a rounding.
  bool widen(const Results& other);
  // One whose inputs are nudged by a few working roundings of 1.
  bool excuse(const Results& other);

  [[nodiscard]] Worst worst() const;
  // What other results have in that element's place, and how it stands.
  [[nodiscard]] std::pair<double, Standing> at(const Worst& worst, const Results& other) const;
  // Whether some integer, such as a pivot or a rank, differs.
  [[nodiscard]] bool chose_otherwise() const;
  [[nodiscard]] Errors errors() const;
  [[nodiscard]] std::uint64_t elements() const;

 private:
  struct Output {
    Ref ref;
    Role role;
    Shape shape;
    std::optional<Grid> grid;  // none for integers
    bool complex;
    std::vector<double> got;
    std::vector<double> truth;
    double peak;
    // The rest are empty until they are measured.
    std::vector<double> moved;   // D
    std::vector<double> shaken;  // the same, under the nudges of excuse()
    std::vector<bool> accepted;
    std::vector<bool> on_edge;  // a nudge changes an integer, or whether a float is finite
  };
  using Note = void (*)(Output& output, std::size_t index, double other);

  bool compare(const Results& other, Note note);
  [[nodiscard]] double scale(const Output& output, std::size_t index) const;
  [[nodiscard]] double allowance(const Output& output, std::size_t index) const;
  [[nodiscard]] Standing standing(const Output& output, std::size_t index, double got) const;
  [[nodiscard]] Standing of_finite(const Output& output, std::size_t index, double got) const;
  [[nodiscard]] Standing of_nonfinite(const Output& output, std::size_t index, double got) const;
  [[nodiscard]] const Contents& contents() const;

  const OperatorCall& call_;
  Nature nature_;
  Tolerance tolerance_;
  std::vector<Output> outputs_;
  mutable std::optional<Contents> contents_;
};

}  // namespace samebits::estimation
