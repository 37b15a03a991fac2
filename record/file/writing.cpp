#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <utility>

#include "core/files.h"
#include "core/hash.h"
#include "record/file/chunks.h"
#include "record/file/steps.h"
#include "record/trace_file.h"

namespace samebits::record {
namespace {

// A heading, a Part or an ending. They have no words.
std::string chunk_of(const auto& note) {
  Encoder encoder;
  Fields<Encoder>{encoder}(note);
  const std::string_view body = encoder.outline.bytes();
  if (body.size() > kMostNoteBytes) {
    throw Error(fmt::format("a trace holds at most {} MiB of a command or a configuration",
                            kMostNoteBytes >> 20));
  }
  return std::string(kChunkRoom, '\0').append(body);
}

[[noreturn]] void fail_as_gone(const std::filesystem::path& file) {
  throw Error(fmt::format("cannot write {}: its recording has ended, or it was moved or replaced",
                          file.string()));
}

}  // namespace

std::uint64_t new_id() {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return Hash().add(std::to_string(getpid())).add(std::to_string(now)).value() | 1;
}

std::uint64_t create_trace(const std::filesystem::path& file, const Heading& heading) {
  const std::uint64_t id = new_id();
  write_file_atomically(file, new_trace(id, chunk_of(heading)));
  return id;
}

void end_trace(const std::filesystem::path& file, const Ending& ending, TraceId id) {
  std::string chunk = chunk_of(ending);
  if (!ChunkWriter(file, id).append(ChunkKind::ending, 0, chunk)) fail_as_gone(file);
}

struct PartWriter::State {
  ChunkWriter chunks;
  std::uint64_t part;
  StepPacker packer;
  std::string chunk;
  bool stopped = false;  // each step is compressed against those before it, so none may be missing
};

PartWriter::PartWriter(const std::filesystem::path& file, const Part& part, TraceId id)
    : state_(new State{.chunks = ChunkWriter(file, id), .part = part.id}) {
  std::string chunk = chunk_of(part);
  if (!state_->chunks.append(ChunkKind::part, part.id, chunk)) fail_as_gone(file);
}

PartWriter::~PartWriter() = default;

void PartWriter::append(const Step& step) {
  State& state = *state_;
  if (std::exchange(state.stopped, true)) {
    throw Error("no step can follow one that was the last, or that could not be written");
  }
  state.chunk.resize(kChunkRoom);
  state.packer.pack(step, state.chunk);
  const ChunkKind kind = step.closing ? ChunkKind::closing_step : ChunkKind::step;
  // An idle worker may outlive the command by a moment. That loses no step of the training.
  if (!state.chunks.append(kind, state.part, state.chunk) && !step.closing) {
    fail_as_gone(state.chunks.file());
  }
  state.stopped = step.closing;
}

}  // namespace samebits::record
