#include "reports/views/audit_words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "reports/audits.h"
#include "reports/text.h"
#include "reports/views/answers.h"

namespace samebits {
namespace {

std::string with_separator(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, separator));
}

// Rounded down, so that only all is 100%.
std::string share_text(std::uint64_t part, std::uint64_t whole) {
  if (part == 0) return "-";
  const double thousandths =
      std::floor(1000 * static_cast<double>(part) / static_cast<double>(whole));
  return thousandths < 1 ? "<0.1%" : fmt::format("{:.1f}%", thousandths / 10);
}

// Arithmetic ones first, then the commonest.
template <class Count>
std::vector<std::string> operators_by(const AuditRecord& audit, Count count) {
  std::vector<AuditedOperator> chosen = audit.operators;
  std::erase_if(chosen, [&](const AuditedOperator& op) { return count(op.calls) == 0; });
  std::ranges::stable_sort(chosen, std::greater(), [&](const AuditedOperator& op) {
    return std::pair(op.arithmetic, count(op.calls));
  });
  std::vector<std::string> names(chosen.size());
  std::ranges::transform(chosen, names.begin(), [&](const AuditedOperator& op) {
    return fmt::format("{} ({})", op.name, with_commas(count(op.calls)));
  });
  return names;
}

std::string caveats_text(const AuditRecord& audit) {
  std::vector<std::string> kinds(audit.unseen.size());
  std::ranges::transform(audit.unseen, kinds.begin(), &Unseen::kind);
  return kinds.empty() ? "" : " Not seen: " + listed(kinds, 3) + ".";
}

// "the rest are unproven (3)", of an audit in which nothing fails.
std::string rest_of_calls(const std::vector<Finding>& findings) {
  std::uint64_t requested = 0;
  std::uint64_t unproven = 0;
  for (const Finding& finding : findings) {
    if (finding.call != nullptr)
      (finding.requested() ? requested : unproven) += finding.call->calls;
  }
  std::vector<std::string> parts;
  if (requested > 0)
    parts.push_back(fmt::format("requested precision ({})", with_commas(requested)));
  if (unproven > 0) parts.push_back(fmt::format("unproven ({})", with_commas(unproven)));
  return parts.empty() ? "" : "; the rest are " + listed(parts);
}

std::string sound_calls_text(const CallCounts& counts, const std::string& where) {
  return fmt::format(
      "{} of {}{} {} exact or only rounded", with_commas(counts.exact + counts.rounded),
      counted(counts.judged(), "judged operation"), where, counts.judged() == 1 ? "is" : "are");
}

}  // namespace

std::string site_text(const CallSite& site) {
  std::string line =
      site.file.empty() ? "no source line" : fmt::format("{}:{}", site.file, site.line);
  if (!site.backward.empty()) {
    line = fmt::format("backward ({}){}", site.backward, site.file.empty() ? "" : " of " + line);
  }
  return site.module.empty() ? line : line + ", in " + site.module;
}

std::string origin_text(const AuditFinding& finding) {
  std::string steps = "step " + with_commas(finding.step);
  if (finding.last_step > finding.step) steps += ", last in step " + with_commas(finding.last_step);
  return with_separator(
      {site_text(finding.site), steps, finding.within.empty() ? "" : "called by " + finding.within,
       finding.backend == "torch-cpu" ? "" : "on " + finding.backend},
      ", ");
}

std::string operands_text(const AuditFinding& finding) {
  std::vector<std::string> parts;
  for (const AuditedTensor& tensor : finding.tensors) {
    parts.push_back(fmt::format("{}: {} {}", tensor.name, tensor.format, shape_text(tensor.shape)));
    if (tensor.shape.empty()) continue;
    parts.back() += fmt::format(", strides ({})", fmt::join(tensor.strides, ", "));
  }
  std::vector<std::string> others;
  for (const auto& [name, value] : finding.arguments) {
    if (value != "None") others.push_back(fmt::format("{}={}", name, value));
  }
  parts.push_back(with_separator(others, ", "));
  return with_separator(parts, "; ");
}

