// The storages that are alive: how each got its values, and those hashes that still hold.
#pragma once

#include <memory_resource>
#include <unordered_map>

#include "record/calls/memory.h"

namespace samebits::record {

// A view's values, at one moment.
struct Look {
  std::uint64_t hash = 0;  // 0 if they are undefined, or were not read
  Lineage lineage;
  bool defined = true;
};

// Throws Error if a tensor cannot be read.
class Ledger {
 public:
  Ledger(const calls::Services& services, std::filesystem::path exchange)
      : services_(services), exchange_(std::move(exchange)) {}

  // Made if it is new. The reference lasts as long as the storage.
  Memory& memory_of(const View& view);
  // With `sparing`, a large view that would have to be hashed again and again is not.
  Look read(Memory& memory, const View& view, bool sparing = false);
  // Takes no earlier hash on trust, and counts the values as defined.
  Look reread(Memory& memory, const View& view);
  // Of values that a call has just written. Their sketch is kept for `reading_of`.
  std::uint64_t hash_anew(Memory& memory, const View& view, bool with_sketch) const;
  // With a sketch for floats, and a number for a scalar.
  Reading reading_of(Memory& memory, const View& view, const Look& look);

  // Before a call writes through the view, so that the recipe still covers the rest.
  void prepare(Memory& memory, const View& view);
  // `fresh` says that nothing else of the storage counts. The look then has the view's lineage.
  void write(Memory& memory, const View& view, Look& look, bool fresh);
  // The same, for a copy of the values that `source` gave.
  void copy(Memory& memory, const View& view, Look& look, bool fresh, const Memory& source,
            bool same_layout);
  // Values that no hash is known of.
  static void replace(Memory& memory, Memory::Content content, const Lineage& lineage);
  // Of a storage that another process may have made.
  void receive(Memory& memory, const View& view);

  // Hashes that were taken until now have to be taken again.
  void distrust() { ++epoch_; }
  // While above 0, no hash is trusted at all.
  int blindness = 0;
  bool uses_threads = false;  // PyTorch's own, for large tensors

  // Whether it is time to forget the storages that have died. The caller releases them.
  [[nodiscard]] bool is_crowded() const { return memories_.size() >= crowd_; }
  void sweep(std::vector<void*>& dead);

 private:
  [[nodiscard]] calls::Summary summary(const View& view, calls::Wants wants) const;
  [[nodiscard]] bool can_change_unseen(const Memory& memory, const View& view) const;
  std::uint64_t hash(Memory& memory, const View& view, std::uint64_t geometry);
  void remember(Memory& memory, std::uint64_t geometry, std::uint64_t hash) const;
  void publish(const Memory& memory, const View& view);

  calls::Services services_;
  Exchange exchange_;
  // In a few large blocks, which leave no holes in the program's heap.
  std::pmr::unsynchronized_pool_resource pool_;
  std::pmr::unordered_map<void*, Memory> memories_{&pool_};
  std::size_t crowd_ = 0;
  std::uint64_t serials_ = 0;
  std::uint64_t epoch_ = 1;
};

}  // namespace samebits::record
