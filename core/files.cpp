#include "core/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "core/error.h"
#include "core/interrupt.h"
#include "core/process.h"

namespace samebits {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int reason = errno) {
  throw Error(fmt::format("cannot {} {}: {}", action, path.string(),
                          std::generic_category().message(reason)));
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

// The file that writing to `path` should replace.
fs::path target_of(const fs::path& path) {
  if (path.empty()) throw Error("cannot write to an empty file name");
  std::error_code ignored;
  fs::path target = path;
  for (int links = 0; fs::is_symlink(target, ignored); ++links) {
    if (links == kMostLinks) fail("write", path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target);
  }
  if (fs::is_directory(target, ignored)) fail("write", path, EISDIR);
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) fail("write", path);
  return target;
}

int create_temporary(const fs::path& name, const fs::path& shown) {
  const Leftovers leftovers;
  const int file = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) fail("write", shown);
  leftovers.paths.insert(name);
  return file;
}

// std::random_device would make libsamebits ask for glibc 2.36.
std::uint32_t random_tag() {
  std::uint32_t tag = 0;
  return getentropy(&tag, sizeof tag) == 0 ? tag : static_cast<std::uint32_t>(gettid());
}

// A new file beside the target, removed unless it takes the target's place.
class Draft {
 public:
  explicit Draft(const fs::path& path)
      : target_(target_of(path)),
        name_(target_.parent_path() / fmt::format(".samebits-{:08x}.tmp", random_tag())),
        file_(create_temporary(name_, path)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    const Leftovers leftovers;
    unlink(name_.c_str());
    leftovers.paths.erase(name_);
  }

  [[nodiscard]] const Descriptor& file() const { return file_; }

  [[nodiscard]] bool replace_target() const {
    struct stat old{};
    if (stat(target_.c_str(), &old) == 0) fchmod(file_.number(), old.st_mode & 0777);
    if (fsync(file_.number()) != 0) return false;
    const Leftovers unless_interrupted;
    return rename(name_.c_str(), target_.c_str()) == 0;
  }

 private:
  fs::path target_;
  fs::path name_;
  Descriptor file_;
};

TextSink sink_into(const Descriptor& file, const fs::path& path) {
  return [&file, &path](std::string_view text) {
    while (!text.empty()) {
      const ssize_t written = write(file.number(), text.data(), text.size());
      if (written < 0 && errno != EINTR) fail("write", path);
      if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
    }
  };
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t most_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail("read", path);
  std::string text;
  std::array<char, 65536> block{};
  while (static_cast<std::size_t>(status.st_size) <= most_bytes && text.size() <= most_bytes) {
    const ssize_t count = read(file.number(), block.data(), block.size());
    if (count == 0) return text;
    if (count < 0 && errno != EINTR) fail("read", path);
    if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
  }
  throw Error(
      fmt::format("cannot read {}: it is over the limit of {} bytes", path.string(), most_bytes));
}

void write_file_atomically(const fs::path& path, std::string_view text) {
  stream_file_atomically(path, [text](const TextSink& sink) { sink(text); });
}

void stream_file_atomically(const fs::path& path,
                            const std::function<void(const TextSink&)>& produce) {
  if (is_stream(path)) {
    const Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (stream.number() < 0) fail("write", path);
    produce(sink_into(stream, path));
    return;
  }
  const Draft draft(path);
  produce(sink_into(draft.file(), path));
  if (!draft.replace_target()) fail("write", path);
}

void require_writable(const fs::path& path) {
  if (!is_stream(path)) {
    const Draft trial(path);
  } else if (access(path.c_str(), W_OK) != 0) {
    fail("write", path);
  }
}

}  // namespace samebits
