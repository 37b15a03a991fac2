// What a recording adds to Judgement::measured, beside the keys of verdict/replay/facts.h.
#pragma once

namespace samebits::causes {

// What an operator's arithmetic consists of, and so what can differ in it.
inline constexpr const char* kMakeup = "makeup";
namespace makeup {
inline constexpr const char* kFunction = "function";  // an elementary one, of each element or draw
inline constexpr const char* kSums = "sums";          // which no product enters unrounded
inline constexpr const char* kProducts = "products";  // sums of products of the inputs
inline constexpr const char* kFormula = "formula";    // basic operations alone
inline constexpr const char* kMixed = "mixed";        // functions, and sums of products
}  // namespace makeup

// Hashes of a kernel's results on probes that only one thing can change.
inline constexpr const char* kTilesPrint = "tiles_print";        // a fast convolution
inline constexpr const char* kFunctionPrint = "function_print";  // the math library
inline constexpr const char* kSumsPrint = "sums_print";          // the order of additions
// On values with all their bits, which anything can change.
inline constexpr const char* kWholePrint = "whole_print";

// Present if one probe gave two results.
inline constexpr const char* kUnrepeatable = "unrepeatable";
// "fused" or "rounded": the products of PyTorch's own kernels on that device.
inline constexpr const char* kOwnProducts = "own_products";
// The products that were fused in the model that gave every bit of this very call, or "none".
inline constexpr const char* kFusedProducts = "fused_products";

}  // namespace samebits::causes
