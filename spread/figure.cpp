#include "spread/figure.h"

#include <cctype>
#include <cmath>
#include <cstdlib>

namespace samebits::spread {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

std::string_view take_one_of(std::string_view& text, std::string_view characters) {
  const bool found = !text.empty() && characters.find(text.front()) != std::string_view::npos;
  const std::string_view taken = text.substr(0, found ? 1 : 0);
  text.remove_prefix(taken.size());
  return taken;
}

std::string take_whole_part(std::string_view& text) {
  std::string digits(take_digits(text));
  if (digits.empty() || digits.size() > 3 || digits.front() == '0') return digits;
  for (std::string_view rest = text; !take_one_of(rest, ",").empty(); text = rest) {
    const std::string_view thousands = take_digits(rest);
    if (thousands.size() != 3) break;
    digits += thousands;
  }
  return digits;
}

// "e-3", or nothing.
std::string take_exponent(std::string_view& text) {
  std::string_view rest = text;
  if (take_one_of(rest, "eE").empty()) return "";
  const std::string sign(take_one_of(rest, "+-"));
  const std::string digits(take_digits(rest));
  if (digits.empty()) return "";
  text = rest;
  return "e" + sign + digits;
}

std::optional<Figure> take_non_finite(std::string_view& text) {
  std::string word;
  for (const unsigned char letter : text.substr(0, sizeof "infinity")) {
    if (std::isalnum(letter) == 0) break;
    word += static_cast<char>(std::tolower(letter));
  }
  if (word != "nan" && word != "inf" && word != "infinity") return std::nullopt;
  text.remove_prefix(word.size());
  return Figure{.value = std::strtod(word.c_str(), nullptr)};
}

std::optional<Figure> take_decimal(std::string_view& text) {
  const std::string whole = take_whole_part(text);
  const std::string fraction(take_one_of(text, ".").empty() ? "" : take_digits(text));
  if (whole.empty() && fraction.empty()) return std::nullopt;
  const std::string exponent = take_exponent(text);
  const std::string unit =
      fraction.empty() ? "1" : "." + std::string(fraction.size() - 1, '0') + "1";
  return Figure{.value = std::strtod((whole + "." + fraction + exponent).c_str(), nullptr),
                .resolution = std::strtod((unit + exponent).c_str(), nullptr)};
}

}  // namespace

std::optional<Figure> take_figure(std::string_view& text) {
  std::string_view rest = text;
  const bool negative = take_one_of(rest, "+-") == "-";
  std::optional<Figure> figure = take_non_finite(rest);
  if (!figure) figure = take_decimal(rest);
  if (!figure) return std::nullopt;
  if (negative) figure->value = -figure->value;
  if (rest.starts_with(" %")) rest.remove_prefix(1);
  figure->percent = !take_one_of(rest, "%").empty();
  text = rest;
  return figure;
}

}  // namespace samebits::spread
