#include <fmt/format.h>

#include <algorithm>

#include "reports/html/sections.h"
#include "reports/html/split_notes.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"

namespace samebits {
namespace {

constexpr std::ptrdiff_t kSettingsInView = 2;

Markup settings_of(const Explanation& explanation, const Report& report,
                   const std::vector<std::string>& names) {
  const Sides sides{explanation.here, explanation.there};
  const std::vector<std::string> all = settings_parting(report, sides);
  const auto rest = all.begin() + std::min(std::ssize(all), kSettingsInView);
  Markup shown = quiet_paragraph("here: " + place_text(sides.here, names)) +
                 quiet_paragraph("there: " + place_text(sides.there, names)) +
                 settings_list({all.begin(), rest});
  if (rest == all.end()) return shown;
  return shown +
         unfolding(fmt::format("{} more", all.end() - rest), settings_list({rest, all.end()}));
}

Markup cause_row(const CauseRow& row, const std::string& library, const Report& report,
                 const std::vector<std::string>& names) {
  const std::string evidence =
      row.replayed == 0 ? "Evidence: bound; measured by probes"
                        : fmt::format("Evidence: replay, in {} of {}", with_commas(row.replayed),
                                      with_commas(row.splits));
  Markup remedy = quiet_paragraph("None was measured.");
  if (!row.remedy.empty()) {
    remedy = element("code", {}, row.remedy) +
             quiet_paragraph(fmt::format("Same bits in {} of {}", with_commas(row.remedied),
                                         with_commas(row.splits)));
  }
  const auto cell = [](const char* heading, const Markup& content) {
    return element("td", {{"data-heading", heading}}, content);
  };
  return element(
      "tr", {},
      element("td", {},
              element("strong", {}, listed(row.operations)) +
                  quiet_paragraph(Markup(counted(row.splits, "split") + ", ") +
                                  case_link(row.example, library, "example"))) +
          cell("Cause", Markup(row.explanation.contrast.sentence) + quiet_paragraph(evidence)) +
          cell("Settings that differ", settings_of(row.explanation, report, names)) +
          cell("Remedy", remedy));
}

Markup causes_table(const Agreement& agreement, const Report& report,
                    const std::vector<std::string>& names) {
  if (agreement.causes.rows.empty()) return {};
  Markup headings;
  for (const char* heading : {"Operation", "Cause", "Settings that differ", "Remedy"}) {
    headings += element("th", {{"scope", "col"}}, heading);
  }
  Markup rows;
  for (const CauseRow& row : agreement.causes.rows) {
    rows += cause_row(row, agreement.library, report, names);
  }
  return element("table", {{"class", "list stacks causes"}},
                 element("thead", {}, element("tr", {}, headings)) + element("tbody", {}, rows));
}

}  // namespace

PageSection causes_page_section(const Merged& merged, const Report& report) {
  const std::vector<std::string> names = shown_names_of(report);
  PageSection section{.id = "causes", .link = "Causes", .heading = "Why bits differ"};
  for (const Agreement& agreement : merged.libraries) {
    std::string text = agreement.cases == 0 ? "No case ran on two machines or backends alike."
                                            : agreement_text(agreement) + ".";
    if (agreement.causes.splits > 0) {
      text += fmt::format(" A cause was measured for {} of {}.",
                          with_commas(agreement.causes.explained),
                          counted(agreement.causes.splits, "split"));
    }
    section.body +=
        element("p", {{"class", "lead"}}, text) + causes_table(agreement, report, names);
  }
  return section;
}

}  // namespace samebits
