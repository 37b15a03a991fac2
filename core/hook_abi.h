// The C boundary between the hook, which is compiled against the user's PyTorch, and libsamebits,
// which makes every decision. Bytes are those of core/packet.h. Not a public interface: both sides
// come from one installation. No exception crosses it, and any thread may call.
#pragma once

#include <cstddef>
#include <cstdint>

namespace samebits {

// What the hook does with every call of an operator.
enum class Handling : std::uint8_t {
  ignore,         // it computes nothing, and nor does what it calls
  look_inside,    // only what it calls is judged
  judge,          // what it calls is its own affair
  judge_and_look  // both
};

struct HookBytes {
  const char* data;
  std::size_t size;
};

// Something of the hook's, which the receiver must release unless it is null.
struct HookLoan {
  void* thing;
  void (*release)(void* thing);
};

// Hands bytes back. They last until it returns, and their tensors as long as the loan.
struct HookReply {
  void* context;
  void (*give)(void* context, HookBytes bytes, HookLoan loan);
};

// Each replies with an empty text and its answer and returns true, or with the text of an error.
struct HookServices {
  // An OperatorCall gives its Results. It runs on copies with the same strides, on each operand's
  // device, unseen by the hook and by autograd, and draws from a generator of its own.
  bool (*rerun)(HookBytes call, HookReply reply);
  // A device's name gives its Description, as the switches stand now.
  bool (*describe)(HookBytes device, HookReply reply);
};

}  // namespace samebits

extern "C" {

// Starts an audit of this process, which leaves its journal in `folder`. Null if it cannot.
void* samebits_hook_begin(const char* folder, samebits::HookServices services);
// Once for each Operator. Returns its number.
std::uint32_t samebits_hook_meet(void* audit, samebits::HookBytes op, samebits::Handling* handling);
// Counts a call, and says whether to judge it. Calls of one `signature` differ in values alone.
bool samebits_hook_admit(void* audit, std::uint32_t op, std::uint64_t signature,
                         std::uint64_t elements);
// An admitted call's OperatorCall, Results and Place.
void samebits_hook_judge(void* audit, std::uint64_t signature, samebits::HookBytes call);
// Counts something that could not be seen, such as "compiled graphs", with an example's name.
void samebits_hook_unseen(void* audit, const char* kind, const char* name);
void samebits_hook_end(void* audit);
}
