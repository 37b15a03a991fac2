#include "diff/branches.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace samebits::diff {
namespace {

// Steps in a row. The further the weights are apart, the longer values can keep two ways apart.
constexpr int kStreakWhenNear = 3;
constexpr int kStreakWhenFar = 8;
constexpr std::size_t kMostKindsOfCall = std::size_t{1} << 16;

std::uint64_t kind_of(const CallPrint& call) {
  const std::hash<std::string_view> hash;
  return hash(call.operation) ^ std::rotl(hash(call.module), 21) ^
         std::rotl(hash(call.backward), 42);
}

}  // namespace

std::optional<Difference> Branches::confirmed(const Steps& steps, const CallPrint& call,
                                              Difference seen) {
  const std::size_t side = seen.blamed;
  const std::uint64_t kind = kind_of(call);
  streak_ = std::exchange(latest_, kind + side) == kind + side ? streak_ + 1 : 1;
  was_asked_ = true;
  if (streak_ == 1) first_ = std::move(seen);
  const bool is_near = distance_in(steps, Role::parameter, earliest).value_or(0) <= kNear;
  const bool is_new = !made_[1 - side].contains(kind);
  if (is_near && is_new) return first_;
  // One run's gradients may stay above a limit for as long as they like.
  const bool clips = call.phase == record::Phase::forward && call.module.empty() &&
                     writes_trained_state(*steps[side], call);
  if (clips || streak_ < (is_near ? kStreakWhenNear : kStreakWhenFar)) return std::nullopt;
  return first_;
}

void Branches::end_step(const Steps& steps) {
  if (!std::exchange(was_asked_, false)) streak_ = 0;
  for (const std::size_t side : {0, 1}) {
    if (made_[side].size() > kMostKindsOfCall) continue;
    for (const CallPrint& call : steps[side]->calls) made_[side].insert(kind_of(call));
  }
}

}  // namespace samebits::diff
