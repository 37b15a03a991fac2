#include <fmt/format.h>

#include <span>

#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

Lines lines_of(const CauseRow& row, const Report& report, const ViewOptions& options) {
  const std::string title = fmt::format("{} ({}), {}", listed(row.operations),
                                        with_commas(row.splits), row.explanation.contrast.sentence);
  Lines lines = wrapped(title, {.indent = 2, .hanging = 4, .most_lines = 3}, options);
  const Paragraph note{.indent = 4, .hanging = 2};
  if (options.verbose || row.explanation.contrast.sentence.find(" here") != std::string::npos) {
    const std::string example = options.verbose ? fmt::format("in {}; ", row.example) : "";
    append(lines,
           wrapped(example + sides_text(row.explanation, shown_names_of(report)), note, options));
  }
  if (!row.remedy.empty()) {
    const std::string share = row.remedied == row.splits ? "" : " in " + with_commas(row.remedied);
    append(lines, wrapped(fmt::format("same bits{} with {}", share, row.remedy), note, options));
  }
  return lines;
}

}  // namespace

std::string parting_text(const Parting& parting) {
  return fmt::format("{}: {}. That is hardware, not a mistake.", listed(parting.gpus, 4),
                     parting.explanation);
}

std::string place_text(const Member& member, const std::vector<std::string>& names) {
  return member.backend->name + (names.size() > 1 ? " on " + names[member.run] : "");
}

std::string sides_text(const Explanation& explanation, const std::vector<std::string>& names) {
  return fmt::format("here is {}, there is {}", place_text(explanation.here, names),
                     place_text(explanation.there, names));
}

Section causes_section(const Causes& causes, const Report& report, const ViewOptions& options) {
  const auto render = [causes, &report, &options](std::size_t shown) {
    if (shown == 0) return Lines();
    const std::string heading =
        fmt::format("Causes, measured for {} of {}{}", with_commas(causes.explained),
                    counted(causes.splits, "split"),
                    shown < causes.rows.size() ? "; --verbose shows all." : ":");
    Lines lines = wrapped(heading, {.tone = Tone::heading}, options);
    for (const CauseRow& row : std::span(causes.rows).first(shown)) {
      append(lines, lines_of(row, report, options));
    }
    return lines;
  };
  return {.render = render, .items = causes.rows.size(), .weight = 14};
}

}  // namespace samebits
