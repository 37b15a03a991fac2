// The strings of a page's data. Each is made printable and stored once.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "reports/text.h"

namespace samebits {

class DataStrings {
 public:
  // The position, which the script's text() turns back into the string.
  std::size_t operator()(std::string_view text) {
    const auto [position, is_new] = positions_.try_emplace(std::string(text), all_.size());
    if (is_new) all_.push_back(printable(text));
    return position->second;
  }

  template <class Texts>
  std::vector<std::size_t> each(const Texts& texts) {
    std::vector<std::size_t> positions;
    positions.reserve(texts.size());
    for (const auto& text : texts) positions.push_back((*this)(text));
    return positions;
  }

  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }

 private:
  std::unordered_map<std::string, std::size_t> positions_;
  std::vector<std::string> all_;
};

}  // namespace samebits
