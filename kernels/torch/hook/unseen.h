// The kinds of things that the hook cannot see, as a summary names them. docs/hook.md explains
// each.
#pragma once

#include <string_view>

namespace samebits::hook::unseen {

inline constexpr std::string_view kCompiled = "compiled graphs";
inline constexpr std::string_view kCustom = "custom kernels";
inline constexpr std::string_view kProcesses = "other processes";
inline constexpr std::string_view kDevices = "other devices";
inline constexpr std::string_view kSubclass = "tensor subclasses";
inline constexpr std::string_view kSparse = "sparse tensors";
inline constexpr std::string_view kNested = "nested tensors";
inline constexpr std::string_view kOpaque = "quantized or oneDNN tensors";
inline constexpr std::string_view kLazy = "lazily conjugated, negated or zero tensors";
inline constexpr std::string_view kTransformed = "tensors of torch.func";
inline constexpr std::string_view kFormats = "other formats";
inline constexpr std::string_view kTangents = "forward-mode derivatives";
inline constexpr std::string_view kDeferred = "parameters left for a later step";
inline constexpr std::string_view kUncopied = "calls that could not be copied";

}  // namespace samebits::hook::unseen
