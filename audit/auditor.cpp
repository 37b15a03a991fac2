#include "audit/auditor.h"

#include "audit/call_log.h"
#include "audit/services.h"
#include "trace/examine.h"

namespace samebits::audit {

Auditor::Auditor(const std::filesystem::path& folder, HookServices services)
    : options_(options_in(folder)),
      services_(services),
      account_(folder, options_.reproducers),
      schedule_(options_.all) {}

std::uint32_t Auditor::meet(const Operator& op) {
  const std::scoped_lock lock(mutex_);
  operators_.push_back(account_.row_of(op));
  return static_cast<std::uint32_t>(operators_.size() - 1);
}

bool Auditor::admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements) {
  const std::scoped_lock lock(mutex_);
  operators_.at(op).count(Calls::seen);
  const bool admitted = schedule_.admit(op, signature, elements);
  if (admitted) Account::begin(signature);
  return admitted;
}

void Auditor::judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
                    const Place& place) {
  Circumstances circumstances = circumstances_of(call, services_);
  {
    const std::scoped_lock lock(mutex_);
    const Schedule::Turn turn = schedule_.take_turn(signature);
    circumstances.first = turn.thorough;
    circumstances.turn = turn.number;
  }
  const Examination found = examine(call, results, circumstances);
  // A rule may leave a composite call wholly to the operators inside it.
  const bool passed_over =
      found.judgement.verdict == Verdict::exact && found.judged_elements == 0 && found.elements > 0;
  if (passed_over) return;
  account_.enter({signature, call, results, place, circumstances, found});
  if (options_.calls) append_to_file(*options_.calls, call_line(call, place, found));
}

void Auditor::note_unseen(std::string_view kind, std::string_view name) {
  account_.note_unseen(kind, name);
}

}  // namespace samebits::audit
