#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/audit_words.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

// Keeps the order in which each key first appears.
template <class Key>
std::vector<Fold> folded(const Fold& findings, Key key) {
  std::vector<Fold> folds;
  std::map<std::string, std::size_t> positions;
  for (const Finding* finding : findings) {
    const auto [position, is_new] = positions.emplace(key(*finding), folds.size());
    if (is_new) folds.emplace_back();
    folds[position->second].push_back(finding);
  }
  return folds;
}

Fold pointers_to(const std::vector<Finding>& findings) {
  Fold all(findings.size());
  std::ranges::transform(findings, all.begin(), [](const Finding& finding) { return &finding; });
  return all;
}

// One result can have several findings. An audit's calls count as results.
std::size_t results_in(const Fold& fold) {
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> results;
  std::size_t folded_in = 0;
  for (const Finding* finding : fold) {
    if (finding->call != nullptr) {
      folded_in += finding->call->calls;
    } else if (results.emplace(finding->machine, finding->case_id, finding->backend).second) {
      folded_in += finding->also_on.size();
    }
  }
  return results.size() + folded_in;
}

std::string kind_key(const Finding& finding) {
  return subject_of(finding) + "\n" + known_note(finding);
}

// Equal for the backends of one machine that gave one case the very same finding.
std::string instance_key(const Finding& finding) {
  const Judgement& judgement = finding.judgement;
  return fmt::format("{}\n{}\n{}\n{}", finding.machine, finding.case_id, judgement.detail,
                     judgement.worst ? element_text(*judgement.worst) : "");
}

std::string place_of(const Fold& instance, const Report& report, const ViewOptions& options) {
  const Finding& first = *instance.front();
  std::vector<std::string> backends;
  for (const Finding* finding : instance) {
    if (!finding->backend.empty()) backends.push_back(finding->backend);
  }
  std::string text = first.case_id;
  if (!text.empty() && !backends.empty()) text += " on ";
  text += listed(backends, options.verbose ? backends.size() : 2);
  if (first.call != nullptr) text = where_text(first);
  if (first.machine.empty()) return text;
  std::vector<std::string> machines{first.machine};
  if (!first.also_on.empty()) {
    const std::vector<std::string> names = shown_names_of(report);
    for (const std::size_t run : first.also_on) machines.push_back(names[run]);
  }
  std::string machine = "machine " + listed(machines, options.verbose ? machines.size() : 1);
  if (text.empty()) return machine;
  return report.runs.size() > 1 || first.run == kNoRun ? text + ", " + machine : text;
}

Lines instance_lines(const Fold& instance, const Report& report, const ViewOptions& options,
                     std::size_t indent) {
  const Finding& first = *instance.front();
  const Paragraph paragraph{.indent = indent, .hanging = 2};
  Lines lines = wrapped(place_of(instance, report, options), paragraph, options);
  if (first.call != nullptr) {
    const Paragraph operands{.indent = indent, .hanging = 2, .most_lines = 6};
    append(lines, wrapped(operands_text(*first.call), operands, options));
  }
  append(lines, wrapped(first.judgement->detail, paragraph, options));
  if (first.judgement->worst) {
    append(lines, wrapped(element_text(*first.judgement->worst), paragraph, options));
  }
  if (first.call != nullptr) {
    for (const std::string& note : further_notes(first, options.verbose ? SIZE_MAX : 1)) {
      append(lines, wrapped(note, {.indent = indent, .hanging = 2, .most_lines = 3}, options));
    }
  }
  if (const std::string command = rerun_text(first, options); !command.empty()) {
    lines.push_back({std::string(indent, ' ') + command});
  }
  return lines;
}

Lines other_cases_lines(const Fold& fold, const ViewOptions& options) {
  std::vector<std::string> cases;
  for (const Fold& own : folded(fold, [](const Finding& finding) { return finding.case_id; })) {
    if (own.front() != fold.front()) cases.push_back(own.front()->case_id);
  }
  if (cases.empty()) return {};
  return wrapped("also " + listed(cases, 2), {.indent = 2, .hanging = 2}, options);
}

