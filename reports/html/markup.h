// HTML that is built from text, in which text cannot become markup.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "reports/views/screen.h"

namespace samebits {

using HtmlAttributes = std::initializer_list<std::pair<const char*, std::string>>;

class Markup {
 public:
  Markup() = default;
  // Any string is text: it is made printable and escaped.
  Markup(const std::string& text);  // NOLINT(*-explicit-*)
  Markup(const char* text);         // NOLINT(*-explicit-*)

  Markup& operator+=(const Markup& more);
  friend Markup operator+(Markup first, const Markup& second) { return first += second; }
  friend Markup element(const char* tag, HtmlAttributes attributes, const Markup& content);

  [[nodiscard]] const std::string& html() const { return html_; }
  [[nodiscard]] bool empty() const { return html_.empty(); }

 private:
  std::string html_;
};

Markup element(const char* tag, HtmlAttributes attributes, const Markup& content);

// The pieces that page.css styles.

const char* class_of(Tone tone);
// Nothing without content.
Markup paragraph(const Markup& content);
Markup quiet_paragraph(const Markup& content);
Markup command_block(const std::string& command);
Markup settings_list(const std::vector<std::string>& settings);
// "And 3 more cases.", or nothing if all are shown.
Markup more_paragraph(std::size_t all, std::size_t shown, const std::string& noun);
// Shows the summary, and the content on request.
Markup unfolding(const std::string& summary, const Markup& content);
// Scrolls sideways, by keyboard too.
Markup scrolling(const std::string& label, const Markup& content);

// A line with a sign for its tone, which unfolds if it has a body.
struct Entry {
  Tone tone = Tone::plain;
  std::string title;
  std::string note;
  Markup below;  // always shown
  Markup body;
  bool open = false;
};
Markup markup_of(const Entry& entry);

}  // namespace samebits
