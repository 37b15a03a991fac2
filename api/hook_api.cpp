// The functions of core/hook_abi.h.

#include "audit/auditor.h"
#include "core/hook_abi.h"
#include "core/packet.h"
#include "trace/handling.h"

using samebits::Handling;
using samebits::HookBytes;
using samebits::Unpacker;
using samebits::audit::Auditor;

void* samebits_hook_begin(const char* folder, samebits::HookServices services) {
  return new Auditor(folder, services);
}

std::uint32_t samebits_hook_meet(void* audit, HookBytes op, Handling* handling) {
  const samebits::Operator met = Unpacker({op.data, op.size}).op();
  *handling = handling_of(met);
  return static_cast<Auditor*>(audit)->meet(met);
}

bool samebits_hook_admit(void* audit, std::uint32_t op, std::uint64_t signature,
                         std::uint64_t elements) {
  return static_cast<Auditor*>(audit)->admit(op, signature, elements);
}

void samebits_hook_judge(void* audit, std::uint64_t signature, HookBytes call) {
  Unpacker packet({call.data, call.size});
  const samebits::OperatorCall made = packet.call();
  const samebits::Results results = packet.values();
  static_cast<Auditor*>(audit)->judge(signature, made, results, packet.place());
}

void samebits_hook_unseen(void* audit, const char* kind, const char* name) {
  static_cast<Auditor*>(audit)->note_unseen(kind, name);
}

void samebits_hook_end(void* audit) { delete static_cast<Auditor*>(audit); }
