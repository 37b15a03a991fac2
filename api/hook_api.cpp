// The functions of core/hook_abi.h.

#include <atomic>
#include <cstdio>

#include "api/serving.h"
#include "audit/auditor.h"
#include "core/packet.h"
#include "trace/handling.h"

namespace samebits {
namespace {

std::atomic_flag has_complained;  // once is enough, as every later call may fail alike

using audit::Auditor;

// Whatever goes wrong must neither reach the program nor pass in silence.
template <class Work>
void accounting_for_failure(void* audit, Work work) noexcept {
  try {
    try {
      work(*static_cast<Auditor*>(audit));
    } catch (const std::exception& error) {
      static_cast<Auditor*>(audit)->note_unseen("calls that could not be judged", error.what());
    }
  } catch (const std::exception& error) {
    if (has_complained.test_and_set()) return;
    std::fprintf(stderr, "samebits: the audit is incomplete: %s\n", error.what());
  }
}

}  // namespace
}  // namespace samebits

using samebits::accounting_for_failure;
using samebits::DefaultEnvironment;
using samebits::Handling;
using samebits::HookBytes;
using samebits::HookServices;
using samebits::Unpacker;
using samebits::audit::Auditor;

void* samebits_hook_begin(const char* folder, HookServices services) {
  const DefaultEnvironment environment;
  try {
    return new Auditor(folder, samebits::Serving::as_program(services));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "samebits: %s\n", error.what());
    return nullptr;
  }
}

std::uint32_t samebits_hook_meet(void* audit, HookBytes op, Handling* handling) {
  std::uint32_t number = 0;
  *handling = Handling::look_inside;
  accounting_for_failure(audit, [&](Auditor& auditor) {
    const samebits::Operator met = Unpacker({op.data, op.size}).op();
    const Handling chosen = handling_of(met);
    number = auditor.meet(met);
    *handling = chosen;
  });
  return number;
}

// Changing the environment would cost more than all the rest, and no verdict depends on this.
bool samebits_hook_admit(void* audit, std::uint32_t op, std::uint64_t signature,
                         std::uint64_t elements) {
  bool admitted = false;
  accounting_for_failure(
      audit, [&](Auditor& auditor) { admitted = auditor.admit(op, signature, elements); });
  return admitted;
}

void samebits_hook_judge(void* audit, std::uint64_t signature, HookBytes call) {
  const samebits::Serving serving;
  accounting_for_failure(audit, [&](Auditor& auditor) {
    Unpacker packet({call.data, call.size});
    const samebits::OperatorCall made = packet.call();
    const samebits::Results results = packet.values();
    auditor.judge(signature, made, results, packet.place());
  });
}

void samebits_hook_unseen(void* audit, const char* kind, const char* name) {
  accounting_for_failure(audit, [&](Auditor& auditor) { auditor.note_unseen(kind, name); });
}

void samebits_hook_end(void* audit) {
  const DefaultEnvironment environment;
  delete static_cast<Auditor*>(audit);
}
