#include "record/calls/batches.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "record/calls/views.h"

namespace samebits::record {
namespace {

constexpr std::size_t kMostEntries = std::size_t{1} << 16;
// The last one stands for all the rest too.
constexpr std::size_t kMostBatchItems = 32;

// The commonest, and of those the first. A mask or a table of positions has another.
std::int64_t samples_among(const std::vector<std::int64_t>& extents) {
  std::map<std::int64_t, int> counts;
  for (const std::int64_t extent : extents) ++counts[extent];
  const auto best =
      std::ranges::max_element(extents, {}, [&](std::int64_t extent) { return counts[extent]; });
  return best == extents.end() ? 0 : *best;
}

void fold_into(Item& item, const Origin& origin) {
  Reading& reading = *item.before;
  const bool has_recipe = reading.recipe != 0 && origin.reading.recipe != 0;
  reading = {.hash = chained(reading.hash, origin.reading.hash),
             .recipe = has_recipe ? chained(reading.recipe, origin.reading.recipe) : 0};
  item.descent.drawn = item.descent.drawn || origin.descent.drawn;
}

}  // namespace

void Batches::use(const Origin& origin, std::uint64_t node, const SourceLine& source) {
  if (entries_.size() < kMostEntries) entries_.push_back({origin, node, source});
}

// A pass runs its nodes from the newest to the oldest.
void Batches::node_runs(std::uint64_t node) {
  if (!passes_.empty() && (node <= passes_.back().last || passes_.size() == kMostEntries)) {
    passes_.back() = {std::min(passes_.back().first, node), std::max(passes_.back().last, node)};
  } else {
    passes_.push_back({node, node});
  }
}

void Batches::complete(Recorder& recorder, const std::function<bool(const Origin&)>& is_state,
                       const std::function<void(const Origin&, Text)>& named) {
  std::ranges::stable_partition(entries_, [](const Entry& one) { return !one.origin.is_modelled; });
  std::set<std::pair<Spot, std::uint64_t>> met;
  std::map<const Pass*, std::vector<std::int64_t>> extents;
  for (const Entry& entry : entries_) {
    const Origin& origin = entry.origin;
    const auto pass = std::ranges::lower_bound(passes_, entry.node, {}, &Pass::last);
    if (pass == passes_.end() || entry.node < pass->first || is_state(origin) ||
        !met.emplace(origin.spot, origin.reading.hash).second) {
      continue;
    }
    if (origin.extent > 0) extents[&*pass].push_back(origin.extent);
    const std::size_t index = std::min(met.size(), kMostBatchItems) - 1;
    Item& item = recorder.item(Role::batch, fmt::format("batch[{}]", index));
    named(origin, item.name);
    if (met.size() > kMostBatchItems) {
      fold_into(item, origin);
    } else {
      item.form = recorder.keep(origin.form.data());
      item.before = origin.reading;
      item.descent = origin.descent;
      item.source = entry.source;
    }
  }
  if (recorder.step().samples > 0) return;
  for (const auto& [pass, own] : extents) recorder.step().samples += samples_among(own);
}

void Batches::clear() {
  entries_.clear();
  passes_.clear();
}

}  // namespace samebits::record
