#pragma once

#include <filesystem>
#include <string_view>

namespace samebits::audit {

// A temporary folder that only this user can enter. An interrupt removes it too.
class PrivateFolder {
 public:
  // It is named "samebits-PURPOSE-XXXXXX". Throws Error if it cannot be made.
  explicit PrivateFolder(std::string_view purpose);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  // Removes it, unless this process is a fork of the one that made it.
  ~PrivateFolder();

  // It is absolute.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int owner_;  // a process id
};

}  // namespace samebits::audit
