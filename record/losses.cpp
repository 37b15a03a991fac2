#include "record/losses.h"

#include <unistd.h>

#include <fstream>

#include "core/files.h"

namespace samebits::record {

void expect_no_loss(const std::filesystem::path& folder) {
  write_file_atomically(folder / "whole", "");
}

void note_loss(const std::filesystem::path& folder, std::string_view why) {
  if (unlink((folder / "whole").c_str()) == 0) std::ofstream(folder / "loss") << why;
}

std::string loss_in(const std::filesystem::path& folder) {
  if (std::error_code ignored; exists(folder / "whole", ignored)) return "";
  std::string why;
  std::getline(std::ifstream(folder / "loss"), why);
  return why.empty() ? "a process could not write a step, as when the disk is full" : why;
}

}  // namespace samebits::record
