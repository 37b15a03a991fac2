#include "record/calls/sampler.h"

#include <utility>

namespace samebits::record {
namespace {

// In elements, with an overhead for each call. So a pass may have 16,384 small calls, and the rest
// of the program a few thousand.
constexpr std::uint64_t kOverhead = std::uint64_t{1} << 14;
constexpr std::array<std::uint64_t, 5> kCredits{1 << 26, 1 << 24, 1 << 28, 1 << 28, 1 << 28};

}  // namespace

bool Sampler::admit(const Options& options, const Call& call) {
  const bool all = options.judges_all_of(call.step);
  if (!all && !options.sample) return false;
  // The schedule counts every call, so that asking for one step changes no other's sample.
  const bool sampled = schedule_.admit(call.op, call.signature, call.elements);
  if (std::exchange(step_, call.step) != call.step) spent_ = {};
  // An optimizer's first step starts from zeros, which hide much of its arithmetic.
  const bool is_early = call.step == 1 || (call.step == 2 && call.stage == Stage::optimizer);
  const auto stage = static_cast<std::size_t>(call.stage);
  if (!is_early || spent_.at(stage) >= kCredits.at(stage)) return all || sampled;
  spent_.at(stage) += kOverhead + call.elements;
  return true;
}

}  // namespace samebits::record