Lines fold_lines(const Fold& fold, const Report& report, const ViewOptions& options,
                 const Context& context) {
  const Finding& first = *fold.front();
  const std::string note = known_note(first);
  const std::string title =
      fmt::format("{}: {}{}", subject_of(first), extent_of(fold), note.empty() ? "" : "; " + note);
  const Tone tone = first.serious() ? Tone::bad : Tone::warning;
  Lines lines = wrapped(title, {.hanging = 2, .tone = tone}, options);
  // Losses without a case, such as labels, have little in common, so one is no example of another.
  const bool is_loss =
      first.kind == FindingKind::missing || first.kind == FindingKind::unmatched_demand;
  const std::size_t examples = is_loss && where_text(first).empty() ? 3 : 1;
  std::size_t shown = 0;
  for (const Fold& instance : folded(fold, instance_key)) {
    append(lines, instance_lines(instance, report, options, 2));
    if (context) {
      append(lines, wrapped(context(*instance.front()), {.indent = 2, .hanging = 2}, options));
    }
    if (!options.verbose && ++shown == examples) break;
  }
  if (is_loss && !options.verbose) append(lines, other_cases_lines(fold, options));
  return lines;
}

Line brief_line(const Finding& finding) {
  CallSite site{.file = finding.call->site.file, .line = finding.call->site.line};
  site.file.erase(0, site.file.rfind('/') + 1);
  const std::string text = fmt::format("{}: {}{}", subject_of(finding),
                                       finding.known != nullptr ? "known; " : "", site_text(site));
  return {clipped(text, kScreenWidth), Tone::bad};
}

std::string_view why_tolerated(const Finding& finding) {
  if (finding.known != nullptr) return "known";
  return finding.requested() ? "requested precision" : "unproven";
}

Lines tolerated_lines(const Fold& fold, const Report& report, const ViewOptions& options) {
  const Finding& first = *fold.front();
  const KnownFinding* known = first.known;
  std::string text = fmt::format("{}: {}", subject_of(first), extent_of(fold));
  if (known != nullptr)
    text = fmt::format("{}: {}, {}", known->name, subject_of(first), extent_of(fold));
  if (first.case_id.empty()) text += ", such as on " + first.machine;
  if (first.requested()) text += ", permitted by " + first.judgement->requested_by;
  if (first.call != nullptr && !first.requested() && !first.judgement->detail.empty()) {
    text += "; " + first.judgement->detail;
  }
  if (first.known_in_other_versions != nullptr) text += "; " + known_note(first);
  Lines lines = wrapped(text, {.indent = 2, .hanging = 2, .most_lines = 1}, options);
  if (!options.verbose) return lines;
  if (first.known_in_suites()) {
    const Paragraph paragraph{.indent = 4};
    append(lines,
           wrapped(fmt::format("In {}: {}", known->versions(), known->reason), paragraph, options));
    if (!known->workaround.empty()) {
      append(lines, wrapped("Workaround: " + known->workaround, paragraph, options));
    }
    if (!known->upstream.empty())
      append(lines, wrapped("See " + known->upstream, paragraph, options));
  }
  for (const Fold& instance : folded(fold, instance_key)) {
    append(lines, instance_lines(instance, report, options, 4));
  }
  return lines;
}

// Each with why it passes.
using Groups = std::vector<std::pair<std::string_view, Fold>>;

Groups tolerated_groups(const std::vector<Finding>& findings) {
  Groups groups;
  for (const Fold& group : folded(pointers_to(findings), why_tolerated)) {
    groups.emplace_back(why_tolerated(*group.front()), group);
  }
  return groups;
}

Section passing_section(Groups groups, const Report& report, const ViewOptions& options) {
  std::vector<std::string> counts;
  std::vector<Lines> blocks;
  for (auto& [why, group] : groups) {
    std::erase_if(group, has_own_section);
    if (group.empty()) continue;
    counts.push_back(fmt::format("{} {}", with_commas(results_in(group)), why));
    for (const Fold& fold : folded(group, kind_key)) {
      blocks.push_back(tolerated_lines(fold, report, options));
    }
  }
  const auto render = [blocks, counts, &options](std::size_t shown) {
    if (blocks.empty()) return Lines();
    const char* hint = shown < blocks.size() ? "; --verbose shows all." : ":";
    Lines lines =
        wrapped(fmt::format("Findings that do not fail check ({}){}", listed(counts), hint),
                {.hanging = 2, .tone = Tone::heading}, options);
    for (std::size_t i = 0; i < shown; ++i) append(lines, blocks[i]);
    return lines;
  };
  return {.render = render, .items = blocks.size(), .weight = 7};
}

}  // namespace

bool has_own_section(const Finding* finding) {
  return finding->kind == FindingKind::untested_gpu || finding->kind == FindingKind::absent;
}

