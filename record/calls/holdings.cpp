#include "record/calls/holdings.h"

#include <algorithm>

namespace samebits::record {
namespace {

constexpr std::size_t kMostUses = std::size_t{1} << 20;

std::int64_t end_of(const View& view) {
  std::int64_t last = view.offset;
  for (int dim = 0; dim < view.rank; ++dim) last += (view.shape[dim] - 1) * view.strides[dim];
  return (last + 1) * element_bytes(view);
}

}  // namespace

void Holdings::enter(Role role, std::string_view name, const View& view, bool after,
                     std::uint64_t stamp) {
  Memory& memory = ledger_.memory_of(view);
  // An optimizer may have kernels of its own, so only a hash that a call has just left is trusted.
  const bool is_current = !after || memory.written_in_optimizer == stamp;
  Look look = is_current ? ledger_.read(memory, view) : Look();
  if (look.hash == 0) look = ledger_.reread(memory, view);
  const bool was_changed = !after && role != Role::gradient && role != Role::loss &&
                           memory.found_in == stamp && memory.found_geometry == geometry_of(view);
  Reading reading = was_changed ? memory.found : ledger_.reading_of(memory, view, look);
  const bool is_data = role == Role::batch || role == Role::other;
  if (is_data && std::cmp_less(elements_of(view), kLeastSketched)) {
    reading = {reading.hash, reading.recipe};
  }
  Item& item = recorder_.item(role, name);
  if (!after || item.form.empty()) item.form = recorder_.keep(form_of(view));
  (after ? item.after : item.before) = reading;
  item.descent = look.lineage.descent;
  item.descent.learned = item.descent.learned || view.requires_grad;
  memory.is_state = role != Role::gradient && role != Role::loss && !is_data;
  held_.push_back({spot_of(memory, view), end_of(view), role, recorder_.name_in_calls(item)});
}

void Holdings::keep_as_found(Memory& memory, const View& view, std::uint64_t stamp) {
  if (memory.found_in == stamp) return;
  const Look look = ledger_.read(memory, view);
  if (!look.defined) return;
  memory.found = ledger_.reading_of(memory, view, look);
  memory.found_in = stamp;
  memory.found_geometry = geometry_of(view);
}

void Holdings::note_use(Memory& memory, std::uint64_t stamp) {
  if (std::exchange(memory.used_in, stamp) != stamp && used_.size() < kMostUses) {
    used_.push_back(memory.serial);
  }
}

void Holdings::await_updates() {
  awaited_ = 0;
  for (Held& held : held_) {
    held.awaited = held.role == Role::parameter;
    if (held.awaited) ++awaited_;
  }
}

bool Holdings::note_update(const Spot& spot) {
  if (awaited_ == 0) return false;
  for (Held& held : held_) {
    if (held.spot == spot && std::exchange(held.awaited, false)) --awaited_;
  }
  return awaited_ == 0;
}

void Holdings::settle(bool saw_every_use) {
  std::ranges::stable_sort(held_, {}, &Held::spot);
  if (!saw_every_use || used_.size() == kMostUses) return;
  std::ranges::sort(used_);
  // An Item's two readings may be of two storages.
  for (const bool used : {false, true}) {
    for (const Held& held : held_) {
      const bool is_kept = held.role == Role::parameter || held.role == Role::buffer;
      if (is_kept && std::ranges::binary_search(used_, held.spot.storage) == used) {
        recorder_.item(held.role, held.name).used = used;
      }
    }
  }
}

Text Holdings::name_at(const Spot& spot) const {
  const auto next = std::ranges::upper_bound(held_, spot, {}, &Held::spot);
  if (next == held_.begin()) return {};
  const Held& held = *std::ranges::lower_bound(held_, std::prev(next)->spot, {}, &Held::spot);
  return held.spot.storage == spot.storage && spot.byte < held.end ? held.name : Text();
}

void Holdings::add_name(const Spot& spot, Text name) {
  held_.insert(std::ranges::upper_bound(held_, spot, {}, &Held::spot),
               {spot, spot.byte + 1, Role::batch, name});
}

void Holdings::clear() {
  held_.clear();
  used_.clear();
  awaited_ = 0;
}

}  // namespace samebits::record
