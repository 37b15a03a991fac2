#include "trace/causes/prints.h"

#include <algorithm>

#include "core/error.h"
#include "core/hash.h"
#include "trace/causes/keys.h"
#include "trace/estimate/nature.h"

namespace samebits::causes {
namespace {

constexpr std::size_t kLargestPrinted = std::size_t{1} << 24;
// Two kernels may agree on a few results by chance, so a small call gets several probes.
constexpr std::size_t kEnoughElements = std::size_t{1} << 15;
constexpr std::size_t kMostRounds = 12;
constexpr std::size_t kPrintWidth = 8;

// Threads may add to one place at once in these, as in any kernel of a GPU.
constexpr std::string_view kScattering = "index_add index_put _index_put_impl scatter_add";

OperatorCall probe_of(const OperatorCall& call, const Print& print, Random& random) {
  OperatorCall probe = call;
  change_each_operand(probe.arguments, [&](const Ref& ref, Operand& operand) {
    const Tensor& tensor = operand.tensor;
    if (operand.number || tensor.size() == 0 ||
        std::ranges::count(kFloatFormats, tensor.format()) == 0) {
      return;
    }
    std::vector<double> values(tensor.size());
    print.fill({call, ref.name, tensor, values, random});
    operand.tensor = tensor.with_values(values);
  });
  // A factor would make exact products inexact, and dropout would make the probe random.
  for (auto& [name, value] : probe.arguments) {
    double* number = value.as<double>();
    if (number == nullptr || *number == 0) continue;
    if (name == "alpha" || name == "beta") *number = 1;
    if (name == "dropout_p") *number = 0;
  }
  return probe;
}

// A layer's further results are workspaces, or differ from device to device.
void add_results(Hash& hash, const Family& family, const OperatorCall& probe,
                 const Results& results) {
  const std::size_t count = family.makeup == std::string_view(makeup::kMixed) ? 1 : results.size();
  for (std::size_t n = 0; n < count; ++n) {
    const auto* operand = results.at(n).value.as<Operand>();
    if (operand != nullptr && estimation::role_of(probe, results, n) != estimation::Role::scratch) {
      hash.add(operand->tensor);
    }
  }
}

}  // namespace

std::size_t elements_of(const OperatorCall& call, const Results& results) {
  std::size_t elements = 0;
  const auto count = [&](const Ref&, const Operand& operand) { elements += operand.tensor.size(); };
  for_each_operand(call.arguments, count);
  for_each_operand(results, count);
  return elements;
}

Facts prints_of(const Family& family, const OperatorCall& call, const Results& results,
                const Rerun& rerun) {
  const std::size_t elements = elements_of(call, results);
  if (elements == 0 || elements > kLargestPrinted) return {};
  const std::size_t rounds = std::clamp<std::size_t>(kEnoughElements / elements, 1, kMostRounds);
  const auto take = [&](const Print& print) {
    Random random(print.key);
    Hash hash;
    for (std::size_t round = 0; round < rounds; ++round) {
      const OperatorCall probe = probe_of(call, print, random);
      add_results(hash, family, probe, rerun(probe));
    }
    return hash.text().substr(0, kPrintWidth);
  };
  bool may_race = estimation::is_among(call.op, kScattering);
  for_each_operand(call.arguments, [&](const Ref&, const Operand& operand) {
    may_race = may_race || operand.device != "cpu";
  });
  Facts facts;
  try {
    for (const Print& print : family.prints) facts[print.key] = take(print);
    if (may_race && family.makeup != std::string_view(makeup::kFunction)) {
      const std::string once = take({kWholePrint, fill_whole});
      if (once != take({kWholePrint, fill_whole})) facts[kUnrepeatable] = "yes";
    }
  } catch (const Unsupported&) {
    return facts;
  }
  return facts;
}

// The square of 1 + 2^-23 needs 47 bits, and the other term takes the first 24 away.
bool fuses_products(const std::string& device, const Rerun& rerun) {
  constexpr std::int64_t kLength = 64;  // whole vectors
  constexpr double kFactor = 1 + 0x1p-23;
  const auto filled = [&](double value) {
    return Operand{Tensor::of(Format::float32, {kLength}, std::vector(kLength, value)), device};
  };
  const Results results = rerun({{.name = "aten::add", .overload = "Tensor"},
                                 {{"self", filled(-kFloat32.round(kFactor * kFactor))},
                                  {"other", filled(kFactor)},
                                  {"alpha", kFactor}}});
  return std::get<Operand>(results.at(0).value).tensor.values().front() != 0;
}

}  // namespace samebits::causes
