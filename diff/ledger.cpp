#include "diff/ledger.h"

#include <algorithm>

namespace samebits::diff {
namespace {

constexpr std::size_t kMostOfEach = 200;

}  // namespace

// Once the list is full, it takes only what would change the verdict.
void Ledger::add(const std::string& key, Difference difference) {
  const bool has_room = outcome.differences.size() < kMostOfEach ||
                        difference.gravity() > outcome.gravest()->gravity();
  if (has_room && keys_.insert(key).second) outcome.differences.push_back(std::move(difference));
}

void Ledger::set_aside(const std::string& kind, const std::string& text) {
  if (outcome.asides.size() < kMostOfEach && keys_.insert(text).second) {
    outcome.asides.push_back({.kind = kind, .text = text});
  }
}

void Ledger::note_unread(const std::string& text) {
  if (outcome.unread.size() < kMostOfEach && keys_.insert(text).second) {
    outcome.unread.push_back(text);
  }
}

bool Ledger::has_cause(std::string_view cause) const {
  return std::ranges::count(outcome.differences, cause, &Difference::cause) > 0;
}

Difference state_difference(std::string cause, const Both<Spot>& spots, std::size_t blamed) {
  return {.verdict = Verdict::state, .cause = std::move(cause), .spots = spots, .blamed = blamed};
}

}  // namespace samebits::diff
