#include "reports/html/split_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "reports/html/standing.h"
#include "reports/machines.h"
#include "reports/settings.h"
#include "reports/text.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

constexpr std::size_t kMostSides = 5;
constexpr std::size_t kMostCandidates = 24;

std::string summary_of(const Split& split) {
  std::string text = Standing{split.ruling, split.without_known}.title() + ": ";
  if (split.same_bits) return text + "the same bits everywhere";
  if (split.groups.size() < 2)
    return text + "not every backend gave a result, or the same one twice";
  text += with_commas(split.groups.size()) + " groups of equal bits";
  return split.rounding_within ? text + ", with rounding too where the problem was the same" : text;
}

std::string evidence_text(const Explanation& explanation) {
  return explanation.replayed ? "replay: a model gave the bits of every group"
                              : "bound: probes measured the difference, but no model gave every "
                                "group's bits";
}

void add_cause(const Split& split, const std::vector<std::string>& names, SplitNotes& notes) {
  const std::string& cause = split.without_known.cause;
  if (const auto& explanation = split.explanation) {
    notes.cause = explanation->contrast.sentence + "; " + sides_text(*explanation, names);
    if (explanation->causes.size() > 1) {
      notes.cause +=
          ". Among all groups: " + listed({explanation->causes.begin(), explanation->causes.end()});
    }
    notes.evidence = evidence_text(*explanation);
  } else if (split.parting) {
    notes.cause = parting_text(*split.parting);
    notes.evidence = "replay: a model of the random layout gave each GPU's draws";
  } else if (cause == kRngLayout) {
    notes.cause = "rng-layout: different valid generators or hardware, not a mistake";
    notes.evidence = "the hashes of the random draws differ";
  } else if (split.without_known.verdict == Verdict::state) {
    notes.cause = "data: the inputs were not the same everywhere";
    notes.evidence = "the hashes of the inputs differ";
  } else {
    notes.cause = !cause.empty() ? cause : "None was measured.";
    notes.evidence = split.ruling.verdict == Verdict::rounding
                         ? "bound: each result is within its allowance"
                         : "each result's own, below";
  }
}

// A fleet's group is large, and most of it is alike.
std::vector<Member> candidates_in(const Group& group) {
  std::vector<Member> candidates;
  std::set<std::pair<std::string_view, const Outcome*>> seen;
  for (const Member& member : group.members) {
    if (seen.emplace(member.backend->name, member.outcome).second) candidates.push_back(member);
    if (candidates.size() == kMostCandidates) break;
  }
  return candidates;
}

std::vector<SettingChange> changes_across(const Report& report, const Sides& sides) {
  return settings_between(report.runs[sides.here.run], *sides.here.backend,
                          report.runs[sides.there.run], *sides.there.backend);
}

}  // namespace

SplitNotes notes_on(const Split& split, const std::vector<std::string>& names) {
  SplitNotes notes{.summary = summary_of(split)};
  if (split.groups.size() < 2) return notes;
  add_cause(split, names, notes);
  notes.remedy = split.remedy.empty()
                     ? "None was measured: no setting in these runs was seen to make them agree."
                     : "PyTorch gives the same bits with " + split.remedy;
  return notes;
}

std::size_t SideFinder::distance(const Sides& sides) {
  const auto [known, is_new] = distances_.try_emplace({sides.here.backend, sides.there.backend});
  if (is_new) known->second = changes_across(*report_, sides).size();
  return known->second;
}

std::vector<Sides> SideFinder::sides_of(const Split& split) {
  std::vector<Sides> all;
  if (split.groups.size() < 2) return all;
  if (split.explanation) all.push_back({split.explanation->here, split.explanation->there});
  std::vector<Member> earlier;
  for (const Group& group : split.groups | std::views::take(kMostSides + 1)) {
    const std::vector<Member> own = candidates_in(group);
    const bool explained =
        split.explanation && split.explanation->there.outcome->output_hash == group.output_hash;
    std::optional<Sides> nearest;
    for (const Member& here : earlier) {
      for (const Member& there : own) {
        if (!nearest || distance({here, there}) < distance(*nearest)) nearest = {here, there};
      }
    }
    if (nearest && !explained) all.push_back(*nearest);
    earlier.insert(earlier.end(), own.begin(), own.end());
  }
  return all;
}

std::vector<std::string> settings_parting(const Report& report, const Sides& sides) {
  const std::string here = library_of(*sides.here.backend);
  const std::string there = library_of(*sides.there.backend);
  // Two libraries have hardly a setting in common.
  if (here != there) return {change_text({.name = "kernels", .from = here, .to = there})};
  std::vector<std::string> texts = setting_texts(changes_across(report, sides));
  if (texts.empty()) texts.emplace_back("no recorded setting differs");
  return texts;
}

}  // namespace samebits