std::vector<Fold> folds_of(const std::vector<Finding>& findings) {
  std::vector<Fold> folds = folded(pointers_to(findings), kind_key);
  std::ranges::stable_sort(folds, std::greater(), [](const Fold& fold) {
    return std::tuple(fold.front()->serious(), fold.front()->judgement->gravity(), fold.size());
  });
  return folds;
}

std::string extent_of(const Fold& fold) {
  std::set<std::string_view> cases;
  std::set<std::size_t> runs;
  std::set<std::string_view> others;  // machines without a run
  std::size_t findings = 0;
  for (const Finding* finding : fold) {
    if (!finding->case_id.empty()) cases.insert(finding->case_id);
    if (finding->run == kNoRun) {
      others.insert(finding->machine);
    } else {
      runs.insert(finding->run);
    }
    runs.insert(finding->also_on.begin(), finding->also_on.end());
    findings += 1 + finding->also_on.size();
  }
  std::string text = cases.empty() ? with_commas(findings) : counted(cases.size(), "case");
  if (!cases.empty() && !fold.front()->backend.empty()) {
    text = counted(results_in(fold), "result") + " in " + text;
  }
  const std::size_t machines = runs.size() + others.size();
  if (std::ranges::all_of(fold, [](const Finding* finding) { return finding->call != nullptr; })) {
    text = counted(results_in(fold), "call");
    return machines > 1 ? text + " in " + counted(machines, "audit") : text;
  }
  return machines > 1 ? text + " on " + counted(machines, "machine") : text;
}

Section findings_section(const std::vector<Finding>& findings, const Report& report,
                         const ViewOptions& options, const Context& context) {
  std::vector<Fold> folds = folds_of(findings);
  std::erase_if(folds, [](const Fold& fold) { return has_own_section(fold.front()); });
  std::vector<Lines> blocks;
  std::vector<std::string> subjects;
  bool repeats = false;
  for (const Fold& fold : folds) {
    subjects.push_back(subject_of(*fold.front()));
    if (!options.verbose && blocks.size() == kScreenHeight) continue;
    blocks.push_back(fold_lines(fold, report, options, context));
    repeats = repeats || (!options.verbose && folded(fold, instance_key).size() > 1);
  }
  // Every finding of an audit gets a line before a second one is shown in full.
  Lines briefs;
  const auto of_audit = [](const Fold& fold) { return fold.front()->call != nullptr; };
  if (!options.verbose && blocks.size() <= kScreenHeight / 2 &&
      std::ranges::all_of(folds, of_audit)) {
    for (const Fold& fold : folds) briefs.push_back(brief_line(*fold.front()));
  }
  const std::size_t extra = briefs.empty() ? 0 : briefs.size() - 1;
  const auto render = [blocks, briefs, extra, subjects, repeats, &options](std::size_t items) {
    const std::size_t shown = std::min(items, blocks.size());
    const std::size_t full = extra == 0 ? shown : std::max(items, extra + 1) - extra;
    Lines lines;
    for (std::size_t i = 0; i < shown; ++i) append(lines, i < full ? blocks[i] : Lines{briefs[i]});
    if (shown < subjects.size()) {
      const std::vector<std::string> rest(subjects.begin() + std::ptrdiff_t(shown), subjects.end());
      const std::string text = fmt::format("... and {}, which --verbose shows: {}.",
                                           counted(rest.size(), "more finding"), listed(rest, 4));
      append(lines, wrapped(text, {.hanging = 2}, options));
    } else if (full < shown) {
      lines.push_back({"--verbose shows each in full, with its reproducer and any workaround."});
    } else if (repeats) {
      lines.push_back({"Each finding has one example here; --verbose shows all."});
    }
    return lines;
  };
  return {.render = render, .items = blocks.size() + extra, .least = 1, .weight = 24};
}

Section tolerated_section(const std::vector<Finding>& findings, const Report& report,
                          const ViewOptions& options) {
  return passing_section(tolerated_groups(findings), report, options);
}

Section tolerated_section(const Gate& gate, const Report& report, const ViewOptions& options) {
  Groups groups = tolerated_groups(gate.tolerated);
  groups.insert(groups.begin(), {{"also in the baseline", pointers_to(gate.in_baseline)},
                                 {"excused by the policy", pointers_to(gate.in_policy)}});
  return passing_section(std::move(groups), report, options);
}

}  // namespace samebits
