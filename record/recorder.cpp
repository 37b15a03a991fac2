#include "record/recorder.h"

#include <pthread.h>
#include <atomic>

#include "record/losses.h"

namespace samebits::record {
namespace {

constexpr std::size_t kMostKeptTexts = std::size_t{1} << 16;
constexpr std::size_t kMostGaps = 256;

std::atomic<Recorder*> only_recorder = nullptr;

}  // namespace

Recorder* Recorder::current() { return only_recorder; }

void Recorder::start(const std::filesystem::path& folder) {
  if (only_recorder != nullptr) return;
  only_recorder = new Recorder(folder);
  // A fork waits until no other thread is in the recorder. The child is not the mutex's owner.
  pthread_atfork([] { current()->mutex.lock(); }, [] { current()->mutex.unlock(); },
                 [] { new (&current()->mutex) std::recursive_mutex; });
}

Recorder::Recorder(const std::filesystem::path& folder)
    : folder_(folder), options_(options_in(folder)) {
  begin_part({});
}

Text Recorder::keep(std::string_view text) {
  if (text.empty()) return "";
  const auto found = texts_.find(text);
  return found != texts_.end() ? *found : *texts_.emplace(text).first;
}

SourceLine Recorder::keep(std::string_view file, std::int64_t line) {
  const std::string& folder = options_.working_folder.native();
  if (folder.size() > 1 && file.starts_with(folder) && file.substr(folder.size(), 1) == "/") {
    file.remove_prefix(folder.size() + 1);
  }
  return {keep(file), line};
}

Item& Recorder::item(Role role, std::string_view name) {
  const Text kept = keep(name);
  const auto [place, is_new] = item_places_.try_emplace({role, kept.data()}, step_.items.size());
  if (is_new) step_.items.push_back({.role = role, .name = kept});
  return step_.items[place->second];
}

Text Recorder::name_in_calls(const Item& item) {
  return item.role == Role::gradient ? keep(std::string(item.name).append(kGradientEnding))
                                     : item.name;
}

void Recorder::note_gap(std::string_view kind, std::string_view name) {
  if (noted_gaps_.size() < kMostGaps && noted_gaps_.emplace(kind, name).second) {
    step_.gaps.push_back({keep(kind), keep(name)});
  }
}

void Recorder::end_step() {
  for (Contributor* contributor : contributors_) contributor->complete(step_);
  write();
}

void Recorder::end_part() {
  step_.closing = true;
  for (Contributor* contributor : contributors_) contributor->complete(step_);
  const bool is_idle = writer_ == nullptr && step_.calls.empty() && step_.gaps.empty();
  if (!is_idle) write();
  ended_ = true;
}

void Recorder::begin_part(Part part) {
  part_ = std::move(part);
  part_.id = new_id();
  writer_.reset();
  ended_ = false;
  noted_gaps_.clear();
  clear_step(1);
  for (Contributor* contributor : contributors_) contributor->restart();
}

void Recorder::relabel_part(Part part) {
  part.id = part_.id;
  part_ = std::move(part);
}

void Recorder::write_whole_part(Part part) {
  part.id = new_id();
  try {
    PartWriter(options_.trace, part, options_.trace_id).append({.closing = true});
  } catch (const std::exception& error) {
    note_loss(folder_, error.what());
    throw;
  }
}

// After a failure nothing more is written: a trace has no holes.
void Recorder::write() {
  try {
    if (!ended_) {
      if (writer_ == nullptr) {
        writer_ = std::make_unique<PartWriter>(options_.trace, part_, options_.trace_id);
      }
      writer_->append(step_);
    }
  } catch (const std::exception& error) {
    note_loss(folder_, error.what());
    ended_ = true;
    clear_step(step_.number + 1);
    throw;
  }
  clear_step(step_.number + 1);
}

// The vectors keep their memory, so that a step leaves no new holes in the program's heap.
void Recorder::clear_step(std::int64_t number) {
  step_.number = number;
  step_.closing = false;
  step_.source = {};
  step_.samples = 0;
  step_.calls.clear();
  step_.tensors.clear();
  step_.judgements.clear();
  step_.further_calls = step_.further_hash = 0;
  step_.items.clear();
  step_.deliveries.clear();
  step_.gaps.clear();
  item_places_.clear();
  if (texts_.size() > kMostKeptTexts) texts_.clear();
}

}  // namespace samebits::record
