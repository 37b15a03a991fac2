// Finding a figure in what a program printed.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "spread/figure.h"

namespace samebits::spread {

// std::regex recurses for each character, so it sees a long line through a moving window.
inline constexpr std::size_t kLongestMatch = 1024;
inline constexpr std::size_t kLongestPattern = 256;

class Metric {
 public:
  // A name, or a regular expression whose first group is the number, or which ends with it.
  // Throws Error if it is neither.
  explicit Metric(const std::string& text);
  // Stricter than the name "loss", which would also find "loss scale: 1024".
  static Metric loss();

  [[nodiscard]] std::optional<Figure> last_in(std::string_view output) const;

 private:
  std::string name_;  // in lower case
  bool words_may_follow_ = true;
  std::function<std::optional<Figure>(std::string_view line)> pattern_;
};

}  // namespace samebits::spread
