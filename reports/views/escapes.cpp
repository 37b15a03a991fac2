#include "reports/views/escapes.h"

#include <fmt/format.h>

#include "reports/text.h"

namespace samebits {
namespace {

std::string_view entity_for(char letter) {
  if (letter == '&') return "&amp;";
  if (letter == '<') return "&lt;";
  return letter == '>' ? "&gt;" : "";
}

bool is_alphanumeric(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

// Punctuation that means nothing where it stands is left alone, so that the file stays legible.
bool needs_backslash(std::string_view before, char letter, char next) {
  if (letter == '_')
    return before.empty() || !is_alphanumeric(before.back()) || !is_alphanumeric(next);
  if (letter == ':') return next == '/';
  if (letter == '.') return before.ends_with('w') || before.ends_with('W');  // as in "www."
  return std::string_view("\\`*[]~$").find(letter) != std::string_view::npos;
}

}  // namespace

std::string xml_text(std::string_view text) {
  const std::string safe = printable(text);
  std::string xml;
  for (std::size_t at = 0; at < safe.size(); ++at) {
    const std::string_view three = std::string_view(safe).substr(at, 3);
    if (three == "\xef\xbf\xbe" || three == "\xef\xbf\xbf") {  // XML has no U+FFFE or U+FFFF
      xml += fmt::format(R"(\xef\xbf\x{:02x})", static_cast<unsigned char>(three.back()));
      at += 2;
    } else if (safe[at] == '"') {
      xml += "&quot;";
    } else {
      xml += entity_for(safe[at]).empty() ? three.substr(0, 1) : entity_for(safe[at]);
    }
  }
  return xml;
}

std::string markdown_text(std::string_view text) {
  const std::string safe = printable(text);
  std::string markdown;
  for (std::size_t at = 0; at < safe.size(); ++at) {
    const char letter = safe[at];
    if (!entity_for(letter).empty()) {
      markdown += entity_for(letter);
    } else if (letter == '|') {
      markdown += "&#124;";
    } else {
      if (needs_backslash(std::string_view(safe).substr(0, at), letter, safe[at + 1])) {
        markdown += '\\';
      }
      markdown += letter;
      // GitHub finds mentions and issue numbers after escapes are undone. A word joiner parts them.
      if (letter == '@' || letter == '#') markdown += "&#8288;";
    }
  }
  return markdown;
}

}  // namespace samebits
