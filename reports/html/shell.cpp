#include "reports/html/shell.h"

#include <fmt/format.h>

namespace samebits {
namespace {

constexpr const char* kSharedStyle =
#include "embedded/shared_style.inc"
    ;

constexpr const char* kSharedScript =
#include "embedded/shared_script.inc"
    ;

// The browser itself then refuses any request, and any markup that a script makes from a string.
constexpr const char* kContentPolicy =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

// The empty icon keeps a browser from asking a web server for one.
constexpr const char* kDocument = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{shared_style}{style}</style>
</head>
<body>
{header}
<nav aria-label="Sections">{links}</nav>
<main>
{sections}</main>
<svg id="blank-drawing" hidden></svg>
<script type="application/json" id="data">{data}</script>
<script type="module">
{shared_script}{script}</script>
</body>
</html>
)";

// Only "<" can end a script element, or keep it from ending. In JSON it stands only in strings.
std::string inert_json(const std::string& json) {
  std::string inert;
  inert.reserve(json.size());
  for (const char c : json) {
    if (c == '<') {
      inert += "\\u003c";
    } else {
      inert += c;
    }
  }
  return inert;
}

}  // namespace

std::string html_of(const Page& page) {
  Markup links;
  std::string sections;
  for (const PageSection& section : page.sections) {
    links += element("a", {{"href", "#" + section.id}}, section.link);
    Markup content = element("h2", {}, section.heading);
    if (!section.lead.empty()) content += element("p", {{"class", "lead"}}, section.lead);
    sections += element("section", {{"id", section.id}}, content + section.body).html() + "\n";
  }
  const Markup header = element("header", {{"class", class_of(page.answer.tone)}},
                                element("h1", {}, page.answer.text) + paragraph(page.subtitle));
  return fmt::format(fmt::runtime(kDocument), fmt::arg("policy", kContentPolicy),
                     fmt::arg("title", Markup("samebits: " + page.answer.text).html()),
                     fmt::arg("shared_style", kSharedStyle), fmt::arg("style", page.style),
                     fmt::arg("header", header.html()), fmt::arg("links", links.html()),
                     fmt::arg("sections", sections), fmt::arg("data", inert_json(page.data)),
                     fmt::arg("shared_script", kSharedScript), fmt::arg("script", page.script));
}

}  // namespace samebits
