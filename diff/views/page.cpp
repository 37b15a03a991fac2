#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "diff/views/words.h"
#include "reports/html/shell.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

constexpr const char* kDriftScript =
#include "embedded/drift_script.inc"
    ;

constexpr std::size_t kNamesOnPage = 20;
constexpr std::size_t kMostPlottedPairs = 64;

Markup differences_markup(const Outcome& outcome, const ViewOptions& options) {
  Markup entries;
  for (const Difference& difference : outcome.differences) {
    Entry entry{
        .tone = tone_of(difference),
        .title = verdict_text(difference),
        .note = when_text(difference),
        .body = paragraph(where_text(difference, kNamesOnPage)) + paragraph(difference.detail),
        .open = true};
    if (!difference.remedy.empty()) entry.body += paragraph("Fix: " + difference.remedy);
    for (const std::string& command : difference.commands) {
      entry.body += command_block(command_text(command, options));
    }
    entries += markup_of(entry);
  }
  return entries;
}

Markup paragraphs(const std::vector<std::string>& texts) {
  Markup all;
  for (const std::string& text : texts) all += paragraph(text);
  return all;
}

// JSON has no infinities or NaNs, so the script reads text as such, and null as not recorded.
nlohmann::json plotted(std::optional<double> value) {
  if (!value) return nullptr;
  return std::isfinite(*value) ? nlohmann::json(*value) : nlohmann::json(fmt::format("{}", *value));
}

// The pairs that parted come first.
nlohmann::json drift_data(const Outcome& outcome) {
  nlohmann::json pairs = nlohmann::json::array();
  for (const bool parted : {true, false}) {
    for (const Compared& compared : outcome.compared) {
      if (compared.drift.empty() || compared.parting.has_value() != parted) continue;
      if (pairs.size() == kMostPlottedPairs) return pairs;
      nlohmann::json points = nlohmann::json::array();
      for (const DriftPoint& point : compared.drift) {
        points.push_back({point.step, plotted(point.distance), plotted(point.losses[0]),
                          plotted(point.losses[1]), plotted(point.rates[0]),
                          plotted(point.rates[1])});
      }
      pairs.push_back({{"process", printable(compared.process)}, {"points", std::move(points)}});
    }
  }
  return pairs;
}

}  // namespace

std::string diff_page(const Outcome& outcome, const Traces& traces, const ViewOptions& options) {
  const nlohmann::json pairs = drift_data(outcome);
  Page page{
      .answer = answer_of(outcome),
      .subtitle = fmt::format("A is {}. B is {}.", trace_text(*traces[0]), trace_text(*traces[1])),
      .script = kDriftScript,
      .data = nlohmann::json{{"pairs", pairs}}.dump()};
  for (const std::string& text : simulation_texts(traces)) page.subtitle += " " + text;
  if (!outcome.differences.empty()) {
    page.sections.push_back({"differences", "Differences", "Where the runs part",
                             "Each is a root: no earlier difference explains it.",
                             differences_markup(outcome, options)});
  }
  if (const auto commands = portable_commands(outcome, traces, options); !commands.empty()) {
    Markup blocks;
    for (const std::string& command : commands) blocks += command_block(command);
    page.sections.push_back({"portable", "Same bits", "Ending it", kPortableOffer, blocks});
  }
  page.sections.push_back(
      {"drift", "Drift", "Drift by step",
       "The distance between the runs' parameters is relative to their norm, and estimated from "
       "summaries, in which infinities and NaNs count as zero. Steps are counted as in A.",
       pairs.empty() ? quiet_paragraph("The runs share no step with parameters.") : Markup()});
  page.sections.push_back(
      {"compared", "Compared", "What was compared", "", paragraphs(coverage_texts(outcome))});
  if (!outcome.unread.empty()) {
    page.sections.push_back(
        {"unread", "Not seen", "Not seen or read", "", paragraphs(outcome.unread)});
  }
  if (!outcome.asides.empty()) {
    Markup asides;
    for (const Aside& aside : outcome.asides) asides += paragraph(aside_text(aside));
    page.sections.push_back(
        {"apart", "Apart", "Listed apart", "These do not decide the verdict.", asides});
  }
  return html_of(page);
}

}  // namespace samebits::diff
