#include "audit/session.h"

#include <algorithm>

#include "audit/entries.h"
#include "core/files.h"
#include "core/installation.h"
#include "reports/compare/findings.h"
#include "reports/machines.h"
#include "suites/machine.h"

namespace samebits::audit {
namespace {

// The program's own files are named as the user would name them.
void shorten(CallSite& site, const std::filesystem::path& working_folder) {
  const std::string start = (working_folder / "").string();
  if (start != "/" && site.file.starts_with(start)) site.file.erase(0, start.size());
}

// An audit knows only of the GPUs that the program used.
std::vector<Gpu> gpus_in(const std::vector<BackendRecord>& backends) {
  std::vector<Gpu> gpus;
  for (const BackendRecord& backend : backends) {
    const Facts& hardware = backend.description.hardware;
    if (fact(hardware, "device") != "cuda") continue;
    gpus.push_back(
        {.name = fact(hardware, "name"), .address = fact(hardware, "pci"), .tested = true});
  }
  return gpus;
}

int status_of(const Report& report, bool strict) {
  int status = 0;
  for (const Finding& finding : findings_of(report, shipped_known_findings())) {
    if (finding.call == nullptr) return 2;  // the program failed, or nothing was judged
    if (finding.fails(strict)) status = 1;
  }
  return status;
}

}  // namespace

std::string Conclusion::text(const ViewOptions& view) const {
  return audit_text(report, shipped_known_findings(), strict, view);
}

std::string Conclusion::json(const ViewOptions& view) const {
  return audit_json(report, shipped_known_findings(), strict, view);
}

Session::Session(Options options) : options_(std::move(options)) {
  working_folder_ = std::filesystem::current_path();
  run_.name = options_.name.empty() ? host_name() : options_.name;
  run_.label = options_.label;
  run_.started = utc_now();
  run_.samebits_version = version();
  run_.selection = "audit";
  run_.machine = machine_facts();
  run_.environment = arithmetic_environment();
  leave_options(folder(), options_);
  Journal::create(folder());
  if (options_.calls) write_file_atomically(*options_.calls, "");
}

Conclusion Session::conclude(const std::string& failure) const {
  Conclusion conclusion{.strict = options_.strict};
  RunRecord& run = conclusion.report.runs.emplace_back(run_);
  run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  const Journal journal(folder());
  read_entries(journal, run);
  run.gpus = gpus_in(run.backends);
  AuditRecord& audit = *run.audit;
  audit.command = options_.command;
  audit.failure = failure;
  if (failure.empty() && journal.totals().at(Totals::lost_entries) > 0) {
    audit.failure = "could not record all that was found, as when the disk is full";
  }
  for (AuditFinding& finding : audit.findings) {
    shorten(finding.site, working_folder_);
    for (CallSite& site : finding.elsewhere) shorten(site, working_folder_);
    if (!finding.reproducer.empty()) finding.reproducer = options_.reproducers / finding.reproducer;
  }
  conclusion.status = status_of(conclusion.report, options_.strict);
  return conclusion;
}

void note_unseen(const std::filesystem::path& folder, std::string_view kind,
                 std::string_view name) {
  enter_unseen(Journal(folder), kind, name);
}

}  // namespace samebits::audit
