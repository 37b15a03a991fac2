// What the user asks of a recording, and how it reaches the recorded processes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace samebits::record {

struct Options {
  std::filesystem::path trace;
  std::uint64_t trace_id = 0;
  std::filesystem::path working_folder;
  bool sample = true;  // judge the first step, and later calls as an audit would
  // Every call is judged in these steps too, each range with both its ends.
  std::vector<std::pair<std::int64_t, std::int64_t>> judged_steps;
  bool keep_values = false;   // a finding's worst element keeps its values
  std::string simulated_gpu;  // whose dropout masks replace the CPU's; empty for none

  [[nodiscard]] bool judges_all_of(std::int64_t step) const;
};

// The paths become absolute.
void leave_options(const std::filesystem::path& folder, const Options& options);
Options options_in(const std::filesystem::path& folder);

}  // namespace samebits::record
