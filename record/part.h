// What a trace says of its command, and of each process or trial in it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/backend.h"

namespace samebits::record {

struct Heading {
  std::string samebits_version;
  std::string name;  // as in `run`
  std::string started;
  std::vector<std::string> command;
  std::vector<std::string> flags;  // those of `record` that a rerun needs, but for -o and --judge
  Facts machine;
  Facts environment;          // the variables that affect arithmetic, and PYTHONHASHSEED
  std::string simulated_gpu;  // as in Options
};

enum class PartKind : std::uint8_t { process, rank, worker, driver, trial };

// The keys of a Part's configuration.
inline constexpr const char* kWorldSize = "world size";  // a rank's
inline constexpr const char* kTask = "task";             // of a pool or of Ray: its name
// A worker has one Part for each pass over the data, and one step for each batch. That has the
// count "batch", and a batch "indices" for what the sampler asked of it.
inline constexpr const char* kPass = "pass";    // unique in its trace, and shared by the workers
inline constexpr const char* kEpoch = "epoch";  // the passes that this process has made before
inline constexpr const char* kSeed = "seed";    // which the loader drew for its workers
// A Ray Tune driver has one Part, without steps, for each trial that it proposed. It shares the
// first three keys with the trial's own Parts, of which there is one for each time that it ran.
inline constexpr const char* kTrialId = "trial id";    // differs from run to run
inline constexpr const char* kSearched = "searched/";  // then a path in the configuration
inline constexpr const char* kFixed = "fixed/";        // the same, with a hash for its value
// Then the name of a generator that the sampling drew from. The value is a hash of its state, or
// empty if nothing had seeded it.
inline constexpr const char* kDrawn = "drawn/";
// Where the loader was iterated, the search was run, or the trainable begins.
inline constexpr const char* kFile = "file";
inline constexpr const char* kLine = "line";

// One sequence of steps: a process's, or one trial's in a process that runs several.
struct Part {
  std::uint64_t id = 0;      // unique in its trace, and never 0
  std::uint64_t parent = 0;  // the Part that started it, if known; an idle one is not in the trace
  PartKind kind = PartKind::process;
  std::int64_t index = 0;  // a rank's or a worker's; otherwise it grows from sibling to sibling
  Facts configuration;

  // Empty if there is none.
  [[nodiscard]] std::string fact(std::string_view key) const {
    const auto found = configuration.find(key);
    return found == configuration.end() ? "" : found->second;
  }
  // Those whose keys begin with it, without it.
  [[nodiscard]] Facts facts_under(std::string_view prefix) const {
    Facts facts;
    for (const auto& [key, value] : configuration) {
      if (key.starts_with(prefix)) facts.emplace(key.substr(prefix.size()), value);
    }
    return facts;
  }
};

}  // namespace samebits::record
