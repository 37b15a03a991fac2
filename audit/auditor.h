// One process's audit: decides which calls to judge, judges them and keeps the account.
#pragma once

#include <filesystem>
#include <mutex>
#include <vector>

#include "audit/account.h"
#include "audit/options.h"
#include "audit/schedule.h"
#include "core/hook_abi.h"

namespace samebits::audit {

class Auditor {
 public:
  // The folder is a Session's.
  Auditor(const std::filesystem::path& folder, HookServices services);

  std::uint32_t meet(const Operator& op);
  bool admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements);
  void judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
             const Place& place);
  void note_unseen(std::string_view kind, std::string_view name);

 private:
  Options options_;
  HookServices services_;
  Account account_;
  std::mutex mutex_;
  std::vector<Journal::Row> operators_;
  Schedule schedule_;
};

}  // namespace samebits::audit
