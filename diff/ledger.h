// What the comparison of two Parts has found so far, which decides whether more is a root.
#pragma once

#include <set>
#include <utility>

#include "diff/branches.h"
#include "diff/part_comparison.h"
#include "diff/readings.h"

namespace samebits::diff {

class Ledger {
 public:
  explicit Ledger(const Both<Side>& sides) : sides(sides) { outcome.compared.emplace_back(); }

  // Each does nothing if it has had that key, which for an aside is its text.
  void add(const std::string& key, Difference difference);
  void set_aside(const std::string& kind, const std::string& text);
  void note_unread(const std::string& text);
  [[nodiscard]] bool has(const std::string& key) const { return keys_.contains(key); }
  [[nodiscard]] bool has_cause(std::string_view cause) const;

  [[nodiscard]] Compared& compared() { return outcome.compared.front(); }
  [[nodiscard]] bool is_first_step() const { return outcome.compared.front().steps == 0; }
  // Whether the step holds one side's set-up and the loading of its checkpoint.
  [[nodiscard]] bool is_resuming() const { return resumed && is_first_step(); }

  Both<Side> sides;
  Outcome outcome;
  std::optional<std::size_t> resumed;  // the side that starts midway through the other
  // Some call gave different values for equal inputs.
  bool has_rounded = false;
  // Learned values differ, and a root accounts for that. Their hashes then tell nothing more.
  bool has_diverged = false;
  Branches branches;

 private:
  std::set<std::string> keys_;
};

// A Difference of verdict `state`.
Difference state_difference(std::string cause, const Both<Spot>& spots, std::size_t blamed);

}  // namespace samebits::diff
