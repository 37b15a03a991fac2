// The folder that keeps one build of PyTorch's adapter, and what was learnt about that build.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/process.h"
#include "kernels/torch/environment.h"

namespace samebits::pytorch {

// $SAMEBITS_CACHE_DIR, else $XDG_CACHE_HOME/samebits, else ~/.cache/samebits. Without a
// HOME, a private folder among the temporary files.
std::filesystem::path cache_root();

// The adapter serves the suites, the hook watches a user's program, and the binding gives it the
// portable kernels.
enum class Part : unsigned char { adapter, hook, binding };
// "the hook"
const char* name_of(Part part);

class Cache {
 public:
  // Its folder changes with the build of PyTorch, the adapter's sources and the system's ABI. If
  // the default root lacks it and is read-only, it lies among the temporary files.
  explicit Cache(const Installation& torch, Part part = Part::adapter);

  [[nodiscard]] Part part() const { return part_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path adapter() const;
  [[nodiscard]] std::filesystem::path log() const { return folder_ / "log.txt"; }
  // Changes whenever the adapter is replaced; empty if there is none.
  [[nodiscard]] std::string adapter_stamp() const;

  // Facts that were remembered in these very circumstances: the same adapter, packages, processor
  // and variables. Never where a GPU may be in reach, whose state no key can capture.
  [[nodiscard]] std::optional<Facts> recall() const;
  void remember(const Facts& facts) const;
  [[nodiscard]] bool gpu_may_be_in_reach() const;

  // Creates the folder, and waits until no other run is building in it. Released on closing.
  [[nodiscard]] std::unique_ptr<Descriptor> lock() const;
  // Returns " (see PATH)", or nothing if the log cannot be written.
  [[nodiscard]] std::string write_log(const std::string& text) const;

 private:
  [[nodiscard]] std::filesystem::path facts_file() const;

  Installation torch_;
  Part part_;
  std::filesystem::path folder_;
};

}  // namespace samebits::pytorch
