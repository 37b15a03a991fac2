#include "reports/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/process.h"

namespace samebits {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;
  bool valid = false;
};

bool continues(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// RFC 3629: no overlong forms, no surrogates, nothing above U+10FFFF.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {.code = lead, .valid = true};
  const std::size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead >= 0xf8 || text.size() < bytes) return {};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!continues(byte)) return {};
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  constexpr std::array<char32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeast.at(bytes) || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return {};
  return {.code = code, .bytes = bytes, .valid = true};
}

bool is_control(char32_t code) {
  const bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || moves_text;
}

template <class Predicate>
std::string spelled_out(std::string_view text, Predicate unwanted) {
  const auto plain = [&](char c) {
    const auto code = static_cast<unsigned char>(c);
    return code < 0x80 && !unwanted(code);
  };
  if (std::ranges::all_of(text, plain)) return std::string(text);
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character next = first_character(text);
    const bool keep = next.valid && !unwanted(next.code);
    for (const char byte : text.substr(0, next.bytes)) {
      if (keep) {
        result += byte;
      } else {
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    }
    text.remove_prefix(next.bytes);
  }
  return result;
}

// Plain quotes cannot hold a control character without printing it; $'...' can.
std::string visible_word(const std::string& word) {
  if (printable(word) == word) return shell_word(word);
  const auto special = [](char32_t code) {
    return is_control(code) || code == '\'' || code == '\\';
  };
  return "$'" + spelled_out(word, special) + "'";
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  return spelled_out(text, [](char32_t) { return false; });
}

std::string printable(std::string_view text) { return spelled_out(text, is_control); }

std::string printable_lines(std::string_view text) {
  return spelled_out(text, [](char32_t code) { return code != '\n' && is_control(code); });
}

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues));
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (continues(text[i])) continue;
    if (count == 0) return text.substr(0, i);
    --count;
  }
  return text;
}

std::string clipped(std::string_view text, std::size_t width) {
  std::string safe = printable(text);
  if (width_of(safe) <= width) return safe;
  return std::string(first_characters(safe, std::max<std::size_t>(width, 3) - 3)) + "...";
}

std::string command_line(const std::string& program, const std::vector<std::string>& arguments) {
  std::string line = visible_word(program);
  for (const std::string& argument : arguments) line += " " + visible_word(argument);
  return line;
}

std::string with_commas(std::size_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items, std::size_t most) {
  const std::size_t shown = std::min(items.size(), most);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += items[i];
  }
  if (shown < items.size()) text += fmt::format(" and {} more", with_commas(items.size() - shown));
  return text;
}

}  // namespace samebits
