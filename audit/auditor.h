// One process's audit: decides which calls to judge, judges them and keeps the account.
#pragma once

#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "core/hook_abi.h"
#include "trace/examination.h"

namespace samebits::audit {

class Auditor {
 public:
  Auditor(std::filesystem::path folder, HookServices services);

  std::uint32_t meet(Operator op);
  bool admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements);
  void judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
             const Place& place);
  void note_unseen(std::string_view kind, std::string_view name);

 private:
  std::filesystem::path folder_;
  HookServices services_;
  std::ofstream calls_;
  std::mutex mutex_;
  std::deque<Operator> operators_;
  std::map<std::uint64_t, std::uint64_t> judged_;
};

}  // namespace samebits::audit
