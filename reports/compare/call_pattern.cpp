#include "reports/compare/call_pattern.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/glob.h"
#include "reports/audits.h"
#include "reports/file/json_reader.h"
#include "reports/machines.h"

namespace samebits {
namespace {

constexpr std::array<std::string_view, 8> kTensorTraits{
    "contiguous", "channels-last", "permuted", "sliced",
    "expanded",   "strided-rows",  "unlike",   "non-finite"};

bool lie_alike(const AuditedTensor& one, const AuditedTensor& other) {
  for (std::size_t dim = 0; dim < one.shape.size(); ++dim) {
    if (one.shape[dim] > 1 && one.strides[dim] != other.strides[dim]) return false;
  }
  return true;
}

bool has_trait(const AuditedTensor& tensor, std::string_view trait, const AuditFinding& finding) {
  if (trait == "non-finite") return !tensor.finite;
  if (trait == "strided-rows") {
    return !tensor.shape.empty() && tensor.shape.back() > 1 && tensor.strides.back() != 1;
  }
  if (trait == "unlike") {
    return std::ranges::any_of(finding.tensors, [&](const AuditedTensor& other) {
      return other.shape == tensor.shape && !lie_alike(tensor, other);
    });
  }
  return trait == layout_of(tensor.shape, tensor.strides);
}

bool tensor_fits(const TensorPattern& pattern, const AuditedTensor& tensor,
                 const AuditFinding& finding) {
  double elements = 1;
  for (const std::int64_t extent : tensor.shape) elements *= static_cast<double>(extent);
  const auto has = [&](const std::string& trait) { return has_trait(tensor, trait, finding); };
  return matches_glob(pattern.name, tensor.name) &&
         (pattern.formats.empty() || std::ranges::count(pattern.formats, tensor.format) > 0) &&
         (pattern.traits.empty() || std::ranges::any_of(pattern.traits, has)) &&
         elements >= pattern.least_elements && tensor.largest >= pattern.least_magnitude;
}

std::string read_tensor_trait(const JsonNode& node) {
  if (std::ranges::count(kTensorTraits, node.text()) == 0) {
    node.fail("unknown trait " + in_quotes(node.text()));
  }
  return node.text();
}

std::string read_format_name(const JsonNode& node) {
  return std::string(name_of(node.word(format_named, "format")));
}

TensorPattern read_tensor_pattern(const JsonNode& node) {
  node.allow_only({"name", "formats", "traits", "least_elements", "least_magnitude"});
  TensorPattern pattern{.name = node.at("name").nonempty_text()};
  if (node.has("formats")) pattern.formats = node.at("formats").list(read_format_name);
  if (node.has("traits")) pattern.traits = node.at("traits").list(read_tensor_trait);
  if (node.has("least_elements")) pattern.least_elements = node.at("least_elements").number();
  if (node.has("least_magnitude")) pattern.least_magnitude = node.at("least_magnitude").number();
  return pattern;
}

}  // namespace

bool CallPattern::fits(const AuditFinding& finding) const {
  const auto is_called = [&](const std::string& glob) {
    return matches_glob(glob, finding.judgement.operation);
  };
  const auto is_met = [&](const TensorPattern& pattern) {
    return std::ranges::any_of(finding.tensors, [&](const AuditedTensor& tensor) {
      return tensor_fits(pattern, tensor, finding);
    });
  };
  const auto is_given = [&](const auto& argument) {
    return matches_glob(argument.second, fact(finding.arguments, argument.first));
  };
  const auto is_reached = [&](const auto& bound) {
    const std::string text = fact(finding.arguments, bound.first);
    double value = 0;
    return std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc() &&
           value >= bound.second;
  };
  return finding.backend.starts_with("torch-" + device) &&
         std::ranges::any_of(operators, is_called) && std::ranges::all_of(tensors, is_met) &&
         std::ranges::all_of(arguments, is_given) && std::ranges::all_of(least, is_reached);
}

CallPattern read_call_pattern(const JsonNode& node) {
  node.allow_only({"operators", "device", "tensors", "arguments", "least"});
  CallPattern pattern;
  pattern.operators = node.at("operators").texts();
  if (pattern.operators.empty()) node.at("operators").fail("it needs at least one pattern");
  pattern.device = node.at("device").text();
  if (pattern.device != "cpu" && pattern.device != "cuda") {
    node.at("device").fail(R"(expected "cpu" or "cuda")");
  }
  if (node.has("tensors")) pattern.tensors = node.at("tensors").list(read_tensor_pattern);
  if (node.has("arguments")) pattern.arguments = node.at("arguments").facts();
  if (node.has("least")) {
    for (const JsonNode& bound : node.at("least").items()) {
      bound.allow_only({"argument", "value"});
      pattern.least[bound.at("argument").nonempty_text()] = bound.at("value").number();
    }
  }
  if (pattern.tensors.empty() && pattern.arguments.empty() && pattern.least.empty()) {
    node.fail("the pattern is too wide: it must name a tensor or an argument");
  }
  return pattern;
}

}  // namespace samebits
