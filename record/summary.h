// What `record` says when the command has ended.
#pragma once

#include <filesystem>
#include <string>

#include "record/trace_file.h"

namespace samebits::record {

struct Summary {
  std::filesystem::path trace;
  std::uintmax_t bytes = 0;
  Ending ending;
  int command_status = 0;
  std::size_t parts = 0;
  std::size_t cut_parts = 0;  // whose process was killed, or could not write
  std::uint64_t steps = 0;    // of all Parts but a DataLoader's workers
  Tally tally;                // whose gaps include the unseen processes
  std::string simulated_gpu;

  // Why the recording is of no use, or of less than it should be; else empty.
  [[nodiscard]] std::string problem() const;
  // The command's, but 2 if that succeeded and there is a problem.
  [[nodiscard]] int status() const;
  [[nodiscard]] std::string text(bool verbose) const;
  [[nodiscard]] std::string json() const;
};

// Checks the whole trace. What stops that goes into the ending.
Summary summary_of(const std::filesystem::path& trace, std::uint64_t id, Ending ending,
                   int command_status);

}  // namespace samebits::record
