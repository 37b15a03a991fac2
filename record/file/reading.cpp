#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "record/file/chunks.h"
#include "record/file/steps.h"
#include "record/trace_file.h"

namespace samebits::record {
namespace {

constexpr std::size_t kMostTalliedGaps = 256;

// Where a chunk begins, with the chain of the one before it.
struct Cursor {
  std::uint64_t place = sizeof(TraceHeader);
  std::uint64_t chain = 0;

  void pass(const ChunkHead& head) { *this = {place + sizeof head + head.size, head.chain}; }
};

// The stretch of the file in which a Part's steps lie, among those of the Parts that ran with it.
struct Stretch {
  std::size_t index = 0;  // in Trace::parts
  Cursor start;
  std::uint64_t end = 0;
};

class StoredSteps final : public StepReader {
 public:
  StoredSteps(std::shared_ptr<const ChunkReader> chunks, std::uint64_t part, const Stretch& stretch)
      : chunks_(std::move(chunks)), part_(part), cursor_(stretch.start), end_(stretch.end) {}

  std::optional<Step> next() override {
    while (cursor_.place < end_) {
      const std::uint64_t place = cursor_.place;
      const std::optional<ChunkHead> head = chunks_->head_at(place, cursor_.chain);
      if (!head) chunks_->damaged(place, "it changed while it was read");
      cursor_.pass(*head);
      if (head->part != part_) continue;
      chunks_->read_body(place, *head, body_);
      try {
        std::string_view packed = body_;
        take_tally(packed);
        Step step = unpacker_.unpack(packed);
        step.closing = head->kind == ChunkKind::closing_step;
        return step;
      } catch (const Malformed& fault) {
        chunks_->damaged(place, fault.what());
      }
    }
    return std::nullopt;
  }

 private:
  std::shared_ptr<const ChunkReader> chunks_;
  std::uint64_t part_;
  Cursor cursor_;
  std::uint64_t end_;
  std::string body_;
  StepUnpacker unpacker_;
};

class StoredTrace final : public Trace {
 public:
  explicit StoredTrace(const std::filesystem::path& path)
      : chunks_(std::make_shared<ChunkReader>(path)) {
    file = path;
    id = chunks_->header().id;
    Cursor cursor{.chain = id};
    std::string body;
    while (const std::optional<ChunkHead> head = chunks_->head_at(cursor.place, cursor.chain)) {
      const std::uint64_t place = cursor.place;
      chunks_->read_body(place, *head, body);
      cursor.pass(*head);
      try {
        if (ending || (head->kind == ChunkKind::heading) != (place == sizeof(TraceHeader))) {
          throw Malformed("a chunk is out of its place");
        }
        take(*head, body, cursor);
      } catch (const Malformed& fault) {
        chunks_->damaged(place, fault.what());
      }
    }
    if (cursor.place == sizeof(TraceHeader)) {
      chunks_->damaged(chunks_->file_size(), "it is cut short within its heading");
    }
  }

  [[nodiscard]] std::unique_ptr<StepReader> read(std::uint64_t part) const override {
    const auto found = stretches_.find(part);
    if (found == stretches_.end()) throw Error(fmt::format("{} has no such part", file.string()));
    return std::make_unique<StoredSteps>(chunks_, part, found->second);
  }

 private:
  static void decode(std::string_view body, auto& note) {
    Decoder decoder(body, {});
    Fields<Decoder>{decoder}(note);
    decoder.finish();
  }

  void take(const ChunkHead& head, std::string_view body, const Cursor& after) {
    switch (head.kind) {
      case ChunkKind::heading:
        return decode(body, heading);
      case ChunkKind::part:
        return take_part(head.part, body, after);
      case ChunkKind::step:
      case ChunkKind::closing_step:
        return take_step(head, body, after);
      case ChunkKind::ending:
        return decode(body, ending.emplace());
      case ChunkKind::none:
        break;
    }
    throw Malformed("a chunk is of no known kind");
  }

  void take_part(std::uint64_t part, std::string_view body, const Cursor& after) {
    if (part == 0 || !stretches_.try_emplace(part, Stretch{parts.size(), after}).second) {
      throw Malformed("a part has no id of its own");
    }
    decode(body, parts.emplace_back(StoredPart{.part = {.id = part}}).part);
  }

  void take_step(const ChunkHead& head, std::string_view body, const Cursor& after) {
    const auto found = stretches_.find(head.part);
    if (found == stretches_.end() || parts[found->second.index].closed) {
      throw Malformed("a step lies outside its part");
    }
    found->second.end = after.place;
    StoredPart& stored = parts[found->second.index];
    stored.closed = head.kind == ChunkKind::closing_step;
    if (!stored.closed) ++stored.steps;

    const Tally added = take_tally(body);
    tally.calls += added.calls;
    tally.judged_calls += added.judged_calls;
    tally.faulty_calls += added.faulty_calls;
    for (const std::string& gap : added.gaps) {
      if (tally.gaps.size() < kMostTalliedGaps && std::ranges::count(tally.gaps, gap) == 0) {
        tally.gaps.push_back(gap);
      }
    }
  }

  std::shared_ptr<const ChunkReader> chunks_;
  std::map<std::uint64_t, Stretch> stretches_;
};

}  // namespace

bool begins_as_trace(const std::filesystem::path& file) {
  std::string start(kTraceMagic.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kTraceMagic;
}

std::unique_ptr<Trace> open_trace(const std::filesystem::path& file) {
  return std::make_unique<StoredTrace>(file);
}

}  // namespace samebits::record
