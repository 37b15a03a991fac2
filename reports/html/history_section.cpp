#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "reports/html/history.h"
#include "reports/html/sections.h"
#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::size_t kMostNights = 45;
constexpr std::size_t kMostLevelNights = 10;  // beyond these, dates are written upright
constexpr std::size_t kMostHistoryRows = 30;
constexpr std::size_t kMostEvents = 100;
constexpr std::size_t kMostFates = 12;
constexpr std::size_t kMostCasesNamed = 100;

struct Symbol {
  const char* mark;
  const char* style;
  const char* meaning;
};
constexpr Symbol kWorse{"!", "bad", "a new fault"};
constexpr Symbol kLost{"-", "warning", "less was tested"};
constexpr Symbol kMended{"✓", "good", "a fault is gone"};
constexpr Symbol kOtherBits{"≠", "series1", "bits or verdicts changed"};
constexpr Symbol kOtherSettings{"s", "series2", "only settings changed"};
constexpr Symbol kUnchanged{"=", "series0", "no change"};
constexpr Symbol kFirstRun{"1", "series0", "first run"};
constexpr Symbol kNoRun{"·", "blank", "no run"};
constexpr std::array kSymbols{&kFirstRun, &kUnchanged, &kOtherSettings, &kOtherBits,
                              &kMended,   &kLost,      &kWorse,         &kNoRun};

const Symbol* symbol_of(const Change& change) {
  if (!change.worse.empty()) return &kWorse;
  if (!change.lost.empty()) return &kLost;
  if (!change.better.empty()) return &kMended;
  if (!change.bits.empty() || !change.other.empty()) return &kOtherBits;
  return change.settings.empty() ? &kUnchanged : &kOtherSettings;
}

Markup symbol_cell(const Symbol& symbol) {
  return element("span",
                 {{"class", fmt::format("cell {}", symbol.style)}, {"title", symbol.meaning}},
                 symbol.mark);
}

std::string cases_in(const CasesByFate& fates) {
  std::set<std::string_view> ids;
  for (const auto& [fate, own] : fates) ids.insert(own.begin(), own.end());
  return counted(ids.size(), "case");
}

// "a new fault in 3 cases and other bits in 200 cases"
std::string summary_of(const Change& change) {
  std::vector<std::string> parts;
  for (const auto& [fates, words] : {std::pair(&change.worse, "a new fault in "),
                                     {&change.lost, "lost results in "},
                                     {&change.better, "a mended fault in "},
                                     {&change.bits, "other bits in "},
                                     {&change.other, "other changes in "}}) {
    if (!fates->empty()) parts.push_back(words + cases_in(*fates));
  }
  return parts.empty() ? "other settings, and the same results" : listed(parts);
}

Markup fates_of(const CasesByFate& fates, std::string (*wording)(const std::string&)) {
  Markup all;
  for (const auto& [fate, ids] : fates | std::views::take(kMostFates)) {
    all += unfolding(wording(fate) + ": " + counted(ids.size(), "case"),
                     element("code", {}, listed({ids.begin(), ids.end()}, kMostCasesNamed)));
  }
  return all + more_paragraph(fates.size(), kMostFates, "kind");
}

Markup event_of(const std::string& night, const Change& change,
                const std::vector<std::string>& machines) {
  const auto as_it_is = [](const std::string& fate) { return fate; };
  const auto as_cause = [](const std::string& cause) {
    return cause.empty() ? "other bits, with no measured cause" : "other bits (" + cause + ")";
  };
  const std::vector<SettingChange> settings(change.settings.begin(), change.settings.end());
  Markup body = change.settings.empty() ? quiet_paragraph("No recorded setting changed.")
                                        : settings_list(setting_texts(settings));
  body += element("div", {},
                  fates_of(change.worse, as_it_is) + fates_of(change.lost, as_it_is) +
                      fates_of(change.better, as_it_is) + fates_of(change.bits, as_cause) +
                      fates_of(change.other, as_it_is));
  if (machines.size() > 2) body += quiet_paragraph("On " + listed(machines, kMostMachinesNamed));
  const Symbol* symbol = symbol_of(change);
  const std::map<const Symbol*, Tone> tones{
      {&kWorse, Tone::bad}, {&kLost, Tone::warning}, {&kMended, Tone::good}};
  return markup_of({.tone = tones.contains(symbol) ? tones.at(symbol) : Tone::plain,
                    .title = time_text(night) + ": " + summary_of(change),
                    .note = "on " + listed(machines, 2) +
                            (settings.empty() ? "" : "; " + changes_text(settings, 1)),
                    .body = body,
                    .open = symbol == &kWorse});
}

