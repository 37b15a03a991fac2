#include <fmt/format.h>

#include "diff/views/words.h"
#include "reports/text.h"
#include "reports/views/sections.h"

namespace samebits::diff {
namespace {

constexpr std::size_t kNamesOnScreen = 3;

Lines lines_of(const Difference& difference, std::size_t number, const ViewOptions& options) {
  const std::string when = when_text(difference);
  Lines lines = wrapped(
      fmt::format("{}. {}{}{}", number, verdict_text(difference), when.empty() ? "" : ": ", when),
      {.hanging = 3, .tone = tone_of(difference)}, options);
  const auto add = [&](const std::string& text, std::size_t most_lines) {
    if (!text.empty())
      append(lines, wrapped(text, {.indent = 3, .most_lines = most_lines}, options));
  };
  add(where_text(difference, options.verbose ? std::string::npos : kNamesOnScreen), 2);
  add(difference.detail, 5);
  if (!difference.remedy.empty()) add("Fix: " + difference.remedy, 5);
  for (const std::string& command : difference.commands) {
    lines.push_back({"     " + command_text(command, options)});  // whole, to be pasted
  }
  return lines;
}

// The gravest is shown however few are.
Section differences_section(const Outcome& outcome, const ViewOptions& options) {
  const auto render = [&](std::size_t shown) {
    Lines lines;
    std::size_t left = outcome.differences.size();
    for (std::size_t i = 0; i < outcome.differences.size(); ++i) {
      if (i >= shown && &outcome.differences[i] != outcome.gravest()) continue;
      append(lines, lines_of(outcome.differences[i], i + 1, options));
      --left;
    }
    if (left > 0) lines.push_back(more_line(left, "difference"));
    return lines;
  };
  const std::size_t count = outcome.differences.size();
  return {.render = render, .items = count, .least = std::min<std::size_t>(count, 1), .weight = 20};
}

Section notes_section(const std::string& heading, std::vector<std::string> notes,
                      const ViewOptions& options) {
  const std::size_t count = notes.size();
  const auto render = [heading, notes = std::move(notes), &options](std::size_t shown) {
    Lines lines;
    if (!heading.empty() && !notes.empty()) lines.push_back({heading, Tone::heading});
    for (std::size_t i = 0; i < shown; ++i) {
      const std::size_t indent = heading.empty() ? 0 : 2;
      append(lines, wrapped(notes[i], {.indent = indent, .hanging = 2, .most_lines = 3}, options));
    }
    if (shown < notes.size()) lines.push_back(more_line(notes.size() - shown, "note"));
    return lines;
  };
  return {.render = render, .items = count, .least = std::min<std::size_t>(count, 1), .weight = 3};
}

}  // namespace

std::string diff_text(const Outcome& outcome, const Traces& traces, const ViewOptions& options) {
  const Line answer = answer_of(outcome);
  Lines head = wrapped(answer.text, {.tone = answer.tone}, options);
  for (const std::size_t side : {0, 1}) {
    append(head, wrapped(fmt::format("{}  {}", kSideNames[side], trace_text(*traces[side])),
                         {.hanging = 3}, options));
  }
  for (const std::string& text : simulation_texts(traces)) append(head, wrapped(text, {}, options));
  std::vector<std::string> asides;
  asides.reserve(outcome.asides.size());
  for (const Aside& aside : outcome.asides) asides.push_back(aside_text(aside));
  Lines offer;
  for (const std::string& command : portable_commands(outcome, traces, options)) {
    if (offer.empty()) offer = wrapped(kPortableOffer, {}, options);
    offer.push_back({"  " + command});  // whole, to be pasted
  }
  return screen_of({fixed(head), differences_section(outcome, options), fixed(offer),
                    notes_section("", coverage_texts(outcome), options),
                    notes_section("Not seen or read", outcome.unread, options),
                    notes_section("Listed apart", asides, options)},
                   options);
}

}  // namespace samebits::diff
