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
  Facts environment;  // the variables that affect arithmetic, and PYTHONHASHSEED
};

enum class PartKind : std::uint8_t { process, rank, worker, driver, trial };

// One sequence of steps: a process's, or one trial's in a process that runs several.
struct Part {
  std::uint64_t id = 0;      // unique in its trace, and never 0
  std::uint64_t parent = 0;  // for a DataLoader's worker, the Part that it serves
  PartKind kind = PartKind::process;
  std::int64_t index = 0;  // a rank's or a worker's
  // A trial's configuration. Otherwise whatever else tells Parts of one kind apart.
  Facts configuration;
};

}  // namespace samebits::record
