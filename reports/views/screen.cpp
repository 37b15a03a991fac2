#include "reports/views/screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::size_t kWidestCell = 36;
constexpr std::size_t kNarrowestText = 20;

// Removes one line's worth from `rest`, ending at a space where there is one.
std::string_view take_line(std::string_view& rest, std::size_t width) {
  std::string_view line = first_characters(rest, width);
  if (line.size() < rest.size()) {
    const std::size_t space = rest.rfind(' ', line.size());
    if (space != std::string_view::npos && space > 0) line = rest.substr(0, space);
  }
  rest.remove_prefix(line.size());
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
  return line;
}

std::string padded(const std::string& cell, std::size_t width, char alignment) {
  const std::string gap(width - width_of(cell), ' ');
  return alignment == 'r' ? gap + cell : cell + gap;
}

// A command is never cut, so the terminal may have to wrap it.
std::size_t height_of(const Lines& lines) {
  std::size_t height = lines.empty() ? 0 : 1;  // the blank line after them
  for (const Line& line : lines) {
    height += std::max<std::size_t>(1, (width_of(line.text) + kScreenWidth - 1) / kScreenWidth);
  }
  return height;
}

struct Block {
  const Section* section;
  std::size_t shown;
  Lines lines;

  [[nodiscard]] double excess() const {
    return static_cast<double>(height_of(lines)) / static_cast<double>(section->weight);
  }
};

// Takes one item from the block that most exceeds its share. False if that is needless or cannot
// be.
bool shrink(std::vector<Block>& blocks) {
  std::size_t height = 0;
  Block* greediest = nullptr;
  for (Block& block : blocks) {
    height += height_of(block.lines);
    if (block.shown <= block.section->least) continue;
    if (greediest == nullptr || block.excess() >= greediest->excess()) greediest = &block;
  }
  if (height <= kScreenHeight + 1 || greediest == nullptr) return false;
  greediest->lines = greediest->section->render(--greediest->shown);
  return true;
}

}  // namespace

void append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

Lines wrapped(std::string_view text, const Paragraph& paragraph, const ViewOptions& options) {
  const std::string safe = printable(text);
  Lines lines;
  for (std::string_view rest = safe; !rest.empty();) {
    const std::size_t indent = paragraph.indent + (lines.empty() ? 0 : paragraph.hanging);
    const std::size_t width = kScreenWidth - std::min(indent, kScreenWidth - kNarrowestText);
    const bool last = !options.verbose && lines.size() + 1 >= paragraph.most_lines;
    const std::string line =
        last ? clipped(std::exchange(rest, {}), width) : std::string(take_line(rest, width));
    lines.push_back({.text = std::string(indent, ' ') + line, .tone = paragraph.tone});
  }
  return lines;
}

Lines table(std::vector<Row> rows, std::string_view alignment, const ViewOptions& options) {
  const std::size_t aligned = alignment.size() - (alignment.back() == 'l' ? 1 : 0);
  std::vector<std::size_t> widths(aligned);
  for (Row& row : rows) {
    for (std::size_t i = 0; i < aligned; ++i) {
      row[i] = options.verbose ? printable(row[i]) : clipped(row[i], kWidestCell);
      widths[i] = std::max(widths[i], width_of(row[i]));
    }
  }
  Lines lines;
  for (const Row& row : rows) {
    const Tone tone = lines.empty() ? Tone::heading : Tone::plain;
    std::string start;
    for (std::size_t i = 0; i < aligned; ++i)
      start += padded(row[i], widths[i], alignment[i]) + "  ";
    const std::size_t indent = width_of(start);
    const std::string_view last = aligned < row.size() ? std::string_view(row.back()) : "";
    if (indent + width_of(printable(last)) <= kScreenWidth) {
      lines.push_back({.text = start + printable(last), .tone = tone});
      continue;
    }
    if (indent + kNarrowestText > kScreenWidth || last.empty()) {
      lines.push_back({.text = start, .tone = tone});
      append(lines, wrapped(last, {.indent = 4, .tone = tone}, options));
      continue;
    }
    Lines rest = wrapped(last, {.indent = indent, .tone = tone}, options);
    rest.front().text.replace(0, indent, start);
    append(lines, rest);
  }
  for (Line& line : lines) line.text.erase(line.text.find_last_not_of(' ') + 1);
  return lines;
}

Section fixed(Lines lines) {
  return {.render = [lines = std::move(lines)](std::size_t) { return lines; }};
}

std::string text_of(const Lines& lines, const ViewOptions& options) {
  constexpr std::array<std::string_view, 5> kCodes{"", "1", "1;32", "1;33", "1;31"};
  std::string text;
  for (const Line& line : lines) {
    const std::string_view code = kCodes.at(static_cast<std::size_t>(line.tone));
    const std::string safe = printable(line.text);
    text += options.colour && !code.empty() ? fmt::format("\033[{}m{}\033[0m", code, safe) : safe;
    text += '\n';
  }
  return text;
}

std::string screen_of(const std::vector<Section>& sections, const ViewOptions& options) {
  std::vector<Block> blocks;
  for (const Section& section : sections) {
    const std::size_t shown =
        options.verbose ? section.items : std::min(section.items, kScreenHeight);
    blocks.push_back({.section = &section, .shown = shown, .lines = section.render(shown)});
  }
  while (!options.verbose && shrink(blocks)) {
  }
  std::string text;
  for (const Block& block : blocks) {
    if (!block.lines.empty()) text += (text.empty() ? "" : "\n") + text_of(block.lines, options);
  }
  return text;
}

}  // namespace samebits
