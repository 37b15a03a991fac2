#include <fmt/format.h>

#include "reports/machines.h"
#include "reports/names.h"
#include "reports/text.h"
#include "reports/views/sections.h"
#include "verdict/replay/facts.h"

namespace samebits {
namespace {

constexpr Paragraph kItem{.indent = 4, .hanging = 2};

void append_judgement(Lines& lines, const Judgement& judgement, const ViewOptions& options) {
  append(lines, wrapped(judgement_text(judgement), kItem, options));
  append(lines, wrapped(measured_text(judgement.measured), kItem, options));
  if (!judgement.worst) return;
  append(lines, wrapped("worst " + element_text(*judgement.worst), kItem, options));
  const std::string plain = fmt::format("there, plain float64 gives {}", judgement.worst->float64);
  append(lines, wrapped(plain, {.indent = kItem.indent + kItem.hanging}, options));
}

void append_growth(Lines& lines, const std::vector<GrowthPoint>& growth,
                   const ViewOptions& options) {
  if (growth.empty()) return;
  std::vector<Row> rows{{"step", "loss", "from float64", "from MPFR"}};
  for (const GrowthPoint& point : growth) {
    rows.push_back({std::to_string(point.step), fmt::format("{:.9g}", point.loss),
                    fmt::format("{:.2e}", point.from_float64),
                    point.from_mpfr ? fmt::format("{:.2e}", *point.from_mpfr) : "-"});
  }
  for (const Line& line : table(rows, "rrrr", options)) {
    lines.push_back({.text = std::string(kItem.indent, ' ') + line.text});
  }
}

void append_outcome(Lines& lines, const Outcome& outcome, const ViewOptions& options) {
  if (outcome.status != Status::judged) {
    append(lines, wrapped(fmt::format("{}: {}", name_of(outcome.status), outcome.message), kItem,
                          options));
    return;
  }
  append_judgement(lines, outcome.judgement, options);
  for (const Judgement& further : outcome.further) append_judgement(lines, further, options);
  const Errors& errors = outcome.errors;
  append(lines, wrapped(fmt::format("error {:.3g} ({:.3g} ULPs) against the reference, {:.3g} "
                                    "({:.3g} ULPs) against float64",
                                    errors.reference, errors.reference_ulps, errors.float64,
                                    errors.float64_ulps),
                        kItem, options));
  std::string hashes = "output " + outcome.output_hash;
  if (!outcome.draws_hash.empty()) hashes += ", random draws " + outcome.draws_hash;
  if (!outcome.repeatable) hashes += "; the bits changed between repeats";
  append(lines, wrapped(hashes, kItem, options));
  append_growth(lines, outcome.growth, options);
}

// An entry may cover only some of the backends that share a result.
void append_known(Lines& lines, const CaseRecord& record, const Result& result,
                  const BackendIndex& index, const KnownFindings& known,
                  const ViewOptions& options) {
  std::map<std::string, std::vector<std::string>> backends;  // by note
  for (const std::string& name : result.backends) {
    for (const Finding& finding : findings_of(record, *index.at(name), result.outcome, known)) {
      if (!known_note(finding).empty()) backends[known_note(finding)].push_back(name);
    }
  }
  for (const auto& [note, names] : backends) {
    const bool all = names.size() == result.backends.size();
    append(lines, wrapped(all ? note : note + " on " + listed(names), kItem, options));
  }
}

}  // namespace

std::string case_details_text(const Report& report, const KnownFindings& known,
                              const ViewOptions& options) {
  ViewOptions uncut = options;
  uncut.verbose = true;
  const std::vector<std::string> names = shown_names_of(report);
  std::string text;
  for (std::size_t run = 0; run < names.size(); ++run) {
    const BackendIndex index = backends_by_name(report.runs[run]);
    for (const CaseRecord& record : report.runs[run].cases) {
      const std::string title =
          fmt::format("{}{}, inputs {}", record.id, names.size() > 1 ? " on " + names[run] : "",
                      record.input_hash);
      Lines lines = wrapped(title, {.hanging = 2, .tone = Tone::heading}, uncut);
      for (const Result& result : record.results) {
        append(lines, wrapped(listed(result.backends), {.indent = 2}, uncut));
        append_outcome(lines, result.outcome, uncut);
        append_known(lines, record, result, index, known, uncut);
      }
      text += (text.empty() ? "" : "\n") + text_of(lines, options);
    }
  }
  return text;
}

}  // namespace samebits
