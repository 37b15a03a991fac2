#include "diff/causes.h"

#include <fmt/format.h>

#include <algorithm>

#include "trace/causes/keys.h"
#include "verdict/replay/contrast.h"

namespace samebits::diff {
namespace {

namespace makeup = causes::makeup;

class Measurements {
 public:
  explicit Measurements(const Both<const Judgement*>& judgements) : judgements_(judgements) {}

  Both<std::string> operator[](const char* key) const {
    return {replay::fact_in(judgements_[0]->measured, key),
            replay::fact_in(judgements_[1]->measured, key)};
  }
  [[nodiscard]] bool known(const char* key) const {
    return judgements_[0]->measured.contains(key) && judgements_[1]->measured.contains(key);
  }
  [[nodiscard]] bool differ(const char* key) const {
    return known(key) && (*this)[key][0] != (*this)[key][1];
  }
  [[nodiscard]] bool agree(const char* key) const { return known(key) && !differ(key); }
  [[nodiscard]] bool made_of(const char* what) const {
    return agree(causes::kMakeup) && (*this)[causes::kMakeup][0] == what;
  }

 private:
  const Both<const Judgement*>& judgements_;
};

// The suites' contrast speaks of "here" and "there", after the cause.
std::string in_terms_of_sides(const Contrast& found) {
  std::string text = found.sentence.substr(found.cause.size() + 2);
  for (const auto& [word, side] : {std::pair{" here", " in A"}, {" there", " in B"}}) {
    const std::string_view old = word;
    for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos;) {
      text.replace(at, old.size(), side);
    }
  }
  return "Measured: " + text + ".";
}

std::optional<MeasuredCause> by_models(const Both<const Judgement*>& judgements) {
  const std::optional<Contrast> found = contrast(judgements[0]->measured, judgements[1]->measured);
  constexpr std::array kOfRounding{"order", "fma", "math-library", "matrix-unit"};
  if (!found || std::ranges::count(kOfRounding, found->cause) == 0) return std::nullopt;
  return MeasuredCause{found->cause, in_terms_of_sides(*found)};
}

std::optional<MeasuredCause> by_probes(const Measurements& seen) {
  if (seen.differ(causes::kFusedProducts)) {
    const Both<std::string> fused = seen[causes::kFusedProducts];
    return {{"fma", fmt::format("Both results were replayed exactly. Products that were fused with "
                                "their sum: {} in A; {} in B.",
                                fused[0], fused[1])}};
  }
  if (seen.differ(causes::kFunctionPrint)) {
    return {{"math-library",
             "The kernels also differ on probes that only their elementary functions can change."}};
  }
  if (seen.differ(causes::kSumsPrint)) {
    return {{"order", "The kernels also differ on probes that only the order of sums can change."}};
  }
  if (seen.agree(causes::kSumsPrint) && seen.differ(causes::kWholePrint)) {
    return {{"fma",
             "The kernels agree on probes whose products are exact, and differ on others: they add "
             "in one order, and round products differently."}};
  }
  return std::nullopt;
}

// Where the operation consists of so little that one cause is left.
std::optional<MeasuredCause> by_makeup(const Measurements& seen) {
  if (seen.made_of(makeup::kFunction)) {
    return {{"math-library",
             "Each result is an elementary function of one element or draw, so it is that "
             "function's implementation that differs."}};
  }
  if (seen.made_of(makeup::kSums)) {
    return {
        {"order", seen.known(causes::kFunctionPrint)
                      ? "The kernels' functions agree on probes, which leaves their sums."
                      : "The operation only adds, so it is the order of its sums that differs."}};
  }
  if (!seen.made_of(makeup::kFormula) || !seen.known(causes::kOwnProducts)) return std::nullopt;
  const Both<std::string> products = seen[causes::kOwnProducts];
  if (products[0] != products[1]) {
    return {
        {"fma", fmt::format("A probe shows the products of PyTorch's own kernels {} in A and {} "
                            "in B.",
                            products[0], products[1])}};
  }
  return {{"order", fmt::format("A probe shows the products of PyTorch's own kernels {} on both "
                                "sides, which leaves the order of the operations.",
                                products[0])}};
}

}  // namespace

std::optional<MeasuredCause> measured_cause(const Both<const Judgement*>& judgements) {
  if (judgements[0] == nullptr || judgements[1] == nullptr) return std::nullopt;
  const Measurements seen(judgements);
  for (std::size_t side = 0; side < 2; ++side) {
    if (judgements.at(side)->measured.contains(causes::kUnrepeatable)) {
      return {{"atomics", fmt::format("{}'s kernel gave two results for one probe: its threads add "
                                      "in no set order.",
                                      kSideNames.at(side))}};
    }
  }
  const auto is_fast = [](const Judgement* one) { return one->cause == "fast-convolution"; };
  if (seen.differ(causes::kTilesPrint) || is_fast(judgements[0]) != is_fast(judgements[1])) {
    return {{"fast-convolution",
             "One kernel rounds where direct sums are exact, as Winograd's and Fourier's "
             "convolutions do."}};
  }
  if (auto found = by_models(judgements)) return found;
  if (auto found = by_probes(seen)) return found;
  return by_makeup(seen);
}

}  // namespace samebits::diff
