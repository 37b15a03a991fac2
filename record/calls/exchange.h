// Tells other processes of the command how the tensors were made that they receive in shared
// memory, such as a DataLoader's batches.
#pragma once

#include <filesystem>
#include <optional>

#include "record/step.h"

namespace samebits::record {

// How values were made.
struct Lineage {
  std::uint64_t recipe = 0;  // 0 if unknown, as it is once a gradient has had a part in them
  Descent descent;
};

// A table of fixed size in a file, by the values' hash. The newest entries push out the oldest.
// Without the file it stays empty.
class Exchange {
 public:
  explicit Exchange(std::filesystem::path file) : file_(std::move(file)) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  void publish(std::uint64_t hash, const Lineage& lineage);
  [[nodiscard]] bool is_in_use();
  [[nodiscard]] std::optional<Lineage> find(std::uint64_t hash);

 private:
  struct Table;
  Table* table(bool create);

  std::filesystem::path file_;
  Table* table_ = nullptr;
};

}  // namespace samebits::record
