// What `record` says when the command has ended.
#pragma once

#include <filesystem>
#include <set>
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
  std::uint64_t calls = 0;
  std::uint64_t judged_calls = 0;
  std::uint64_t faulty_calls = 0;  // judged a bug or unrequested precision
  std::set<std::string> gaps;

  // Why the recording is of no use, or of less than it should be; else empty.
  [[nodiscard]] std::string problem() const;
  // The command's, but 2 if that succeeded and there is a problem.
  [[nodiscard]] int status() const;
  [[nodiscard]] std::string text(bool verbose) const;
  [[nodiscard]] std::string json() const;
};

// Reads the whole trace back. What stops that goes into the ending.
Summary summary_of(const std::filesystem::path& trace, Ending ending, int command_status);

}  // namespace samebits::record
