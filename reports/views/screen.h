// Laying out text for a terminal. Everything passes through printable() on its way out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/views/views.h"

namespace samebits {

inline constexpr std::size_t kScreenWidth = 100;
// Of 40, leaving room for the command's own last line and the prompt.
inline constexpr std::size_t kScreenHeight = 38;

enum class Tone : std::uint8_t { plain, heading, good, warning, bad };

struct Line {
  std::string text;
  Tone tone = Tone::plain;
};
using Lines = std::vector<Line>;

void append(Lines& lines, const Lines& more);

struct Paragraph {
  std::size_t indent = 0;
  std::size_t hanging = 0;     // further indent after the first line
  std::size_t most_lines = 2;  // unless verbose
  Tone tone = Tone::plain;
};
Lines wrapped(std::string_view text, const Paragraph& paragraph, const ViewOptions& options);

// The first row is the heading. `alignment` has an 'l' or 'r' for each column. The last column
// wraps where the screen ends.
using Row = std::vector<std::string>;
Lines table(std::vector<Row> rows, std::string_view alignment, const ViewOptions& options);

// A block of lines that can shrink by showing fewer of its items.
struct Section {
  std::function<Lines(std::size_t shown)> render;
  std::size_t items = 0;
  std::size_t least = 0;   // items to show however full the screen
  std::size_t weight = 1;  // its share of a full screen
};
Section fixed(Lines lines);

std::string text_of(const Lines& lines, const ViewOptions& options);
// The sections, a blank line apart, shrunk to one screen unless verbose.
std::string screen_of(const std::vector<Section>& sections, const ViewOptions& options);

}  // namespace samebits
