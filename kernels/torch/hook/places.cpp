#include "kernels/torch/hook/places.h"

#include <torch/csrc/autograd/function.h>

#include <limits>

#include "kernels/torch/hook/fork_safe.h"

namespace samebits::hook {
namespace {

constexpr std::size_t kMostOrigins = std::size_t{1} << 17;
constexpr std::string_view kStepRange = "Optimizer.step#";

thread_local std::optional<Site> site_of_this_call;

// A backward pass asks for older and older nodes, so each search goes on from the last.
struct Bookmark {
  const void* places = nullptr;
  std::uint64_t thread = 0;
  std::uint64_t node = 0;
  std::size_t newer = 0;  // origins from this one on are not what it looks for
};
thread_local Bookmark bookmark;

}  // namespace

Place Places::place() {
  const Site found = site();
  const auto node = torch::autograd::get_current_node();
  return {.step = 1 + (has_optimizer_ ? optimizer_steps_ : passes_),
          .file = std::string(found.file),
          .line = found.line,
          .module = std::string(found.module),
          .backward = node ? node->name() : ""};
}

void Places::made_nodes(std::uint64_t first, std::uint64_t end) {
  if (backward_has_run_ && !torch::autograd::get_current_node() &&
      backward_has_run_.exchange(false)) {
    ++passes_;
  }
  const Site found = site_of_this_call ? *site_of_this_call : site();
  if (found.file.empty()) return;
  const std::scoped_lock lock(table_mutex());
  origins_.reserve(kMostOrigins);
  if (origins_.size() < kMostOrigins) origins_.emplace_back();
  origins_[origins_made_++ % kMostOrigins] = {at::RecordFunction::currentThreadId(), first, end,
                                              found};
}

void Places::range_begins(std::string_view name) {
  if (name.starts_with("autograd::engine::")) backward_has_run_ = true;
  if (name.starts_with("Optimizer.")) has_optimizer_ = true;
  if (name.starts_with(kStepRange)) ++open_steps_;
}

void Places::range_ends(std::string_view name) {
  if (name.starts_with(kStepRange) && --open_steps_ == 0) ++optimizer_steps_;
}

Site Places::site_of_call() {
  if (!site_of_this_call) site_of_this_call = site();
  return *site_of_this_call;
}

void Places::forget_call() { site_of_this_call.reset(); }

Site Places::site() {
  const auto node = torch::autograd::get_current_node();
  Site forward = node ? origin_of(node->thread_id(), node->sequence_nr()) : Site();
  if (forward.file.empty()) return python_site();
  if (!c10::GradMode::is_enabled()) return forward;
  // Checkpointing runs forward code again, from within whichever node needs its results first.
  const Site own = python_site_within_backward();
  if (!own.file.empty()) return own;
  if (!own.module.empty()) forward.module = own.module;
  return forward;
}

Site Places::origin_of(std::uint64_t thread, std::uint64_t node) {
  if (node == std::numeric_limits<std::uint64_t>::max()) return {};  // AccumulateGrad's
  const std::scoped_lock lock(table_mutex());
  const bool goes_on = bookmark.places == this && bookmark.thread == thread &&
                       node <= bookmark.node && bookmark.newer <= origins_made_;
  for (std::size_t newer = goes_on ? bookmark.newer : origins_made_;
       newer > origins_made_ - origins_.size(); --newer) {
    const Origin& origin = origins_[(newer - 1) % kMostOrigins];
    if (origin.thread != thread || origin.first > node) continue;
    bookmark = {this, thread, node, newer};
    return node < origin.end ? origin.site : Site();
  }
  return {};
}

}  // namespace samebits::hook
