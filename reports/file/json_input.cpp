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
  std::size_t depth = 1;
  std::size_t lines = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < kMostValueBytes;) {
    const std::string_view text = bytes_.ahead(at + 1);
    if (text.size() <= at) break;
    for (; at < text.size(); ++at) {
      const char c = text[at];
      if (c == '"') {
        in_string = !in_string;
      } else if (in_string) {
        if (c == '\\') ++at;
      } else if (c == '\n') {
        ++lines;
      } else if (c == '{') {
        ++depth;
      } else if (c == '}' && --depth == 0) {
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
