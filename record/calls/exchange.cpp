#include "record/calls/exchange.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>

#include "core/process.h"
#include "record/calls/views.h"

namespace samebits::record {

// An entry lasts until its row has had kWays more, so for tens of thousands of tensors.
struct Exchange::Table {
  static constexpr std::size_t kRows = 8192;
  static constexpr std::size_t kWays = 8;

  // Nothing is locked. The seal fits the hash only if the other two belong to it.
  struct Entry {
    std::atomic<std::uint64_t> seal, recipe, descent;
  };
  struct Row {
    std::atomic<std::uint64_t> entered;
    std::array<Entry, kWays> entries;
  };

  Row& row_of(std::uint64_t hash) { return rows[fingerprint::mixed(hash) % kRows]; }

  std::array<Row, kRows> rows;
};

Exchange::~Exchange() {
  if (table_ != nullptr) munmap(table_, sizeof(Table));
}

Exchange::Table* Exchange::table(bool create) {
  if (table_ != nullptr) return table_;
  const Descriptor file(open(file_.c_str(), O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600));
  // On a full disk, writing to a hole in a mapped file would end the program.
  if (file.number() < 0 || posix_fallocate(file.number(), 0, sizeof(Table)) != 0) return nullptr;
  void* mapped = mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
  if (mapped != MAP_FAILED) table_ = static_cast<Table*>(mapped);
  return table_;
}

bool Exchange::is_in_use() { return table(false) != nullptr; }

void Exchange::publish(std::uint64_t hash, const Lineage& lineage) {
  if (table(true) == nullptr) return;
  const auto& [learned, drawn, outside] = lineage.descent;
  const std::uint64_t descent = (learned ? 1 : 0) | (drawn ? 2 : 0) | (outside ? 4 : 0);
  Table::Row& row = table_->row_of(hash);
  Table::Entry& entry = row.entries[row.entered++ % Table::kWays];
  entry.recipe = lineage.recipe;
  entry.descent = descent;
  entry.seal = chained(chained(hash, lineage.recipe), descent);
}

std::optional<Lineage> Exchange::find(std::uint64_t hash) {
  if (!is_in_use()) return std::nullopt;
  const Table::Row& row = table_->row_of(hash);
  const std::uint64_t entered = row.entered;
  for (std::uint64_t age = 1; age <= Table::kWays; ++age) {
    const Table::Entry& entry = row.entries[(entered - age) % Table::kWays];
    const std::uint64_t recipe = entry.recipe;
    const std::uint64_t descent = entry.descent;
    if (entry.seal == chained(chained(hash, recipe), descent)) {
      return Lineage{recipe, {(descent & 1) != 0, (descent & 2) != 0, (descent & 4) != 0}};
    }
  }
  return std::nullopt;
}

}  // namespace samebits::record
