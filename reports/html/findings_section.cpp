#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "reports/html/sections.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/audit_words.h"

namespace samebits {
namespace {

constexpr std::size_t kMostFolds = 40;
constexpr std::size_t kMostOpenFolds = 2;
constexpr std::size_t kMostFaultExamples = 20;
constexpr std::size_t kMostPassingExamples = 3;

// By case, or for findings without one by what they say.
std::vector<Fold> examples_in(const Fold& fold) {
  std::vector<Fold> examples;
  std::map<std::string, std::size_t> positions;
  for (const Finding* finding : fold) {
    std::string key = finding->case_id.empty() ? finding->judgement->detail : finding->case_id;
    if (finding->call != nullptr) key = site_text(finding->call->site);
    const auto [position, is_new] = positions.try_emplace(key, examples.size());
    if (is_new) examples.emplace_back();
    examples[position->second].push_back(finding);
  }
  return examples;
}

Markup known_markup(const KnownFinding& known) {
  return element("div", {},
                 paragraph(fmt::format("In {}: {}", known.versions(), known.reason)) +
                     paragraph(known.workaround.empty() ? "" : "Workaround: " + known.workaround) +
                     quiet_paragraph(known.upstream.empty() ? "" : "See " + known.upstream));
}

class FindingWriter {
 public:
  FindingWriter(const Report& report, const ViewOptions& options, const Context& context)
      : names_(shown_names_of(report)), options_(&options), context_(&context) {}

  [[nodiscard]] Markup folds(std::vector<Fold> all, Tone tone) const {
    std::erase_if(all, [](const Fold& fold) { return has_own_section(fold.front()); });
    Markup entries;
    for (std::size_t i = 0; i < std::min(all.size(), kMostFolds); ++i) {
      const Finding& first = *all[i].front();
      std::string note = extent_of(all[i]);
      if (first.requested()) note += ", permitted by " + first.judgement->requested_by;
      if (!known_note(first).empty()) note += "; " + known_note(first);
      entries += markup_of({.tone = tone,
                            .title = subject_of(first),
                            .note = note,
                            .body = body(all[i], tone == Tone::bad),
                            .open = tone == Tone::bad && i < kMostOpenFolds});
    }
    return entries + more_paragraph(all.size(), kMostFolds, "kind");
  }

 private:
  // The first finding's first, since the evidence and the command are its own.
  [[nodiscard]] std::vector<std::string> machines_in(const Fold& fold) const {
    std::vector<std::string> machines;
    std::set<std::string_view> seen{""};
    const auto add = [&](const std::string& name) {
      if (seen.insert(name).second) machines.push_back(name);
    };
    for (const Finding* finding : fold) {
      add(finding->machine);
      for (const std::size_t run : finding->also_on) add(names_[run]);
    }
    return machines;
  }

  [[nodiscard]] Markup example(const Fold& alike, bool fault) const {
    const Finding& first = *alike.front();
    std::vector<std::string> backends;
    for (const Finding* finding : alike) {
      if (finding->backend.empty() || std::ranges::count(backends, finding->backend) > 0) continue;
      backends.push_back(finding->backend);
    }
    const bool in_matrix = first.kind != FindingKind::missing && !first.case_id.empty();
    Markup place = in_matrix ? case_link(first.case_id, "", first.case_id) : first.case_id;
    if (!backends.empty()) place += (place.empty() ? "" : " on ") + listed(backends, 3);
    if (first.call != nullptr) place = where_text(first);
    if (const std::vector<std::string> machines = machines_in(alike); !machines.empty()) {
      place += (place.empty() ? "machine " : ", machine ") + listed(machines, 3);
    }
    Markup lines = paragraph(place) + quiet_paragraph(evidence_of(first));
    if (first.call != nullptr) {
      lines += quiet_paragraph(operands_text(*first.call));
      for (const std::string& note : further_notes(first, SIZE_MAX)) lines += paragraph(note);
    }
    if (fault && *context_) lines += quiet_paragraph((*context_)(first));
    if (const std::string command = rerun_text(first, *options_); !command.empty()) {
      lines += command_block(command);
    }
    return element("div", {}, lines);
  }

  [[nodiscard]] Markup body(const Fold& fold, bool fault) const {
    const std::size_t most = fault ? kMostFaultExamples : kMostPassingExamples;
    const std::vector<Fold> examples = examples_in(fold);
    const Finding& first = *fold.front();
    Markup lines = first.known_in_suites() ? known_markup(*first.known) : Markup();
    lines += example(examples.front(), fault);
    Markup rest;
    for (const Fold& alike : examples | std::views::take(most) | std::views::drop(1)) {
      rest += example(alike, fault);
    }
    rest += more_paragraph(examples.size(), most, "example");
    if (!rest.empty()) lines += unfolding(counted(examples.size() - 1, "more example"), rest);
    if (const std::vector<std::string> machines = machines_in(fold); machines.size() > 3) {
      lines += unfolding("All " + counted(machines.size(), "machine"),
                         paragraph(listed(machines, kMostMachinesNamed)));
    }
    return lines;
  }

  std::vector<std::string> names_;
  const ViewOptions* options_;
  const Context* context_;
};

}  // namespace

std::vector<Passing> passing_of(const std::vector<Finding>& tolerated) {
  Passing known{"Known findings in PyTorch"};
  Passing requested{"Requested precision"};
  Passing unproven{"Unproven"};
  for (Fold& fold : folds_of(tolerated)) {
    const Finding& first = *fold.front();
    Passing& other = first.requested() ? requested : unproven;
    (first.known != nullptr ? known : other).folds.push_back(std::move(fold));
  }
  return {std::move(unproven), std::move(requested), std::move(known)};
}

PageSection findings_page_section(const PageFindings& findings, const Report& report,
                                  const ViewOptions& options) {
  const FindingWriter writer(report, options, findings.context);
  Markup entries = writer.folds(findings.faults, Tone::bad) + entries_of(findings.twins);
  for (const auto& [why, folds] : findings.passing) {
    Fold all;
    for (const Fold& fold : folds) {
      if (!has_own_section(fold.front())) all.insert(all.end(), fold.begin(), fold.end());
    }
    if (all.empty()) continue;
    entries += markup_of({.title = why,
                          .note = extent_of(all) + "; these do not fail check",
                          .body = element("div", {}, writer.folds(folds, Tone::warning))});
  }
  return {.id = "findings",
          .link = "Findings",
          .heading = "Findings",
          .lead = entries.empty() ? "No result is worse than rounded." : "",
          .body = element("div", {{"class", "entries"}}, entries)};
}

Markup case_link(const std::string& id, const std::string& library, const std::string& words) {
  return element("a", {{"href", "#cases"}, {"data-case", id}, {"data-library", library}}, words);
}

}  // namespace samebits
