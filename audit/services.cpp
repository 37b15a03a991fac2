#include "audit/services.h"

#include "core/error.h"
#include "core/packet.h"

namespace samebits::audit {
namespace {

// The reply's tensors last only as long as the callback, so they are copied there.
struct Answer {
  std::string bytes;
  Results results;
};

void keep_bytes(void* context, HookBytes bytes) {
  static_cast<Answer*>(context)->bytes.assign(bytes.data, bytes.size);
}

void keep_results(void* context, HookBytes bytes) {
  Answer& answer = *static_cast<Answer*>(context);
  Unpacker reply({bytes.data, bytes.size});
  answer.bytes = reply.text();
  if (reply.at_end()) return;
  answer.results = reply.values();
  change_each_operand(answer.results, [](const Ref&, Operand& operand) {
    operand.tensor = operand.tensor.clone();
  });
}

}  // namespace

std::string device_of(const OperatorCall& call) {
  std::string device = "cpu";
  for_each_operand(call.arguments, [&](const Ref&, const Operand& operand) {
    if (operand.device != "cpu") device = operand.device;
  });
  // A factory has no tensor to go by.
  const Value* asked = find_value(call.arguments, "device");
  const auto* name = asked == nullptr ? nullptr : asked->as<std::string>();
  return device == "cpu" && name != nullptr && name->starts_with("cuda:") ? *name : device;
}

Circumstances circumstances_of(const OperatorCall& call, const HookServices& services) {
  const auto rerun = [services](const OperatorCall& other) {
    const std::string bytes = Packer()(other).bytes();
    Answer answer;
    if (!services.rerun({bytes.data(), bytes.size()}, {&answer, keep_results})) {
      throw Unsupported(answer.bytes);
    }
    return std::move(answer.results);
  };
  const auto description = [services, &call] {
    const std::string device = device_of(call);
    Answer answer;
    const bool described = services.describe({device.data(), device.size()}, {&answer, keep_bytes});
    Unpacker reply(answer.bytes);
    const std::string complaint = reply.text();
    if (!described) throw Error(complaint);
    return reply.description();
  };
  return {.rerun = rerun, .description = description};
}

}  // namespace samebits::audit
