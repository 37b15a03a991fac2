#include "record/calls/ledger.h"

#include <algorithm>

#include "core/error.h"

namespace samebits::record {
namespace {

using Content = Memory::Content;

// Above this, a storage is taken for a data set, which must not be read whole for each batch.
constexpr std::int64_t kLargeBytes = std::int64_t{1} << 22;
// Above this, it is never read whole unless a call does so.
constexpr std::int64_t kHugeBytes = std::int64_t{1} << 30;
constexpr std::size_t kLeastCrowd = 64;

std::uint64_t chained_if_known(std::uint64_t recipe, std::uint64_t more) {
  return recipe == 0 || more == 0 ? 0 : chained(recipe, more);
}

Look look_at(const Memory& memory, std::uint64_t geometry, std::uint64_t hash) {
  Look look{hash, memory.lineage};
  if (memory.content == Content::outside) {
    look.lineage.recipe = hash;
  } else if (geometry != memory.whole.geometry) {
    look.lineage.recipe = chained_if_known(memory.lineage.recipe, geometry);
  }
  return look;
}

void note_unseen_change(Memory& memory) {
  Descent descent = memory.lineage.descent;
  descent.outside = true;
  Ledger::replace(memory, Content::outside, {.descent = descent});
}

}  // namespace

Memory& Ledger::memory_of(const View& view) {
  const auto [place, is_new] = memories_.try_emplace(view.storage);
  Memory& memory = place->second;
  if (is_new) {
    services_.hold(view.storage);
    memory.serial = ++serials_;
  } else if (memory.bytes != view.bytes) {
    replace(memory, Content::unwritten, {.recipe = 1});
  }
  memory.bytes = view.bytes;
  return memory;
}

calls::Summary Ledger::summary(const View& view, calls::Wants wants) const {
  calls::Summary summary;
  wants.in_parallel = uses_threads;
  if (!services_.summarise(view, wants, summary)) throw Error("a tensor could not be read");
  return summary;
}

std::uint64_t Ledger::hash_anew(Memory& memory, const View& view, bool with_sketch) const {
  with_sketch = with_sketch && is_float(view.format);
  const calls::Summary found = summary(view, {.sketch = with_sketch});
  if (with_sketch) {
    memory.sketched_hash = found.hash;
    memory.sketch = {found.norm, found.sums};
  }
  return found.hash;
}

bool Ledger::can_change_unseen(const Memory& memory, const View& view) const {
  return view.fixed || view.foreign || memory.exposed || blindness > 0;
}

void Ledger::remember(Memory& memory, std::uint64_t geometry, std::uint64_t hash) const {
  if (hash == 0) return;
  auto& hashes = memory.hashes;
  const auto old =
      std::ranges::find(hashes.begin(), hashes.end() - 1, geometry, &Memory::Hashed::geometry);
  std::move_backward(hashes.begin(), old, old + 1);
  hashes.front() = {geometry, hash, epoch_};
}

// Whatever differs from an earlier hash was written by something unseen.
std::uint64_t Ledger::hash(Memory& memory, const View& view, std::uint64_t geometry) {
  const std::uint64_t now = summary(view, {}).hash;
  const auto known = std::ranges::find(memory.hashes, geometry, &Memory::Hashed::geometry);
  bool changed = known != memory.hashes.end() && known->hash != now;
  if (memory.whole.hash != 0 && geometry == memory.whole.geometry) {
    changed = changed || now != memory.whole.hash;
  } else if (memory.whole.hash != 0 && !memory.lineage.descent.learned &&
             can_change_unseen(memory, view) && memory.checked_epoch != epoch_ &&
             view.bytes <= (memory.checked_epoch == 0 ? kHugeBytes : kLargeBytes)) {
    memory.checked_epoch = epoch_;
    changed = changed || summary(memory.whole.within(view), {}).hash != memory.whole.hash;
  }
  if (changed) note_unseen_change(memory);
  remember(memory, geometry, now);
  return now;
}

Look Ledger::read(Memory& memory, const View& view, bool sparing) {
  if (memory.content == Content::unwritten && !memory.coverage.has(view)) {
    // What NumPy or another process has been given, it has usually been given to fill.
    if (!view.fixed && !view.foreign) return {.lineage = {.recipe = 1}, .defined = false};
    note_unseen_change(memory);
  }
  const std::uint64_t geometry = geometry_of(view);
  const auto known = std::ranges::find(memory.hashes, geometry, &Memory::Hashed::geometry);
  const bool is_stable = !can_change_unseen(memory, view);
  sparing = sparing && elements_of(view) * element_bytes(view) > kLargeBytes;
  if (sparing && (!is_stable || memory.content == Content::outside)) {
    return look_at(memory, geometry, 0);
  }
  if (is_stable && known != memory.hashes.end() && (known->epoch == epoch_ || sparing)) {
    return look_at(memory, geometry, known->hash);
  }
  return look_at(memory, geometry, hash(memory, view, geometry));
}

Look Ledger::reread(Memory& memory, const View& view) {
  if (memory.content == Content::unwritten && !memory.coverage.has(view)) {
    note_unseen_change(memory);
  }
  const std::uint64_t geometry = geometry_of(view);
  return look_at(memory, geometry, hash(memory, view, geometry));
}

Reading Ledger::reading_of(Memory& memory, const View& view, const Look& look) {
  Reading reading{.hash = look.hash, .recipe = look.lineage.recipe};
  if (!look.defined) return reading;
  const calls::Wants wants{.hash = false,
                           .sketch = is_float(view.format) && memory.sketched_hash != look.hash,
                           .number = view.rank == 0 && !view.complex};
  const calls::Summary found =
      wants.sketch || wants.number ? summary(view, wants) : calls::Summary();
  if (wants.sketch) {
    memory.sketched_hash = look.hash;
    memory.sketch = {found.norm, found.sums};
  }
  if (is_float(view.format)) reading.sketch = memory.sketch;
  if (wants.number) reading.number = found.number;
  return reading;
}

void Ledger::prepare(Memory& memory, const View& view) {
  if (memory.content != Content::outside || covers_storage(view)) return;
  if (view.bytes > kHugeBytes) return;
  const std::int64_t step = 1;
  View bytes = view;
  bytes.offset = 0;
  bytes.rank = 1;
  bytes.shape = &view.bytes;
  bytes.strides = &step;
  bytes.format = Format::uint8;
  bytes.complex = false;
  memory.lineage.recipe = memory.lineage.descent.learned ? 0 : summary(bytes, {}).hash;
  memory.content = Content::made;
}

void Ledger::replace(Memory& memory, Content content, const Lineage& lineage) {
  memory.content = content;
  memory.lineage = lineage;
  memory.whole = {};
  memory.coverage = {};
  memory.hashes = {};
  memory.checked_epoch = 0;
}

void Ledger::write(Memory& memory, const View& view, Look& look, bool fresh) {
  const std::uint64_t geometry = geometry_of(view);
  const bool is_whole = fresh || covers_storage(view);
  if (!look.defined) {
    if (is_whole || memory.content != Content::unwritten) {
      replace(memory, Content::unwritten, {.recipe = 1});
    }
    return;
  }
  if (is_whole) {
    replace(memory, look.lineage.descent.outside ? Content::outside : Content::made, look.lineage);
    memory.whole = {view, look.hash};
    publish(memory, view);
  } else {
    Lineage& kept = memory.lineage;
    kept = {chained_if_known(chained_if_known(kept.recipe, look.lineage.recipe), geometry),
            {.learned = kept.descent.learned || look.lineage.descent.learned,
             .drawn = kept.descent.drawn || look.lineage.descent.drawn}};
    if (memory.content == Content::unwritten && memory.coverage.add(view)) {
      replace(memory, Content::made, Lineage(kept));
    }
    memory.whole = {};
    memory.hashes = {};
  }
  remember(memory, geometry, look.hash);
  look = look_at(memory, geometry, look.hash);
}

// Storages are copied as bytes, to be pickled or shared, and then viewed as they were.
void Ledger::copy(Memory& memory, const View& view, Look& look, bool fresh, const Memory& source,
                  bool same_layout) {
  if (!same_layout || source.content != Content::made || &source == &memory) {
    return write(memory, view, look, fresh);
  }
  replace(memory, source.content, source.lineage);
  memory.whole = source.whole;
  remember(memory, geometry_of(view), look.hash);
  publish(memory, view);
}

void Ledger::publish(const Memory& memory, const View& view) {
  if (view.foreign && memory.content == Content::made && memory.whole.hash != 0) {
    exchange_.publish(memory.whole.hash, memory.lineage);
  }
}

void Ledger::receive(Memory& memory, const View& view) {
  if (!view.foreign || memory.content != Content::outside || view.bytes > kHugeBytes ||
      !covers_storage(view) || !exchange_.is_in_use()) {
    return;
  }
  const std::uint64_t hash = summary(view, {}).hash;
  if (const std::optional<Lineage> lineage = exchange_.find(hash)) {
    replace(memory, Content::made, *lineage);
    memory.whole = {view, hash};
  }
}

void Ledger::sweep(std::vector<void*>& dead) {
  std::erase_if(memories_, [&](const auto& entry) {
    if (services_.is_alive(entry.first)) return false;
    dead.push_back(entry.first);
    return true;
  });
  crowd_ = memories_.size() + std::max(kLeastCrowd, memories_.size() / 4);
}

}  // namespace samebits::record