std::vector<std::string> further_notes(const Finding& finding, std::size_t most_sites) {
  const AuditFinding& call = *finding.call;
  std::vector<std::string> notes;
  if (call.on_probe) notes.emplace_back("A probe showed it: the same kernel, on other values.");
  std::vector<std::string> sites(call.elsewhere.size());
  std::ranges::transform(call.elsewhere, sites.begin(), site_text);
  if (sites.size() > most_sites) {
    sites.resize(most_sites);
    sites.emplace_back("and elsewhere");
  }
  if (!sites.empty()) notes.push_back("Also at " + with_separator(sites, "; "));
  if (const KnownFinding* known = finding.known) {
    notes.push_back(fmt::format("Known in {}{}: {}", known->versions(),
                                known->upstream.empty() ? "" : " (" + known->upstream + ")",
                                known->reason));
  }
  const KnownFinding* entry =
      finding.known != nullptr ? finding.known : finding.known_in_other_versions;
  if (entry != nullptr && !entry->workaround.empty()) {
    notes.push_back("Workaround: " + entry->workaround);
  }
  if (!call.not_saved.empty()) notes.push_back("No reproducer was saved: " + call.not_saved);
  return notes;
}

std::string audited_text(const Report& report) {
  return sound_calls_text(audited_counts(report), " in " + counted(audit_count(report), "audit")) +
         ".";
}

Line audit_answer(const Report& report, const std::vector<Finding>& findings, bool strict) {
  const AuditRecord& audit = *report.runs.front().audit;
  const CallCounts counts = counts_of(audit);
  std::vector<Finding> faults = findings;
  std::erase_if(faults,
                [&](const Finding& one) { return one.call == nullptr || !one.fails(strict); });
  const std::string failure =
      audit.failure.empty() ? "" : fmt::format("The program {}. ", audit.failure);
  const std::string caveats = caveats_text(audit);
  if (counts.judged() == 0) {
    return {.text = fmt::format("{}No PyTorch operation was {}, so nothing is proven.{}", failure,
                                counts.seen == 0 ? "seen" : "judged", caveats),
            .tone = Tone::bad};
  }
  if (!faults.empty()) {
    return {.text = fmt::format("{}Problems found: {}, among {}.{}", failure, troubles_in(faults),
                                counted(counts.judged(), "judged operation"), caveats),
            .tone = Tone::bad};
  }
  const std::string soundness = sound_calls_text(counts, "") + rest_of_calls(findings);
  if (!failure.empty()) {
    return {.text = fmt::format("{}Until then, {}.{}", failure, soundness, caveats),
            .tone = Tone::bad};
  }
  const bool proven =
      counts.exact + counts.rounded > 0 || std::ranges::any_of(findings, &Finding::requested);
  return {.text = fmt::format("{}: {}.{}", proven ? "No fault found" : "Nothing proven", soundness,
                              caveats),
          .tone = proven && caveats.empty() ? Tone::good : Tone::warning};
}

std::vector<Row> evidence_rows(const AuditRecord& audit) {
  std::vector<Row> rows{{"operations", "seen", "judged", "by rule", "by estimate", "by neither"}};
  for (const auto& [name, counts] : {std::pair("arithmetic", counts_of(audit, true)),
                                     std::pair("moving or filling data", counts_of(audit, false)),
                                     std::pair("all", counts_of(audit))}) {
    const std::uint64_t judged = counts.judged();
    rows.push_back({name, with_commas(counts.seen), with_commas(judged),
                    share_text(counts.by_rule, judged), share_text(counts.by_estimate, judged),
                    share_text(counts.by_neither, judged)});
  }
  return rows;
}

Lines limit_notes(const AuditRecord& audit, std::size_t most_names) {
  Lines notes;
  for (const auto& [kind, count, examples] : audit.unseen) {
    notes.push_back({fmt::format("Not seen: {} ({}){}{}", kind, with_commas(count),
                                 examples.empty() ? "" : ": ", listed(examples, most_names)),
                     Tone::warning});
  }
  const auto add = [&](const std::string& lead, const std::vector<std::string>& names) {
    if (!names.empty()) notes.push_back({lead + listed(names, most_names) + "."});
  };
  add("Without a rule: ",
      operators_by(audit, [](const CallCounts& one) { return one.by_estimate + one.by_neither; }));
  add("Never judged: ",
      operators_by(audit, [](const CallCounts& one) { return one.judged() == 0 ? one.seen : 0; }));
  const CallCounts all = counts_of(audit);
  add(fmt::format("Huge outputs were sampled, edges included, in {}: ",
                  counted(all.sampled, "call")),
      operators_by(audit, [](const CallCounts& one) { return one.sampled; }));
  if (all.judged() < all.seen) {
    notes.push_back({fmt::format(
        "Not judged: {} of {}. Without --all calls are sampled, and one that raises has no result.",
        with_commas(all.seen - all.judged()), counted(all.seen, "call"))});
  }
  return notes;
}

}  // namespace samebits
