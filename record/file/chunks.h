// The trace's outer layer: a header, then checksummed chunks. docs/record.md gives the layout.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/process.h"
#include "record/trace_file.h"
#include "reports/file/packing.h"

namespace samebits::record {

inline constexpr std::uint32_t kTraceVersion = 1;
inline constexpr std::size_t kMostStepBytes = std::size_t{1} << 28;  // before compression
inline constexpr std::size_t kMostNoteBytes = std::size_t{1} << 22;  // of any other chunk

enum class ChunkKind : std::uint32_t { none, heading, part, step, closing_step, ending };

// The only bytes that are ever rewritten. A chunk counts once `end` has moved past it.
struct TraceHeader {
  std::uint64_t magic = 0;
  std::uint32_t version = kTraceVersion;
  std::uint32_t ended = 0;
  std::uint64_t id = 0;
  std::uint64_t end = sizeof(TraceHeader);
  std::uint64_t chain = 0;  // the last chunk's
  std::uint64_t check = 0;
};

struct ChunkHead {
  ChunkKind kind = ChunkKind::none;
  std::uint32_t size = 0;
  std::uint64_t part = 0;
  std::uint64_t body_check = 0;
  std::uint64_t chain = 0;  // a hash of the fields above and of the previous chunk's chain
};

// A chunk that is being made: room for its head, and then its body.
inline constexpr std::size_t kChunkRoom = sizeof(ChunkHead);

// The bytes of a trace whose only chunk is this heading.
std::string new_trace(std::uint64_t id, std::string heading);

// Adds chunks to one trace, and to no other that takes its name. The lock is the process's
// own, so a fork inherits none and a death frees it; but threads must take turns by themselves.
class ChunkWriter {
 public:
  ChunkWriter(std::filesystem::path file, TraceId id) : file_(std::move(file)), trace_id_(id) {}

  // False if the trace has ended or is gone. Throws Error, and adds nothing, if it cannot write.
  [[nodiscard]] bool append(ChunkKind kind, std::uint64_t part, std::string& chunk);
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  std::filesystem::path file_;
  TraceId trace_id_;
};

// Every failure is an Error that names the file and the cause.
class ChunkReader {
 public:
  explicit ChunkReader(const std::filesystem::path& file);

  [[nodiscard]] const TraceHeader& header() const { return header_; }
  [[nodiscard]] std::uint64_t file_size() const { return size_; }
  // Checks it against the previous chunk's chain. Nothing if no whole chunk begins there.
  [[nodiscard]] std::optional<ChunkHead> head_at(std::uint64_t place, std::uint64_t chain) const;
  void read_body(std::uint64_t place, const ChunkHead& head, std::string& body) const;
  [[noreturn]] void damaged(std::uint64_t place, std::string_view how) const;

 private:
  void read_at(std::uint64_t place, void* bytes, std::size_t count) const;
  void read_header();

  std::filesystem::path file_;
  Descriptor descriptor_;
  TraceHeader header_;
  std::uint64_t size_ = 0;
};

}  // namespace samebits::record
