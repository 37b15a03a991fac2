// One process's part in the account: counts its calls, and folds its findings.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "audit/journal.h"
#include "suites/record.h"
#include "trace/examination.h"

namespace samebits::audit {

struct JudgedCall {
  std::uint64_t signature;
  const OperatorCall& call;
  const Results& results;
  const Place& place;
  const Circumstances& circumstances;
  const Examination& found;
};

// Any thread may call.
class Account {
 public:
  // No reproducers are saved if their folder is empty.
  Account(const std::filesystem::path& session, std::filesystem::path reproducers);

  // In which to count the operator's calls, as Calls::seen.
  [[nodiscard]] Journal::Row row_of(const Operator& op) const;
  // A call that will be judged begins. What this thread finds until then, it finds within it.
  static void begin(std::uint64_t signature);
  void enter(const JudgedCall& judged);
  void note_unseen(std::string_view kind, std::string_view name) const;

 private:
  const BackendRecord& backend_of(const JudgedCall& judged);
  void enter_fault(const JudgedCall& judged, AuditFinding finding, const BackendRecord& backend);
  bool is_spoilt_from_within(const JudgedCall& judged, std::uint64_t key);
  void reproduce(const JudgedCall& judged, AuditFinding& finding) const;

  Journal journal_;
  std::filesystem::path reproducers_;
  std::mutex mutex_;                               // never held while the hook serves
  std::map<std::string, BackendRecord> backends_;  // by device
  std::set<std::uint64_t> spoilt_;  // the keys of findings that an inner one explains
};

}  // namespace samebits::audit
