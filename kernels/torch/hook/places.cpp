#include "kernels/torch/hook/places.h"

#include <torch/csrc/autograd/function.h>

#include <limits>

namespace samebits::hook {
namespace {

constexpr std::size_t kMostOrigins = std::size_t{1} << 17;
constexpr std::string_view kStepRange = "Optimizer.step#";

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
  const Site found = site();
  if (found.file.empty()) return;
  const std::scoped_lock lock(mutex_);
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
  const std::scoped_lock lock(mutex_);
  for (std::size_t age = 1; age <= origins_.size(); ++age) {
    const Origin& origin = origins_[(origins_made_ - age) % kMostOrigins];
    if (origin.thread != thread || origin.first > node) continue;
    return node < origin.end ? origin.site : Site();
  }
  return {};
}

}  // namespace samebits::hook
