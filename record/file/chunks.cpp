#include "record/file/chunks.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/error.h"

namespace samebits::record {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie");
static_assert(sizeof(TraceHeader) == 48 && sizeof(ChunkHead) == 32);

constexpr std::size_t kTellingBytes = 256;  // of a foreign file

[[noreturn]] void fail_to(std::string_view action, const fs::path& file, int reason = errno) {
  throw Error(fmt::format("cannot {} {}: {}", action, file.string(),
                          std::generic_category().message(reason)));
}

std::uint64_t check_of(const TraceHeader& header) {
  return XXH3_64bits(&header, offsetof(TraceHeader, check));
}

std::uint64_t chain_of(const ChunkHead& head, std::uint64_t previous) {
  return XXH3_64bits_withSeed(&head, offsetof(ChunkHead, chain), previous);
}

ChunkHead head_for(ChunkKind kind, std::uint64_t part, const std::string& chunk) {
  const std::size_t size = chunk.size() - kChunkRoom;
  return {kind, static_cast<std::uint32_t>(size), part,
          XXH3_64bits(chunk.data() + kChunkRoom, size)};
}

// Gives the chunk its head, and moves the header past it.
void link_chunk(TraceHeader& header, ChunkHead head, std::string& chunk) {
  head.chain = header.chain = chain_of(head, header.chain);
  std::memcpy(chunk.data(), &head, sizeof head);
  header.end += chunk.size();
  header.ended = head.kind == ChunkKind::ending ? 1 : 0;
  header.check = check_of(header);
}

// It lasts until the file is closed.
bool lock_file(const Descriptor& file, short type) {
  struct flock all{.l_type = type, .l_whence = SEEK_SET};
  while (fcntl(file.number(), F_SETLKW, &all) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

bool write_at(const Descriptor& file, std::uint64_t place, const void* bytes, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t written = pwrite(file.number(), static_cast<const char*>(bytes) + done,
                                   count - done, static_cast<off_t>(place + done));
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += static_cast<std::size_t>(written);
  }
  return true;
}

std::string_view what_begins_with(std::string_view start) {
  if (start.empty()) return "it is empty";
  if (start.starts_with("\x1f\x8b") || start.starts_with("\x28\xb5\x2f\xfd")) {
    return "it is a gzip or zstd file; if that holds a trace, unpack it first";
  }
  if (start.starts_with("PK\x03\x04")) return "it is a zip archive, as a checkpoint is";
  if (start.starts_with('{') && start.find("samebits") != std::string_view::npos) {
    return "it is a samebits report, which `merge` and `check` read";
  }
  if (start.starts_with("version https://git-lfs")) return "it is a pointer of Git LFS";
  return "it does not begin as one; `samebits record` makes traces";
}

}  // namespace

std::string new_trace(std::uint64_t id, std::string heading) {
  TraceHeader header;
  std::memcpy(&header.magic, kTraceMagic.data(), sizeof header.magic);
  header.chain = header.id = id;
  link_chunk(header, head_for(ChunkKind::heading, 0, heading), heading);
  return heading.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
}

bool ChunkWriter::append(ChunkKind kind, std::uint64_t part, std::string& chunk) {
  const ChunkHead head = head_for(kind, part, chunk);
  // Opened each time, since programs close descriptors that are not theirs.
  const Descriptor file(open(file_.c_str(), O_RDWR | O_CLOEXEC));
  if (file.number() < 0 && errno == ENOENT) return false;
  if (file.number() < 0) fail_to("write", file_);
  if (!lock_file(file, F_WRLCK)) fail_to("lock", file_);
  TraceHeader header;
  if (pread(file.number(), &header, sizeof header, 0) != sizeof header ||
      header.check != check_of(header) || header.ended != 0 ||
      header.id != trace_id_.value_or(header.id)) {
    return false;
  }
  trace_id_ = header.id;

  // What a killed writer left beyond the end is overwritten, and the ending cuts off the rest.
  const std::uint64_t place = header.end;
  link_chunk(header, head, chunk);
  if (write_at(file, place, chunk.data(), chunk.size()) &&
      (header.ended == 0 || ftruncate(file.number(), static_cast<off_t>(header.end)) == 0) &&
      write_at(file, 0, &header, sizeof header)) {
    return true;
  }
  fail_to("write", file_);
}

ChunkReader::ChunkReader(const fs::path& file)
    : file_(file), descriptor_(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_.number() < 0) fail_to("read", file_);
  read_header();
  if (header_.check != check_of(header_)) {
    // A writer may have been rewriting it.
    const Descriptor locked(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    if (lock_file(locked, F_RDLCK)) read_header();
  }
  if (header_.check != check_of(header_)) damaged(0, "its header fails its checksum");
  if (header_.ended != 0 && size_ > header_.end) damaged(header_.end, "bytes follow its end");
}

void ChunkReader::read_header() {
  const auto refuse = [&](std::string_view why) {
    throw Error(fmt::format("{} is not a samebits trace: {}", file_.string(), why));
  };
  struct stat status{};
  if (fstat(descriptor_.number(), &status) != 0) fail_to("read", file_);
  if (S_ISDIR(status.st_mode)) refuse("it is a folder");
  if (!S_ISREG(status.st_mode)) refuse("it is a pipe or a device, and a trace is read twice");
  std::string start(std::min(static_cast<std::size_t>(status.st_size), kTellingBytes), '\0');
  read_at(0, start.data(), start.size());
  if (start.empty() || !kTraceMagic.starts_with(start.substr(0, kTraceMagic.size()))) {
    refuse(what_begins_with(start));
  }
  if (start.size() < sizeof header_) damaged(start.size(), "it is cut short within its header");
  std::memcpy(&header_, start.data(), sizeof header_);
  if (header_.version != kTraceVersion) {
    throw Error(
        fmt::format("{} is a trace of format {}, and this samebits reads format {}: a "
                    "newer version wrote it, or it is damaged",
                    file_.string(), header_.version, kTraceVersion));
  }
  // After the header, so that a trace which is still growing does not seem cut short.
  if (fstat(descriptor_.number(), &status) != 0) fail_to("read", file_);
  size_ = static_cast<std::uint64_t>(status.st_size);
}

void ChunkReader::read_at(std::uint64_t place, void* bytes, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_.number(), static_cast<char*>(bytes) + done, count - done,
                              static_cast<off_t>(place + done));
    if (got == 0) damaged(place + done, "it shrank while it was read");
    if (got < 0 && errno != EINTR) fail_to("read", file_);
    if (got > 0) done += static_cast<std::size_t>(got);
  }
}

