#include "reports/html/markup.h"

#include "reports/text.h"
#include "reports/views/escapes.h"

namespace samebits {

Markup::Markup(const std::string& text) : html_(xml_text(text)) {}

Markup::Markup(const char* text) : Markup(std::string(text)) {}

Markup& Markup::operator+=(const Markup& more) {
  html_ += more.html_;
  return *this;
}

Markup element(const char* tag, HtmlAttributes attributes, const Markup& content) {
  Markup made;
  std::string& html = made.html_;
  html.append("<").append(tag);
  for (const auto& [name, value] : attributes) {
    html.append(" ").append(name).append("=\"").append(Markup(value).html_).append("\"");
  }
  html.append(">").append(content.html_).append("</").append(tag).append(">");
  return made;
}

const char* class_of(Tone tone) {
  if (tone == Tone::good) return "good";
  if (tone == Tone::warning) return "warning";
  return tone == Tone::bad ? "bad" : "plain";
}

Markup paragraph(const Markup& content) {
  return content.empty() ? content : element("p", {}, content);
}

Markup quiet_paragraph(const Markup& content) {
  return content.empty() ? content : element("p", {{"class", "quiet"}}, content);
}

Markup command_block(const std::string& command) {
  return element("code", {{"class", "command"}}, command);
}

Markup settings_list(const std::vector<std::string>& settings) {
  Markup items;
  for (const std::string& setting : settings) items += element("li", {}, setting);
  return items.empty() ? items : element("ul", {{"class", "settings"}}, items);
}

Markup more_paragraph(std::size_t all, std::size_t shown, const std::string& noun) {
  return all > shown ? quiet_paragraph("And " + counted(all - shown, "more " + noun) + ".") : "";
}

Markup unfolding(const std::string& summary, const Markup& content) {
  return element("details", {},
                 element("summary", {}, summary) + element("div", {{"class", "body"}}, content));
}

Markup scrolling(const std::string& label, const Markup& content) {
  return element(
      "div", {{"class", "scroll"}, {"tabindex", "0"}, {"role", "region"}, {"aria-label", label}},
      content);
}

Markup markup_of(const Entry& entry) {
  const std::string sign = std::string("sign ") + class_of(entry.tone);
  const Markup line = element("span", {{"class", sign}, {"aria-hidden", "true"}}, {}) +
                      element("div", {},
                              element("strong", {}, entry.title) + " " +
                                  element("span", {{"class", "quiet"}}, entry.note) + entry.below);
  if (entry.body.empty()) return element("div", {{"class", "entry"}}, element("div", {}, line));
  const Markup both =
      element("summary", {}, line) + element("div", {{"class", "body"}}, entry.body);
  return entry.open ? element("details", {{"class", "entry"}, {"open", ""}}, both)
                    : element("details", {{"class", "entry"}}, both);
}

}  // namespace samebits
