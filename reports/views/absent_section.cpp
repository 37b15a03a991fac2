#include <fmt/format.h>

#include <map>
#include <span>

#include "reports/names.h"
#include "reports/text.h"
#include "reports/views/sections.h"

namespace samebits {

Line with_absence(Line answer, const Report& report) {
  if (report.absent.empty()) return answer;
  std::map<Absence, std::size_t> counts;
  for (const Absentee& absentee : report.absent) ++counts[absentee.why];
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [why, count] : counts) {
    kinds.push_back(fmt::format("{} {}", with_commas(count), name_of(why)));
  }
  return {.text = fmt::format("Partial: {} of {} gave no report ({}). {}",
                              with_commas(report.absent.size()),
                              counted(report.absent.size() + report.runs.size(), "machine"),
                              listed(kinds), answer.text),
          .tone = answer.tone == Tone::bad ? Tone::bad : Tone::warning};
}

Section absent_section(const Report& report, const ViewOptions& options) {
  constexpr std::size_t kNameWidth = 28;
  std::map<std::pair<Absence, std::string>, std::vector<std::string>> names_by_reason;
  for (const Absentee& absentee : report.absent) {
    const std::string name = options.verbose ? absentee.name : clipped(absentee.name, kNameWidth);
    const bool labelled = options.verbose && !absentee.label.empty();
    names_by_reason[{absentee.why, absentee.detail}].push_back(
        labelled ? fmt::format("{} ({})", name, absentee.label) : name);
  }
  std::vector<std::pair<std::string, std::size_t>> reasons;  // with how many machines share each
  for (const auto& [reason, names] : names_by_reason) {
    const auto& [why, detail] = reason;
    reasons.emplace_back(
        fmt::format("{}: {}{}", name_of(why), listed(names, options.verbose ? names.size() : 4),
                    detail.empty() ? "" : ": " + detail),
        names.size());
  }
  const auto render = [reasons, &report, &options](std::size_t shown) {
    Lines lines;
    std::size_t hidden = report.absent.size();
    for (const auto& [text, machines] : std::span(reasons).first(shown)) {
      append(lines, wrapped(text, {.hanging = 2, .tone = Tone::warning}, options));
      hidden -= machines;
    }
    if (hidden > 0) lines.push_back(more_line(hidden, "absent machine"));
    return lines;
  };
  return {.render = render, .items = reasons.size(), .least = 1, .weight = 20};
}

}  // namespace samebits
