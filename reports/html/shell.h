// What every page has: the answer first, then sections, in one file that asks for nothing else.
#pragma once

#include <string>
#include <vector>

#include "reports/html/markup.h"

namespace samebits {

struct PageSection {
  std::string id;    // by which links and the script find it
  std::string link;  // its word in the page's menu
  std::string heading;
  std::string lead;
  Markup body;
};

struct Page {
  Line answer;
  std::string subtitle;
  std::vector<PageSection> sections;
  // These follow page.css and charts.css, and dom.js and charts.js. They hold no user's text.
  std::string style;
  std::string script;
  std::string data = "{}";  // JSON, which the script sees as `data`
};

std::string html_of(const Page& page);

}  // namespace samebits
