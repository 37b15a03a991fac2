#include "reports/file/json_input.h"

#include <fmt/format.h>

#include "core/error.h"

namespace samebits {

void JsonInput::refuse(char c) const {
  // The library would take a zero byte for the end, and ignore the rest.
  if (c == '\0') {
    throw Error(fmt::format("it is not JSON in UTF-8: byte {} is zero", bytes_.position() + 1));
  }
  throw Error(fmt::format("on line {}, a value or a gap is over the limit of {} MiB in size", line_,
                          kMostValueBytes >> 20));
}

std::string_view JsonInput::inside_of_object() {
  int depth = 1;
  std::size_t lines = 0;
  int outside_strings = 1;
  for (std::size_t at = 0; at < kMostValueBytes;) {
    const std::string_view text = bytes_.ahead(at + 1);
    if (text.size() <= at) break;
    for (; at < text.size(); ++at) {
      const char c = text[at];
      if (c == '\\') ++at;
      // In arithmetic: a branch on each quote is guessed wrong too often.
      outside_strings ^= static_cast<int>(c == '"');
      lines += static_cast<std::size_t>(c == '\n');
      depth += outside_strings * (static_cast<int>(c == '{') - static_cast<int>(c == '}'));
      if (depth == 0) {
        inside_bytes_ = at;
        inside_lines_ = lines;
        return text.substr(0, at);
      }
    }
  }
  return {};
}

void JsonInput::skip_inside() {
  bytes_.skip(inside_bytes_);
  line_ += inside_lines_;
}

}  // namespace samebits
