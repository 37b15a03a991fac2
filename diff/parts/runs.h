// A run is one training, which may have gone on in another process or actor than it began in.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "record/trace_file.h"

namespace samebits::diff {

// Hashes of a first step, by which a run is told from others of its kind. 0: unknown.
struct Opening {
  std::uint64_t model = 0;             // the parameters' names and forms
  std::uint64_t parameters = 0;        // as it found them
  std::uint64_t bits = 0;              // those, the options and the batch
  std::uint64_t recipes = 0;           // the same, but for what rounding can change
  std::optional<double> count;         // as it left it
  std::vector<std::uint64_t> weights;  // one for each of the first parameters, as it found them
};

struct Leg {
  const record::StoredPart* part;
  std::int64_t steps;  // those that the next leg goes on from
};

struct Run {
  std::vector<Leg> legs;
  Opening opening;
  // The run that it shares its first steps with, if that went past the checkpoint. It comes
  // earlier.
  std::optional<std::size_t> trunk;

  [[nodiscard]] const record::Part& part() const { return legs.front().part->part; }
  [[nodiscard]] std::int64_t steps() const;
  // Only runs of one family can be each other's counterparts or legs.
  [[nodiscard]] std::string family() const;
};

// Of every Part but the workers and drivers. Siblings are in the order in which they were started.
std::vector<Run> runs_of(const record::Trace& trace);

// A trace whose only Part has the run's steps, numbered through. It must not outlive `trace`.
std::unique_ptr<record::Trace> joined(const record::Trace& trace, const Run& run);

}  // namespace samebits::diff