// The latest first.
Markup events_of(const History& history) {
  Markup events;
  std::size_t count = 0;
  for (std::size_t night = history.nights.size(); night-- > 0;) {
    std::map<std::pair<bool, std::size_t>, std::vector<std::string>> machines;  // faults first
    for (const HistoryRow& row : history.rows) {
      const std::optional<std::size_t> change = row.steps[night].change;
      if (!change || symbol_of(history.changes[*change]) == &kUnchanged) continue;
      auto& names = machines[{history.changes[*change].worse.empty(), *change}];
      names.insert(names.end(), row.machines.begin(), row.machines.end());
    }
    for (auto& [key, names] : machines) {
      if (++count > kMostEvents) continue;
      std::ranges::sort(names);
      events += event_of(history.nights[night], history.changes[key.second], names);
    }
  }
  if (count == 0) return paragraph("Nothing changed from one night to the next.");
  return element("div", {}, events) + more_paragraph(count, kMostEvents, "change");
}

Markup night_heading(const std::string& time, bool level) {
  const std::size_t end = level ? std::min(time.find(' '), time.size()) : time.size();
  const Markup rest = end < time.size() ? element("span", {}, time.substr(end)) : Markup();
  return element("th", {{"scope", "col"}, {"class", level ? "level" : "upright"}},
                 element("span", {}, time.substr(0, end)) + rest);
}

Markup grid_of_nights(const History& history) {
  const std::size_t skipped = history.nights.size() - std::min(history.nights.size(), kMostNights);
  Markup headings = element("th", {{"scope", "col"}, {"class", "name"}}, "Machines");
  for (const std::string& night : history.nights | std::views::drop(skipped)) {
    headings += night_heading(time_text(night), history.nights.size() <= kMostLevelNights);
  }
  Markup rows;
  for (const HistoryRow& row : history.rows | std::views::take(kMostHistoryRows)) {
    Markup cells = element("th", {{"scope", "row"}, {"class", "name"}},
                           Markup(listed(row.machines, 2) + " ") +
                               element("span", {{"class", "quiet"}}, "· " + row.label));
    for (const HistoryRow::Step& step : row.steps | std::views::drop(skipped)) {
      const Symbol* symbol = step.ran ? &kFirstRun : &kNoRun;
      if (step.change) symbol = symbol_of(history.changes[*step.change]);
      cells += element("td", {{"class", "bits"}}, symbol_cell(*symbol));
    }
    rows += element("tr", {}, cells);
  }
  Markup legend;
  for (const Symbol* symbol : kSymbols) {
    legend += element("li", {}, symbol_cell(*symbol) + symbol->meaning);
  }
  const Markup table =
      element("thead", {}, element("tr", {}, headings)) + element("tbody", {}, rows);
  return scrolling("Nights", element("table", {{"class", "matrix nights"}}, table)) +
         more_paragraph(history.rows.size(), kMostHistoryRows, "row") +
         more_paragraph(history.nights.size(), kMostNights, "night") +
         element("ul", {{"class", "legend"}}, legend);
}

}  // namespace

std::string time_text(const std::string& started) {
  constexpr std::string_view kForm = "2026-01-31T23:59:59Z";
  const std::size_t day = kForm.find('T');
  if (started.size() != kForm.size() || started[day] != 'T') return clipped(started, kForm.size());
  return started.substr(0, kForm.rfind(':')).replace(day, 1, " ");
}

PageSection history_section(const History& history) {
  PageSection section{.id = "history", .link = "History", .heading = "When each change came"};
  if (history.rows.empty()) {
    section.lead = "No machine has runs of two nights here. Add earlier reports with --history.";
    return section;
  }
  section.lead = fmt::format(
      "{}. Each run is held against that machine's run before it, or "
      "against one with its label. Times are in UTC.",
      counted(history.nights.size(), "night"));
  section.body = grid_of_nights(history) + events_of(history);
  return section;
}

}  // namespace samebits
