#include "reports/views/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "reports/audits.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/audit_words.h"
#include "verdict/hardware/simulated.h"

namespace samebits {
namespace {

// A phrase whose {} stands for a count of the noun.
struct Trouble {
  std::string phrase;
  std::string noun = "case";

  bool operator==(const Trouble&) const = default;
};

Trouble trouble_of(const Finding& finding) {
  if (finding.known_in_suites()) return {.phrase = "a known finding in {}"};
  switch (finding.kind) {
    case FindingKind::crash:
      return {.phrase = "a crash in {}"};
    case FindingKind::hang:
      return {.phrase = "a hang in {}"};
    case FindingKind::error:
      return {.phrase = "an error in {}"};
    case FindingKind::broken_promise:
      return {.phrase = "a broken promise of equal bits in {}"};
    case FindingKind::different_inputs:
      return {.phrase = "different inputs in {}"};
    case FindingKind::broken_backend:
      return {.phrase = "{}", .noun = "broken backend"};
    case FindingKind::nothing_judged:
      return {.phrase = "nothing judged in {}", .noun = "run"};
    case FindingKind::failed_program:
      return {.phrase = "{}", .noun = "unfinished audit"};
    case FindingKind::untested_gpu:
      return {.phrase = "{}", .noun = "untested GPU"};
    case FindingKind::missing:
      return {.phrase = "{}", .noun = "missing " + finding.judgement->operation};
    case FindingKind::absent:
      return {.phrase = "{}", .noun = "absent machine"};
    case FindingKind::odd_twin:
      return {.phrase = "{}", .noun = "odd twin"};
    case FindingKind::required_backend:
      return {.phrase = "{} missing", .noun = "required backend"};
    case FindingKind::unequal_bits:
      return {.phrase = "unequal bits in {}, against the policy"};
    case FindingKind::unmatched_demand:
      return {.phrase = "no match for {} of the policy", .noun = "demand"};
    case FindingKind::judgement:
      break;
  }
  const Verdict verdict = finding.judgement->verdict;
  const char* noun = finding.call != nullptr ? "operator" : "case";
  if (verdict == Verdict::bug) return {"a bug in {}", noun};
  if (verdict == Verdict::precision) return {"unrequested precision in {}", noun};
  return {verdict == Verdict::state ? "different state in {}" : "no proof in {}", noun};
}

// An untested GPU has its own lines above the answer.
std::vector<Finding> faults_in(std::vector<Finding> findings) {
  std::erase_if(findings, [](const Finding& finding) {
    return !finding.serious() || finding.kind == FindingKind::untested_gpu;
  });
  return findings;
}

std::size_t attempted(const Results& results) {
  return results.tally.total() - results.tally.of("unsupported");
}

std::string extent_of(const Report& report, const Results& results) {
  std::string text = fmt::format("{} on {}", counted(results.cases, "case"),
                                 counted(results.backends.size(), "backend"));
  std::set<std::string_view> simulated;
  for (const RunRecord& run : report.runs) {
    for (const BackendRecord& backend : run.backends) {
      if (is_simulated(backend)) simulated.insert(backend.name);
    }
  }
  if (!simulated.empty()) text += fmt::format(", {} of them simulated", simulated.size());
  if (const std::size_t runs = suite_run_count(report); runs > 1)
    text += (simulated.empty() ? " and " : ", and ") + counted(runs, "machine");
  return text;
}

std::string audits_sentence(const Report& report) {
  return audit_count(report) == 0 ? "" : " " + audited_text(report);
}

std::string_view manner_of(std::string_view heading) {
  if (heading == "rounding") return "by rounding";
  if (heading == "requested") return "by requested precision";
  if (heading == "known") return "with known findings";
  if (heading == "state") return "by state (other random numbers or inputs)";
  return "";
}

}  // namespace

std::string troubles_in(const std::vector<Finding>& findings) {
  struct Count {
    Trouble trouble;
    std::set<std::string_view> cases;
    std::size_t findings = 0;
  };
  std::vector<Count> counts;
  for (const Finding& finding : findings) {
    const Trouble trouble = trouble_of(finding);
    auto found = std::ranges::find(counts, trouble, &Count::trouble);
    if (found == counts.end()) found = counts.insert(found, {.trouble = trouble});
    found->cases.insert(finding.case_id);
    found->findings += 1 + finding.also_on.size();
  }
  std::vector<std::string> phrases;
  phrases.reserve(counts.size());
  for (const auto& [trouble, cases, all] : counts) {
    const bool by_case = trouble.noun.ends_with("case") || trouble.noun == "operator";
    const std::size_t count = by_case ? cases.size() : all;
    phrases.push_back(fmt::format(fmt::runtime(trouble.phrase), counted(count, trouble.noun)));
  }
  return listed(phrases, 4);
}

std::string soundness_of(const Report& report, const Results& results) {
  if (has_only_audits(report)) return audited_text(report);
  const Tally& tally = results.tally;
  const std::size_t sound = tally.of("identical") + tally.of("exact") + tally.of("rounding");
  std::vector<std::string> rest;
  std::size_t others = attempted(results) - sound;
  for (const auto& [heading, words] :
       {std::pair("known", "known findings in PyTorch"),
        std::pair("requested", "requested precision"), std::pair("unproven", "unproven")}) {
    if (tally.of(heading) > 0)
      rest.push_back(fmt::format("{} ({})", words, with_commas(tally.of(heading))));
    others -= tally.of(heading);
  }
  if (others > 0) rest.push_back(fmt::format("excused faults ({})", with_commas(others)));
  return fmt::format("{} of {} ({}) are exact or only rounded{}.{}", with_commas(sound),
                     counted(attempted(results), "result"), extent_of(report, results),
                     rest.empty() ? "" : "; the rest are " + listed(rest), audits_sentence(report));
}

std::string agreement_text(const Agreement& agreement) {
  std::string who = agreement.library.empty() ? "The backends" : agreement.library;
  if (!agreement.library.empty() && who != kPyTorch) who = "The " + clipped(who, 40) + " kernels";
  if (agreement.library == kSimulated) who = "The simulated GPUs";
  const std::size_t differing = agreement.differing.total();
  if (differing == 0) {
    return fmt::format("{} gave the same bits everywhere in {} of {}", who,
                       with_commas(agreement.cases), counted(agreement.cases, "case"));
  }
  std::vector<std::string> parts;
  for (const std::string_view heading : kHeadings) {
    const std::size_t count = agreement.differing.of(heading);
    if (count == 0) continue;
    std::string manner(manner_of(heading));
    if (heading == "state" && agreement.ruling.cause == kRngLayout) {
      manner = "by different valid random generators";
    }
    parts.push_back(with_commas(count) + " " +
                    (manner.empty() ? fmt::format("as {}", heading) : manner));
  }
  return fmt::format("{} gave different bits in {} of {}: {}", who, with_commas(differing),
                     counted(agreement.cases, "case"), listed(parts));
}

Line run_answer(const Report& report, const Results& results,
                const std::vector<Finding>& findings) {
  const std::vector<Finding> faults = faults_in(findings);
  if (!faults.empty()) {
    return {.text = fmt::format("Problems found: {}, among {}.", troubles_in(faults),
                                extent_of(report, results)),
            .tone = Tone::bad};
  }
  if (results.tally.of("unproven") == attempted(results)) {
    return {.text = "Nothing proven: " + soundness_of(report, results), .tone = Tone::warning};
  }
  const bool gpu_left = std::ranges::any_of(
      findings, [](const Finding& finding) { return finding.kind == FindingKind::untested_gpu; });
  const bool torch_ran = std::ranges::any_of(report.runs, [](const RunRecord& run) {
    return std::ranges::any_of(run.backends, is_torch);
  });
  // As when a known bug is run again by itself.
  const bool only_known = results.tally.of("known") == attempted(results);
  const char* healthy = gpu_left ? "Healthy as far as tested" : "Healthy";
  return {.text = fmt::format("{}: {}{}", only_known ? "Nothing new" : healthy,
                              soundness_of(report, results),
                              torch_ran ? "" : " PyTorch was not tested."),
          .tone = Tone::good};
}

Line merge_answer(const Report& report, const Merged& merged,
                  const std::vector<Finding>& findings) {
  const Agreement& first = merged.libraries.front();
  const std::vector<Finding> faults = faults_in(findings);
  if (has_only_audits(report)) {
    if (faults.empty()) return {"No fault found: " + audited_text(report), Tone::good};
    return {fmt::format("Problems found: {}. {}", troubles_in(faults), audited_text(report)),
            Tone::bad};
  }
  const std::string machines = counted(suite_run_count(report), "machine");
  const std::string agreement =
      (first.cases == 0 ? "No case ran on two machines or backends alike" : agreement_text(first)) +
      "." + audits_sentence(report);
  if (!faults.empty()) {
    return {.text = fmt::format("Problems found across {}: {}. {}", machines, troubles_in(faults),
                                agreement),
            .tone = Tone::bad};
  }
  if (first.cases == 0) {
    return {.text = fmt::format("Nothing to compare across {}. {}", machines, agreement),
            .tone = Tone::warning};
  }
  const std::size_t differing = first.differing.total();
  const char* opening =
      first.differing.of("rounding") == differing ? "Only rounding" : "No new fault";
  return {.text = fmt::format("{} across {}. {}", differing == 0 ? "Same bits" : opening, machines,
                              agreement),
          .tone = Tone::good};
}

}  // namespace samebits
