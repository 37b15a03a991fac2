#include "audit/services.h"

#include "core/error.h"
#include "core/packet.h"

namespace samebits::audit {
namespace {

struct Answer {
  std::string bytes;
  std::shared_ptr<void> loan;
};

void keep(void* context, HookBytes bytes, HookLoan loan) {
  Answer& answer = *static_cast<Answer*>(context);
  if (loan.thing != nullptr) answer.loan.reset(loan.thing, loan.release);
  answer.bytes.assign(bytes.data, bytes.size);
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
    const bool ran = services.rerun({bytes.data(), bytes.size()}, {&answer, keep});
    Unpacker reply(answer.bytes);
    const std::string complaint = reply.text();
    if (!ran) throw Unsupported(complaint);
    Results results = reply.values();
    change_each_operand(results, [&](const Ref&, Operand& operand) {
      const Tensor& lent = operand.tensor;
      operand.tensor = Tensor::over(lent.format(), lent.storage(), answer.loan)
                           .view(lent.shape(), lent.strides(), lent.offset());
    });
    return results;
  };
  const auto description = [services, &call] {
    const std::string device = device_of(call);
    Answer answer;
    const bool described = services.describe({device.data(), device.size()}, {&answer, keep});
    Unpacker reply(answer.bytes);
    const std::string complaint = reply.text();
    if (!described) throw Error(complaint);
    return reply.description();
  };
  return {.rerun = rerun, .description = description};
}

}  // namespace samebits::audit
