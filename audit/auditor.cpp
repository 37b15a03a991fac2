#include "audit/auditor.h"

#include <fmt/format.h>

#include "audit/call_log.h"
#include "audit/services.h"
#include "trace/examine.h"

namespace samebits::audit {

Auditor::Auditor(std::filesystem::path folder, HookServices services)
    : folder_(std::move(folder)), services_(services) {
  if (const char* file = std::getenv("SAMEBITS_AUDIT_CALLS")) calls_.open(file);
}

std::uint32_t Auditor::meet(Operator op) {
  const std::scoped_lock lock(mutex_);
  operators_.push_back(std::move(op));
  return static_cast<std::uint32_t>(operators_.size() - 1);
}

bool Auditor::admit(std::uint32_t /*op*/, std::uint64_t /*signature*/, std::uint64_t /*elements*/) {
  return true;
}

void Auditor::judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
                    const Place& place) {
  Circumstances circumstances = circumstances_of(call, services_);
  {
    const std::scoped_lock lock(mutex_);
    circumstances.first = judged_[signature]++ == 0;
  }
  const Examination found = examine(call, results, circumstances);
  const std::scoped_lock lock(mutex_);
  if (calls_.is_open()) calls_ << call_line(call, place, found) << std::flush;
}

void Auditor::note_unseen(std::string_view kind, std::string_view name) {
  fmt::print(stderr, "unseen: {} {}\n", kind, name);
}

}  // namespace samebits::audit
