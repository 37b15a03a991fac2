#include "reports/gate/ledger.h"

#include <fmt/format.h>

#include "reports/machines.h"

namespace samebits {

Ledger::Ledger(const Report& report) : names_(shown_names_of(report)) {}

void Ledger::add(Finding finding, std::size_t run) {
  constexpr std::size_t kMostApart = 8;
  Seen& seen =
      seen_[fmt::format("{}\n{}\n{}\n{}\n{}", name_of(finding.kind), finding.case_id,
                        finding.backend, finding.judgement->operation, finding.judgement->detail)];
  if (++seen.machines > kMostApart && findings_[seen.last].run != run) {
    findings_[seen.last].also_on.push_back(run);
    return;
  }
  seen.last = findings_.size();
  finding.run = run;
  finding.machine = names_[run];
  findings_.push_back(std::move(finding));
}

void Ledger::add_apart(Finding finding, const std::string& machine) {
  finding.run = kNoRun;
  finding.machine = machine;
  findings_.push_back(std::move(finding));
}

Finding missing(const std::string& what, const std::string& detail) {
  return finding_of(FindingKind::missing, what, detail);
}

Finding placed(Finding finding, const CaseRecord& record, const BackendRecord& backend) {
  finding.case_id = record.id;
  finding.backend = backend.name;
  finding.rerun = rerun_arguments(record.id, backend);
  return finding;
}

}  // namespace samebits
