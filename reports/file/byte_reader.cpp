#include "reports/file/byte_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <optional>
#include <system_error>

#include "core/error.h"
#include "core/process.h"
#include "reports/text.h"

namespace samebits {
namespace {

class FileBytes {
 public:
  FileBytes(std::filesystem::path path, std::uint64_t most_bytes)
      : path_(std::move(path)), most_bytes_(most_bytes) {}

  void append_to(std::string& bytes) {
    if (!file_) open_file();
    const std::size_t start = bytes.size();
    bytes.resize(start + kBlockBytes);
    ssize_t count = -1;
    while (count < 0) {
      count = read(file_->number(), &bytes[start], kBlockBytes);
      if (count < 0 && errno != EINTR) fail();
    }
    bytes.resize(start + static_cast<std::size_t>(count));
    total_ += static_cast<std::uint64_t>(count);
    check_size(total_);
  }

 private:
  [[noreturn]] static void fail() { throw Error(std::generic_category().message(errno)); }

  void open_file() {
    file_.emplace(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (file_->number() < 0 || fstat(file_->number(), &status) != 0) fail();
    check_size(static_cast<std::uint64_t>(status.st_size));
  }

  void check_size(std::uint64_t size) const {
    if (size <= most_bytes_) return;
    throw Error(fmt::format("it is over the limit of {} bytes in size", with_commas(most_bytes_)));
  }

  std::filesystem::path path_;
  std::uint64_t most_bytes_;
  std::uint64_t total_ = 0;
  std::optional<Descriptor> file_;
};

}  // namespace

ByteSource bytes_of_file(const std::filesystem::path& path, std::uint64_t most_bytes) {
  return [file = std::make_shared<FileBytes>(path, most_bytes)](std::string& bytes) {
    file->append_to(bytes);
  };
}

ByteSource bytes_of_text(std::string_view text) {
  return [text](std::string& bytes) mutable {
    const std::string_view block = text.substr(0, kBlockBytes);
    bytes += block;
    text.remove_prefix(block.size());
  };
}

void ByteReader::fill(std::size_t least) {
  if (ended_) return;
  buffer_.erase(0, next_);
  dropped_ += std::exchange(next_, 0);
  while (buffer_.size() < least && !ended_) {
    const std::size_t before = buffer_.size();
    source_(buffer_);
    ended_ = buffer_.size() == before;
  }
}

}  // namespace samebits
