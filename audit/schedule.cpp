#include "audit/schedule.h"

#include <algorithm>
#include <utility>

namespace samebits::audit {
namespace {

// Every call is judged until this is spent. A call costs its elements and an overhead, up to a
// limit: so the credit covers from 64 large calls to 2,048 small ones.
constexpr std::uint64_t kStartingCredit = std::uint64_t{1} << 24;
constexpr std::uint64_t kCallOverhead = std::uint64_t{1} << 13;
constexpr std::uint64_t kDearestCall = std::uint64_t{1} << 18;
// After that a call that is due takes a token, which bounds the share of judged calls even if no
// shape ever comes twice. Those with probes take one of a scarcer kind.
constexpr std::uint64_t kMostTokens = 2048;
constexpr std::uint64_t kCallsPerToken = 64;
constexpr std::uint64_t kMostThoroughTokens = 256;
constexpr std::uint64_t kMostThoroughTokensOfAll = 4096;
constexpr std::uint64_t kCallsPerThoroughToken = 2048;
// The first signatures of an operator need no token.
constexpr std::uint64_t kFreeSignatures = 2;
constexpr std::uint64_t kWidestMeanGap = 256;
// Beyond this many, signatures are forgotten and count as new.
constexpr std::size_t kMostSignatures = std::size_t{1} << 16;

// SplitMix64's output function.
std::uint64_t scrambled(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// On average as many calls as have been seen. A regular gap would meet the same one of several like
// layers every time.
std::uint64_t gap_after(std::uint64_t calls, std::uint64_t signature) {
  const std::uint64_t mean = std::min(calls, kWidestMeanGap);
  return (mean / 2) + (scrambled(signature + scrambled(calls)) % mean);
}

}  // namespace

Schedule::Schedule(bool all)
    : all_(all),
      starting_credit_(kStartingCredit),
      tokens_(kMostTokens),
      thorough_tokens_(all ? kMostThoroughTokensOfAll : kMostThoroughTokens) {}

Schedule::History& Schedule::history_of(std::uint64_t signature) {
  if (histories_.size() >= kMostSignatures && !histories_.contains(signature)) histories_.clear();
  return histories_[signature];
}

// At irregular calls, for the same reason as the gaps.
void Schedule::earn() {
  const std::uint64_t draw = scrambled(++calls_);
  if (draw % kCallsPerToken == 0 && tokens_ < kMostTokens) ++tokens_;
  if (draw % kCallsPerThoroughToken == 0 && thorough_tokens_ < kMostThoroughTokens) {
    ++thorough_tokens_;
  }
}

bool Schedule::admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements) {
  earn();
  History& history = history_of(signature);
  const bool is_new = history.due == 0;
  const bool is_due = history.calls++ >= history.due;
  const bool is_free = is_new && signatures_of_[op] < kFreeSignatures;
  if (is_due && tokens_ > 0) {
    --tokens_;
  } else if (!all_ && !is_free && starting_credit_ == 0) {
    return false;
  }
  const std::uint64_t price = std::min(kCallOverhead + elements, kDearestCall);
  if (!is_new || tokens_ == 0) starting_credit_ -= std::min(starting_credit_, price);
  if (is_due) history.due = history.calls + gap_after(history.calls, signature);
  if (is_new) {
    ++signatures_of_[op];
    history.thorough = is_free || thorough_tokens_ > 0;
    if (thorough_tokens_ > 0) --thorough_tokens_;
  }
  return true;
}

Schedule::Turn Schedule::take_turn(std::uint64_t signature) {
  History& history = history_of(signature);
  return {.number = history.turns++, .thorough = std::exchange(history.thorough, false)};
}

}  // namespace samebits::audit
