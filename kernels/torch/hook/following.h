// What an observer that records is told of every call, beyond what an audit needs.
#pragma once

#include "core/calls_abi.h"
#include "kernels/torch/hook/values.h"

namespace samebits::hook {

// An operator's arguments, and then what it returns.
struct SlotName {
  std::string name;
  int traits = 0;  // of calls::SlotTrait
};

inline std::vector<SlotName> slots_of(const c10::FunctionSchema& schema) {
  std::vector<SlotName> slots;
  for (const c10::Argument& argument : schema.arguments()) {
    c10::TypePtr type = argument.type();
    while (type->containedTypeSize() > 0) type = type->containedType(0);
    int traits = is_changed(schema, slots.size()) ? calls::kChanged : 0;
    if (argument.is_out()) traits |= calls::kOut;
    if (type->isSubtypeOf(*c10::NumberType::get()) && type->kind() != c10::TypeKind::IntType) {
      traits |= calls::kScalar;
    }
    slots.push_back({argument.name(), traits});
  }
  for (const c10::Argument& returned : schema.returns()) {
    const bool is_argument = returned.alias_info() != nullptr && returned.alias_info()->isWrite();
    slots.push_back({returned.name(), calls::kReturned | (is_argument ? calls::kChanged : 0)});
  }
  return slots;
}

struct Beginning {
  std::uint32_t op = 0;
  Inputs inputs;
  calls::Sight sight = calls::Sight::whole;
  std::optional<at::Device> cuda;
  std::optional<std::uint32_t> within;  // the outermost operator, if it is another
  const void* lead = nullptr;           // these two are as in a calls::Scene
  std::int64_t lead_extent = 0;
};

// A call that has begun. One that throws does not end.
class Followed {
 public:
  virtual ~Followed() = default;
  // `inputs` is empty unless the call has replaced some of its arguments.
  virtual void ends(Inputs inputs, Inputs returned) = 0;
  // As Observer::admit.
  virtual bool admit(std::uint64_t signature, std::uint64_t elements) = 0;
};

class Follower {
 public:
  virtual ~Follower() = default;

  // Once for each operator, when it has been met. Returns whether its idle calls matter.
  virtual bool name_slots(std::uint32_t op, const Operator& met,
                          const std::vector<SlotName>& slots) = 0;
  virtual std::unique_ptr<Followed> begins(const Beginning& call) = 0;
  // A torch.autograd.Function or a compiled graph is given these. Its own calls make no nodes.
  virtual void function_begins(Inputs inputs) = 0;
  // The outermost call of this thread is over, and has been judged.
  virtual void rests() = 0;
  virtual void node_runs(std::uint64_t node) = 0;
};

}  // namespace samebits::hook
