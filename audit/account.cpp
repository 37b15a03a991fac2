#include "audit/account.h"

#include <fmt/format.h>

#include <unordered_map>

#include "audit/call_record.h"
#include "audit/entries.h"
#include "audit/reproducer.h"
#include "audit/services.h"
#include "core/error.h"
#include "core/hash.h"
#include "reports/compare/findings.h"
#include "trace/aten/movement.h"
#include "trace/handling.h"

namespace samebits::audit {
namespace {

constexpr std::uint64_t kMostReproducers = 20;
// Calls that throw never end, and one signature may have begun several times.
constexpr std::size_t kMostBegun = 4096;

struct ThreadsFaults {
  std::uint64_t count = 0;
  std::uint64_t last_key = 0;
  std::string last_operator;
  // The count as each signature last began; absent if that was before the first fault.
  std::unordered_map<std::uint64_t, std::uint64_t> before;
  std::uint64_t before_others = 0;
};
thread_local ThreadsFaults faults;

// A known fault has a key of its own, so that it hides no other of its operator.
std::uint64_t fold_key(const AuditFinding& finding, const KnownFinding* known = nullptr) {
  const Judgement& found = finding.judgement;
  return Hash()
      .add(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", found.operation, name_of(found.verdict),
                       found.cause, found.requested_by, finding.backend,
                       known != nullptr ? known->name : ""))
      .value();
}

Calls column_of(Basis basis) {
  if (basis == Basis::rule) return Calls::by_rule;
  return basis == Basis::estimate ? Calls::by_estimate : Calls::by_neither;
}

// A program's findings count even where its PyTorch will not say what it is.
Description description_if_any(const Circumstances& circumstances) {
  try {
    return circumstances.description();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Account::Account(const std::filesystem::path& session, std::filesystem::path reproducers)
    : journal_(session), reproducers_(std::move(reproducers)) {
  journal_.totals().count(Totals::processes);
}

Journal::Row Account::row_of(const Operator& op) const {
  return enter_operator(journal_, op.name, !aten::only_moves_data(op));
}

void Account::begin(std::uint64_t signature) {
  if (faults.count == 0) return;
  if (faults.before.size() == kMostBegun) {
    faults.before.clear();
    faults.before_others = UINT64_MAX;
  }
  faults.before[signature] = faults.count;
}

void Account::enter(const JudgedCall& judged) {
  const Judgement& judgement = judged.found.judgement;
  const BackendRecord& backend = backend_of(judged);
  const Journal::Row row = row_of(judged.call.op);
  if (judgement.verdict > Verdict::rounding) {
    AuditFinding finding = record_of(judged.call, judged.place, judged.found);
    finding.backend = backend.name;
    if (judgement.gravity() > gravity(Verdict::unproven, false)) {
      enter_fault(judged, std::move(finding), backend);
    } else {
      const std::uint64_t key = fold_key(finding);
      if (!journal_.has(key)) measure_tensors(judged.call, finding);
      enter_finding(journal_, key, finding);
    }
  }
  row.count(column_of(judged.found.basis));
  if (judged.found.judged_elements < judged.found.elements && judged.found.basis != Basis::none) {
    row.count(Calls::sampled);
  }
  if (judgement.verdict <= Verdict::rounding) {
    row.count(judgement.verdict == Verdict::rounding ? Calls::rounded : Calls::exact);
  }
}

void Account::note_unseen(std::string_view kind, std::string_view name) const {
  enter_unseen(journal_, kind, name);
}

const BackendRecord& Account::backend_of(const JudgedCall& judged) {
  std::string device = device_of(judged.call);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto met = backends_.find(device); met != backends_.end()) return met->second;
  }
  const std::size_t colon = device.find(':');
  BackendRecord backend{.family = "torch-" + device.substr(0, colon),
                        .description = description_if_any(judged.circumstances)};
  backend.name = backend.family;
  if (colon != std::string::npos) backend.name += "/" + std::string(device).erase(colon, 1);
  enter_backend(journal_, backend);
  const std::scoped_lock lock(mutex_);
  return backends_.try_emplace(std::move(device), std::move(backend)).first->second;
}

void Account::enter_fault(const JudgedCall& judged, AuditFinding finding,
                          const BackendRecord& backend) {
  measure_tensors(judged.call, finding);
  const Finding looked_up = finding_of(finding, backend, shipped_known_findings());
  const std::uint64_t key = fold_key(
      finding, looked_up.known != nullptr ? looked_up.known : looked_up.known_in_other_versions);
  if (is_spoilt_from_within(judged, key)) return;
  ++faults.count;
  faults.last_key = key;
  faults.last_operator = judged.call.op.name;
  if (!enter_finding(journal_, key, finding) || reproducers_.empty()) return;
  reproduce(judged, finding);
  enter_reproducer(journal_, key, finding);
}

// The inner call may go unjudged where the outer one is judged, so the answer is remembered.
bool Account::is_spoilt_from_within(const JudgedCall& judged, std::uint64_t key) {
  if (handling_of(judged.call.op) == Handling::judge) return false;
  const auto begun = faults.before.find(judged.signature);
  const bool found_within =
      faults.count > (begun != faults.before.end() ? begun->second : faults.before_others);
  const std::scoped_lock lock(mutex_);
  if (found_within && faults.last_operator != judged.call.op.name && spoilt_.insert(key).second) {
    enter_caller(journal_, faults.last_key, judged.call.op.name);
  }
  return spoilt_.contains(key);
}

void Account::reproduce(const JudgedCall& judged, AuditFinding& finding) const {
  if (journal_.totals().count(Totals::reproducers) >= kMostReproducers) {
    finding.not_saved = fmt::format("only the first {} findings get one", kMostReproducers);
    return;
  }
  try {
    const std::optional<OperatorCall>& probe = judged.found.probe;
    finding.reproducer = save_reproducer(
        reproducers_, {.call = probe ? *probe : judged.call,
                       .results = probe ? judged.circumstances.rerun(*probe) : judged.results,
                       .judgement = finding.judgement,
                       .description = description_if_any(judged.circumstances)});
  } catch (const std::exception& error) {
    finding.not_saved = error.what();
  }
}

}  // namespace samebits::audit
