// Where the processes of one audit keep their account. Counters lie in a mapped file and entries
// are appended whole, so all of it outlasts a process that dies, and no process waits for another.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace samebits::audit {

// Of an operator's row.
enum class Calls : std::uint8_t { seen, by_rule, by_estimate, by_neither, sampled, exact, rounded };
// Of the row of a finding, or of something unseen.
enum class Repeats : std::uint8_t { count, examples, last_step };
enum class Totals : std::uint8_t { processes, reproducers, unseen_kinds, lost_entries };

class Journal {
 public:
  class Row {
   public:
    explicit Row(std::uint64_t* cells) : cells_(cells) {}

    // Returns what it was before.
    std::uint64_t count(auto column) const { return cell(column).fetch_add(1); }
    void raise(auto column, std::uint64_t value) const {
      for (std::uint64_t old = at(column); old < value;) {
        if (cell(column).compare_exchange_weak(old, value)) return;
      }
    }
    [[nodiscard]] std::uint64_t at(auto column) const { return cell(column).load(); }

   private:
    [[nodiscard]] std::atomic_ref<std::uint64_t> cell(auto column) const {
      return std::atomic_ref(cells_[static_cast<std::size_t>(column)]);
    }

    std::uint64_t* cells_;
  };

  static void create(const std::filesystem::path& folder);
  explicit Journal(const std::filesystem::path& folder);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  [[nodiscard]] Row totals() const { return Row(cells_); }
  // Makes the row if there is none.
  [[nodiscard]] Row row(std::uint64_t key) const;
  [[nodiscard]] bool has(std::uint64_t key) const;
  // Makes the row after appending the entry, unless there is one. True for just one caller, though
  // several may have appended.
  bool introduce(std::uint64_t key, const std::function<std::string()>& entry) const;

  // An entry is one line.
  void append(std::uint64_t key, const std::string& entry) const;
  void read(const std::function<void(std::uint64_t key, std::string_view entry)>& visit) const;

 private:
  // The row that has the key, or the free one that would.
  [[nodiscard]] std::uint64_t* place_of(std::uint64_t key) const;
  [[nodiscard]] bool claim(std::uint64_t key) const;

  std::filesystem::path entries_;
  std::uint64_t* cells_;
};

// In one write, to a file that exists. It is opened each time, since programs close descriptors
// that are not theirs.
void append_to_file(const std::filesystem::path& file, std::string_view text);

}  // namespace samebits::audit
