// Text that must stay text in XML or Markdown. Control characters come out as \xNN.
#pragma once

#include <string>
#include <string_view>

namespace samebits {

// For an element or a quoted attribute, in HTML too.
std::string xml_text(std::string_view text);
// For a table cell, or a line that starts with other words. It can make no link, mention or tag.
std::string markdown_text(std::string_view text);

}  // namespace samebits
