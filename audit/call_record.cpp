#include "audit/call_record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/views.h"
#include "reports/text.h"

namespace samebits::audit {
namespace {

constexpr std::size_t kMostTensors = 16;
constexpr std::size_t kWidestArgument = 100;
constexpr std::size_t kWidestPlace = 1000;
constexpr std::size_t kMostElementsAtOnce = std::size_t{1} << 20;

std::string real_text(double value) {
  if (!std::isfinite(value)) return fmt::format(R"(float("{}"))", value);
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string string_text(const std::string& text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    const bool plain = code >= ' ' && code <= '~' && c != '"' && c != '\\';
    literal += plain ? std::string(1, c) : fmt::format("\\x{:02x}", code);
  }
  return literal + "\"";
}

std::string item_text(const Value& value, std::optional<std::size_t> item,
                      const OperandText& operand_text) {
  if (const auto* operand = value.as<Operand>()) return operand_text(item, *operand);
  if (const auto* flag = value.as<bool>()) return *flag ? "True" : "False";
  if (const auto* integer = value.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* real = value.as<double>()) return real_text(*real);
  if (const auto* text = value.as<std::string>()) return string_text(*text);
  if (const auto* symbol = value.as<Symbol>()) return "torch." + symbol->name;
  return "None";
}

bool holds_tensors(const Value& value) {
  const auto* items = value.as<List>();
  return items != nullptr ? std::ranges::any_of(*items, holds_tensors)
                          : value.as<Operand>() != nullptr;
}

void measure(const Tensor& tensor, AuditedTensor& record) {
  if (tensor.size() > kMostElementsAtOnce) {
    const auto dim = static_cast<std::size_t>(
        std::ranges::find_if(tensor.shape(), [](std::int64_t extent) { return extent > 1; }) -
        tensor.shape().begin());
    const std::size_t half = tensor.extent(dim) / 2;
    measure(narrowed(tensor, dim, 0, half), record);
    measure(narrowed(tensor, dim, half, tensor.extent(dim) - half), record);
    return;
  }
  for (const double value : tensor.values()) {
    if (std::isfinite(value)) {
      record.largest = std::max(record.largest, std::abs(value));
    } else {
      record.finite = false;
    }
  }
}

AuditedTensor tensor_record(const Ref& ref, const Operand& operand) {
  const Tensor& tensor = operand.tensor;
  AuditedTensor record{ref.text(), std::string(name_of(tensor.format())), tensor.shape(),
                       tensor.strides()};
  if (!operand.complex) return record;
  record.format = fmt::format("complex{}", 16 * size_of(tensor.format()));
  record.shape.pop_back();
  record.strides.pop_back();
  for (std::int64_t& stride : record.strides) stride /= 2;
  return record;
}

}  // namespace

std::optional<Ref> worst_result(const Judgement& judgement) {
  if (!judgement.worst) return std::nullopt;
  const std::string& text = judgement.worst->output;
  const std::size_t bracket = text.find('[');
  Ref ref(text.substr(0, bracket));
  if (bracket != std::string::npos) {
    std::from_chars(text.data() + bracket + 1, text.data() + text.size(), ref.item.emplace());
  }
  return ref;
}

std::string python_text(const Value& value, const OperandText& operand_text) {
  const auto* items = value.as<List>();
  if (items == nullptr) return item_text(value, std::nullopt, operand_text);
  std::vector<std::string> texts(items->size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = item_text((*items)[i], i, operand_text);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

AuditFinding record_of(const OperatorCall& call, const Place& place, const Examination& found) {
  AuditFinding finding;
  finding.judgement = found.judgement;
  finding.step = static_cast<std::uint64_t>(place.step);
  finding.site = {clipped(place.file, kWidestPlace), static_cast<std::uint64_t>(place.line),
                  clipped(place.module, kWidestPlace), clipped(place.backward, kWidestPlace)};
  finding.on_probe = found.probe.has_value();
  // An optimizer's lists may hold every parameter; the item at fault is the one to name.
  const std::optional<std::size_t> item = worst_result(found.judgement).value_or("").item;
  for_each_operand(call.arguments, [&](const Ref& ref, const Operand& operand) {
    if (operand.number) {
      finding.arguments[ref.text()] = fmt::format("{}", fmt::join(operand.tensor.values(), ", "));
    } else if (finding.tensors.size() < kMostTensors && (!item || !ref.item || ref.item == item)) {
      finding.tensors.push_back(tensor_record(ref, operand));
    }
  });
  for (const auto& [name, value] : call.arguments) {
    if (!holds_tensors(value))
      finding.arguments[name] = clipped(python_text(value), kWidestArgument);
  }
  return finding;
}

void measure_tensors(const OperatorCall& call, AuditFinding& finding) {
  for_each_operand(call.arguments, [&](const Ref& ref, const Operand& operand) {
    const auto record = std::ranges::find(finding.tensors, ref.text(), &AuditedTensor::name);
    if (record != finding.tensors.end()) measure(operand.tensor, *record);
  });
}

}  // namespace samebits::audit
