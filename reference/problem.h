// What a rule makes of one call: the true value of each output element, and how far a legal
// evaluation can be from it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/call.h"

namespace samebits {

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct OutputSpec {
  std::string name;
  Format format;
  Shape shape;
};

struct Truth {
  double value = 0;
  double tail = 0;
  double radius = 0;   // |truth - (value + tail)| <= radius, a small fraction of the output's ULP
  double rounded = 0;  // the truth, correctly rounded to the output's format
  double float64 = 0;  // the same formula in plain double arithmetic
};

struct Allowance {
  // Bounds |result - truth| before the result's last rounding, to the output's format.
  double error = 0;
  // A larger error may be legal, but has lost half of the output's digits.
  double drift = kUnbounded;
  // `error` is as wide as the output's possible range, so it proves nothing by itself.
  bool blind = false;
  // No arithmetic, however narrow, makes this result negative.
  bool never_negative = false;
  // Some intermediate can overflow although the truth does not.
  bool may_overflow = false;
  // It is then divided by, so the result need not be infinite.
  bool overflow_divides = false;
  // Legal forms of the formula disagree on whether an infinite input gives NaN.
  bool may_be_nan = false;
  // They disagree on more than that, so every result is legal.
  bool undefined = false;
};

// How a kernel computes. The default is what the formats promise; each field takes something away.
struct Arithmetic {
  std::optional<Grid> running_sums;  // narrower than promised
  double narrow_depth = kUnbounded;  // how many of those a term can pass
  std::optional<Grid> operands;      // of a product, narrowed before they are multiplied
  bool flushes = false;              // subnormals become zero
  bool directed = false;             // rounding is not to nearest
  bool mixes_tiles = false;          // a Winograd or FFT convolution
  bool averages = false;             // a mean is kept up to date, in place of a sum

  bool operator==(const Arithmetic&) const = default;
};

class Screen;

// Element lists hold all outputs one after another, each in logical order.
class Problem {
 public:
  virtual ~Problem() = default;
  [[nodiscard]] virtual std::vector<OutputSpec> outputs() const = 0;
  [[nodiscard]] virtual std::vector<Truth> truths() const = 0;
  // Fills in Truth::float64, which truths() leaves out: probes seldom need it.
  virtual void add_float64(std::span<Truth> truths) const = 0;
  [[nodiscard]] virtual std::vector<Allowance> allowances(const Arithmetic& arithmetic,
                                                          std::span<const Truth> truths) const = 0;
  // Shows the screen each element's plain float64 value and allowance.
  virtual void screen(Screen& screen) const;
};

// How many fast reference values MPFR has confirmed in this process.
std::uint64_t mpfr_rechecks();

}  // namespace samebits
