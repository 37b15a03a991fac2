// What one process of a run tells samebits, through a file in the run's folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "core/format.h"

namespace samebits::spread {

// Stored as it lies in memory: both ends come from one installation.
struct Tally {
  std::uint64_t passes = 0;  // backward passes
  std::uint64_t nudged = 0;  // values moved
  std::uint64_t losses = 0;  // passes that began at one number
  std::uint64_t digest = 0;  // of those numbers, in any order
  double first_loss = 0;
  double last_loss = 0;
  std::int32_t rank = 0;
  Format loss_format = Format::float32;
  bool only_float64 = true;  // of the values moved

  void add_loss(Format format, double loss);
};

// Replaces this process's file, so that it is up to date however the process ends.
void save_tally(const std::filesystem::path& folder, const Tally& tally);
// Of the processes that ran a backward pass, by rank.
std::vector<Tally> read_tallies(const std::filesystem::path& folder);

}  // namespace samebits::spread
