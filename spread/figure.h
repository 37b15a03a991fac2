// Numbers as programs print them and people type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace samebits::spread {

struct Figure {
  double value = 0;
  double resolution = 0;  // the unit of its last digit; 0 if it was never printed
  bool percent = false;
  std::string context;  // the text around it
};

// Reads "91.5%", "-1.2e-3", "1,204.5" or "nan" from the front of `text`, and removes it there.
std::optional<Figure> take_figure(std::string_view& text);

}  // namespace samebits::spread
