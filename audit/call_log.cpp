#include "audit/call_log.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace samebits::audit {

std::string call_line(const OperatorCall& call, const Place& place, const Examination& found) {
  using Json = nlohmann::ordered_json;
  constexpr std::array kBases{"rule", "estimate", "none"};
  const Judgement& judgement = found.judgement;
  Json line{{"operation", call.op.name},
            {"overload", call.op.overload},
            {"verdict", name_of(judgement.verdict)},
            {"cause", judgement.cause},
            {"requested", judgement.requested()},
            {"basis", kBases.at(static_cast<std::size_t>(found.basis))},
            {"detail", judgement.detail},
            {"on_probe", found.probe.has_value()},
            {"elements", found.elements},
            {"judged_elements", found.judged_elements},
            {"step", place.step},
            {"line", place.line},
            {"module", place.module},
            {"backward", place.backward}};
  for_each_operand(call.arguments, [&](const Ref& ref, const Operand& operand) {
    line["tensors"][ref.text()] =
        fmt::format("{} {}", name_of(operand.tensor.format()), shape_text(operand.tensor.shape()));
  });
  if (const auto& worst = judgement.worst) {
    line["worst"] = fmt::format("{}[{}]: got {}, true {}, allowance {:.3g}", worst->output,
                                worst->index, worst->got, worst->truth, worst->allowance);
  }
  return line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace samebits::audit
