// Making text from a report safe to store and to show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

// Bytes that are not UTF-8 are spelled out as \xNN.
std::string valid_utf8(std::string_view text);
// So are control characters and those that reorder a line. Applying it twice changes nothing.
std::string printable(std::string_view text);
// The same, but its line breaks stay.
std::string printable_lines(std::string_view text);

// In characters of valid UTF-8.
std::size_t width_of(std::string_view text);
std::string_view first_characters(std::string_view text, std::size_t count);
// Printable, and cut to the width with "..." if it is wider.
std::string clipped(std::string_view text, std::size_t width);

// A line that a shell reads back as these words, with no control character in it.
std::string command_line(const std::string& program, const std::vector<std::string>& arguments);

// "12,345"
std::string with_commas(std::size_t count);
// "1 case", "12,345 cases"
std::string counted(std::size_t count, std::string_view noun);
// "a, b and 3 more"
std::string listed(const std::vector<std::string>& items, std::size_t most = std::string::npos);

}  // namespace samebits
