// What a difference in bits is measured to go with.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "reports/compare/members.h"

namespace samebits {

enum class Factor : unsigned char {
  instruction_set,
  threads,
  torch_build,
  library_build,
  device,
  tf32,
  machine,
  environment,
  kernel_family,
  repetition,
};
inline constexpr std::size_t kFactorCount = 10;

// Factors that changed together, so that the data cannot tell them apart. Usually just one.
using Factors = std::bitset<kFactorCount>;

// "threads", or "PyTorch build + machine".
std::string factor_names(Factors factors);

// Without those sets that contain another, single factors first.
std::vector<Factors> least_of(std::vector<Factors> sets);

class FactorTable {
 public:
  explicit FactorTable(const Report& report);
  FactorTable(const FactorTable&) = delete;
  FactorTable& operator=(const FactorTable&) = delete;

  // For each two members that got the same inputs and gave different bits, the factors in which
  // they differ; then the least of those sets.
  [[nodiscard]] std::vector<Factors> separating(const std::vector<Group>& groups) const;

 private:
  // The value of each factor, as a number that is equal where the values are.
  struct Setup {
    std::array<std::size_t, kFactorCount> values{};
    std::size_t torch_version = 0;
    bool torch = false;

    auto operator<=>(const Setup&) const = default;
  };
  class Search;

  const Report* report_;
  std::set<Setup> distinct_;
  std::unordered_map<const BackendRecord*, const Setup*> setups_;
};

}  // namespace samebits
