// What a comparison of two traces comes to.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verdict/verdict.h"

namespace samebits::diff {

// Something of each trace, in the order in which they were named.
template <class T>
using Both = std::array<T, 2>;
inline constexpr Both<const char*> kSideNames{"A", "B"};

// Where a difference shows in one trace.
struct Spot {
  std::int64_t step = 0;  // as that trace counts; 0 if it has no part in the difference
  std::string file;
  std::int64_t line = 0;
  std::string module;
  std::string backward;
};

// A root: a difference that no earlier one explains.
struct Difference {
  Verdict verdict = Verdict::unproven;
  std::string cause;  // empty unless measured
  std::string requested_by;
  std::string process;  // "rank 1", "trial lr=0.1"; empty if there is only one
  Both<Spot> spots;
  std::size_t blamed = 1;  // the side whose line is the one to look at
  std::string operation;
  std::string tensor;
  std::vector<std::string> more_tensors;  // that differ for the same reason
  std::string detail;                     // the evidence, in sentences
  std::string remedy;
  std::vector<std::string> commands;  // to run as they stand
  Facts figures;                      // the numbers in `detail`, for scripts
  // Values changed between two calls that were seen. Another process's root may explain that.
  bool from_unseen = false;
  // The sides that `samebits portable` would rid of it.
  Both<bool> wants_portable{};

  [[nodiscard]] int gravity() const { return samebits::gravity(verdict, !requested_by.empty()); }
};

// What is listed apart, and decides nothing.
struct Aside {
  std::string kind;  // "extra-operations", "stopped-earlier", "no-effect", "shared-fault"
  std::string process;
  std::string text;
};

// The distance between the two runs' parameters, over their norm.
struct DriftPoint {
  std::int64_t step = 0;  // A's
  double distance = 0;    // 0 only where the bits are equal
  Both<std::optional<double>> losses;
  Both<std::optional<double>> rates;
};

// One pair of processes or trials.
struct Compared {
  std::string process;
  std::string lining;                // how they were lined up, as a sentence; may be empty
  Both<std::int64_t> first_steps{};  // that were compared
  std::int64_t steps = 0;
  std::uint64_t calls = 0;              // that both made
  std::uint64_t judged_calls = 0;       // of those, on both sides
  std::uint64_t items = 0;              // of state
  std::optional<std::int64_t> parting;  // A's first step that left other parameters than B's
  std::vector<DriftPoint> drift;        // thinned to a bounded number
};

struct Outcome {
  std::vector<Difference> differences;  // the first one first
  std::vector<Aside> asides;
  std::vector<Compared> compared;
  std::vector<std::string> unread;  // what either side could not see or read

  // The first of the gravest. Null if the runs are identical.
  [[nodiscard]] const Difference* gravest() const;
  [[nodiscard]] Verdict verdict() const;
  // Whether the verdict is graver than requested `precision`.
  [[nodiscard]] bool fails() const;
};

}  // namespace samebits::diff
