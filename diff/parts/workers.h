// A DataLoader's workers decide nothing themselves: they say why their parent's batches differ.
#pragma once

#include <deque>

#include "diff/part_comparison.h"

namespace samebits::diff {

// Finds the step in which a worker fetched a batch.
class Fetches {
 public:
  struct Fetch {
    Side worker;
    const record::Step* step;  // it lasts until the next search
  };

  explicit Fetches(const record::Trace& trace);

  [[nodiscard]] bool empty() const { return passes_.empty(); }
  // A pass's batches must be asked for in their order.
  std::optional<Fetch> find(std::uint64_t pass, std::int64_t batch);
  void rewind() { open_.clear(); }

 private:
  struct Cursor {
    const record::StoredPart* part;
    std::unique_ptr<record::StepReader> reader;
    std::optional<record::Step> step;
  };

  std::vector<Cursor>& cursors_of(std::uint64_t pass);

  const record::Trace& trace_;
  std::multimap<std::string, const record::StoredPart*> passes_;
  std::deque<std::pair<std::uint64_t, std::vector<Cursor>>> open_;
};

// `outcome` is that of comparing the parents. Causes that their workers show replace their effects.
void explain_by_workers(const Both<Side>& parents, Both<Fetches>& fetches, Outcome& outcome);

}  // namespace samebits::diff