std::optional<ChunkHead> ChunkReader::head_at(std::uint64_t place, std::uint64_t chain) const {
  if (place >= header_.end || place + sizeof(ChunkHead) > size_) return std::nullopt;
  ChunkHead head;
  read_at(place, &head, sizeof head);
  if (head.chain != chain_of(head, chain)) damaged(place, "a chunk is changed, missing or moved");
  const bool is_step = head.kind == ChunkKind::step || head.kind == ChunkKind::closing_step;
  // Compression can add a little.
  if (head.size > (is_step ? 2 * kMostStepBytes : kMostNoteBytes)) {
    damaged(place, "a chunk is over the limit of its size");
  }
  const std::uint64_t end = place + sizeof head + head.size;
  if (end > header_.end) damaged(place, "a chunk reaches past the trace's end");
  return end <= size_ ? std::optional(head) : std::nullopt;
}

void ChunkReader::read_body(std::uint64_t place, const ChunkHead& head, std::string& body) const {
  body.resize(head.size);
  read_at(place + sizeof head, body.data(), body.size());
  if (XXH3_64bits(body.data(), body.size()) != head.body_check) {
    damaged(place, "a chunk fails its checksum");
  }
}

void ChunkReader::damaged(std::uint64_t place, std::string_view how) const {
  throw Error(fmt::format("{} is damaged at byte {}: {}", file_.string(), place, how));
}

}  // namespace samebits::record
