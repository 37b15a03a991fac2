#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

Section backends_section(const Results& results, const ViewOptions& options) {
  const auto render = [&results, &options](std::size_t shown) {
    std::vector<BackendRow> backends = results.backends;
    if (shown < backends.size()) {
      std::ranges::stable_sort(backends, std::greater(), [](const BackendRow& row) {
        return row.ruling.harmless() ? 0 : row.ruling.gravity();
      });
      BackendRow rest{.name = counted(backends.size() - shown, shown > 0 ? "other" : "backend")};
      for (std::size_t i = shown; i < backends.size(); ++i) rest.tally.add(backends[i].tally);
      backends.resize(shown);
      backends.push_back(rest);
    }
    const std::vector<std::string> headings = headings_in(results.tally);
    std::vector<Row> rows{{"backend"}};
    rows.front().insert(rows.front().end(), headings.begin(), headings.end());
    for (const BackendRow& backend : backends) {
      append_counts(rows.emplace_back(Row{backend.name}), backend.tally, headings);
    }
    return headings.empty() ? Lines()
                            : table(rows, "l" + std::string(headings.size(), 'r'), options);
  };
  return {.render = render, .items = results.backends.size(), .weight = 16};
}

std::size_t split_cases(const Comparison& comparison) {
  return static_cast<std::size_t>(std::ranges::count_if(
      comparison.cases, [](const Split& split) { return split.groups.size() > 1; }));
}

std::string variety_text(const Report& report) {
  const Comparison all = compare(report, {});
  if (all.cases.empty()) return "";
  std::string text = fmt::format("Bits differ between backends in {} of {}",
                                 with_commas(split_cases(all)), counted(all.cases.size(), "case"));
  const Comparison torch = compare(report, {.library = std::string(kPyTorch)});
  if (torch.cases.empty()) return text + ".";
  const std::string factors = factors_text(agreement_of(torch, "").goes_with);
  return fmt::format("{}; within PyTorch in {}{}.", text, with_commas(split_cases(torch)),
                     factors.empty() ? "" : ", going with " + factors);
}

std::string repeats_text(const std::vector<Lineup>& lineups, const ViewOptions& options) {
  std::vector<std::string> changed;
  for (const Lineup& lineup : lineups) {
    const auto unsteady = std::ranges::find_if(
        lineup.members, [](const Member& member) { return !member.outcome->repeatable; });
    if (unsteady == lineup.members.end()) continue;
    changed.push_back(unsteady->record->id + " on " + unsteady->backend->name);
  }
  if (changed.empty()) return lineups.empty() ? "" : "No case changed between repeats.";
  return fmt::format("{} changed between repeats: {}.", counted(changed.size(), "case"),
                     listed(changed, options.verbose ? changed.size() : 1));
}

// Of the longest float32 run, as most people train in that, on the backend that strays furthest.
std::string growth_text(const std::vector<Lineup>& lineups) {
  const auto rank = [](const Member& member) {
    const std::vector<GrowthPoint>& growth = member.outcome->growth;
    return std::tuple(member.record->id.find("/float32") != std::string::npos, growth.size(),
                      growth.back().from_float64);
  };
  const Member* chosen = nullptr;
  for (const Lineup& lineup : lineups) {
    for (const Member& member : lineup.members) {
      if (member.outcome->growth.empty()) continue;
      if (chosen == nullptr || rank(member) > rank(*chosen)) chosen = &member;
    }
  }
  if (chosen == nullptr) return "";
  const GrowthPoint& first = chosen->outcome->growth.front();
  const GrowthPoint& last = chosen->outcome->growth.back();
  return fmt::format(
      "Training strays from float64 by {:.2g} after step {} and {:.2g} after step {} ({}).",
      first.from_float64, first.step, last.from_float64, last.step, chosen->record->id);
}

Section notes_section(const Report& report, const ViewOptions& options) {
  const std::vector<Lineup> lineups = lineups_of(report);
  Lines lines;
  for (const std::string& note :
       {variety_text(report), repeats_text(lineups, options), growth_text(lineups)}) {
    append(lines, wrapped(note, {.hanging = 2}, options));
  }
  return fixed(lines);
}

}  // namespace

std::string run_text(const Report& report, const KnownFindings& known, const ViewOptions& options) {
  std::vector<Finding> findings = findings_of(report, known);
  const Results results = results_of(report, findings);
  const Line answer = run_answer(report, results, findings);
  const std::vector<Finding> tolerated = take_tolerated(findings);
  return screen_of(
      {gpu_section(report, options), answer_section(answer, options),
       machines_section(report, options), backends_section(results, options),
       notes_section(report, options), causes_section(torch_causes(report), report, options),
       findings_section(findings, report, options), tolerated_section(tolerated, report, options),
       skips_section(report, options)},
      options);
}

}  // namespace samebits
