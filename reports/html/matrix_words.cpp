#include "reports/html/matrix_words.h"

#include <fmt/format.h>

#include "core/format.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

std::string with_more(const std::string& first, std::size_t count) {
  return count > 1 ? first + " +" + with_commas(count - 1) : first;
}

std::string build_of(const RunRecord& run) {
  const std::string version = torch_version_of(run);
  const std::string blas = blas_of(run);
  if (version.empty()) return "no PyTorch";
  return "PyTorch " + version + (blas.empty() ? "" : ", " + blas);
}

std::string name_in(const MachineGroup& group, const BackendRecord& backend) {
  if (!group.threads_differ) return backend.name;
  std::string name = name_on_any_machine(backend);
  if (name.ends_with('/')) name.pop_back();
  return name;
}

}  // namespace

GroupWords words_for(const MachineGroup& group, const Report& report,
                     const std::vector<std::string>& names) {
  GroupWords words{.title = with_more(names[group.runs.front()], group.runs.size())};
  std::set<std::string> builds;
  for (const std::size_t position : group.runs) {
    const RunRecord& run = report.runs[position];
    words.names.push_back(names[position] == run.name
                              ? run.name
                              : fmt::format("{} ({}, {})", names[position], run.name, run.started));
    words.labels.insert(label_of(run));
    words.descriptions.insert(description_of(run));
    builds.insert(build_of(run));
    for (const Skip& skip : run.skips) {
      if (skip.broken) continue;  // that is a finding
      words.skips.insert(fmt::format("Skipped {}: {}{}", skip.family, skip.reason,
                                     skip.remedy.empty() ? "" : " (" + skip.remedy + ")"));
    }
  }
  words.subtitle = builds.size() == 1 ? *builds.begin() : counted(builds.size(), "build");
  return words;
}

std::string short_title_of(const MatrixColumn& column, const MachineGroup& group) {
  return with_more(name_in(group, *column.backends.front()), column.backends.size());
}

std::string backends_text(const MatrixColumn& column, const MachineGroup& group) {
  std::string text;
  for (const BackendRecord* backend : column.backends) {
    text.append(text.empty() ? "" : ", ").append(name_in(group, *backend));
  }
  return text;
}

bool has_steady_bits(const MatrixResult& result) {
  return result.outcome->status == Status::judged && result.outcome->repeatable && !result.surplus;
}

std::string mark_of(const MatrixResult& result) {
  const std::string_view heading = result.standing.heading();
  std::string mark;
  if (result.surplus) {
    mark = "…";
  } else if (result.outcome->status != Status::judged) {
    return heading == "known" ? "×*" : "×";
  } else if (!result.outcome->repeatable) {
    mark = "~";
  }
  if (heading == "known") return mark + "*";
  if (heading == "requested") return mark + "†";
  if (heading == "unproven") return mark + "?";
  return result.standing.tone() == Tone::bad ? mark + "!" : mark;
}

std::vector<std::string> notes_on(const MatrixResult& result) {
  if (result.surplus) {
    return {fmt::format("Further results: a case lists only its first {}.", kMostResultsInCase)};
  }
  const Outcome& outcome = *result.outcome;
  if (outcome.status != Status::judged) return {outcome.message};
  std::vector<std::string> notes;
  const auto add = [&](const Judgement& judgement) {
    if (judgement.verdict > Verdict::rounding) {
      notes.push_back(judgement_text(judgement));
    } else if (!judgement.detail.empty()) {
      notes.push_back(judgement.operation + ": " + judgement.detail);
    }
    if (judgement.worst) notes.push_back("worst " + element_text(*judgement.worst));
  };
  add(outcome.judgement);
  for (const Judgement& further : outcome.further) add(further);
  notes.push_back(fmt::format("largest error {:.3g} ULPs", outcome.errors.reference_ulps));
  if (!outcome.repeatable) notes.back() += "; the bits changed between repeats";
  return notes;
}

std::string format_in(const std::string& case_id) {
  const std::size_t start = case_id.find('/') + 1;
  const std::string part = case_id.substr(start, case_id.find('/', start) - start);
  return format_named(part) ? part : "";
}

}  // namespace samebits
