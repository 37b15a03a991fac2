#include "audit/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <system_error>

#include "core/error.h"
#include "core/files.h"
#include "core/process.h"

namespace samebits::audit {
namespace {

namespace fs = std::filesystem;

// The first row has the totals. The others are a hash table, with each key in the last cell.
constexpr std::size_t kRows = std::size_t{1} << 14;
constexpr std::size_t kCells = 8;
constexpr std::size_t kTableBytes = kRows * kCells * sizeof(std::uint64_t);
constexpr std::size_t kMostEntryBytes = std::size_t{1} << 28;

[[noreturn]] void fail_on(const fs::path& file, int reason = errno) {
  throw Error(
      fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(reason)));
}

std::atomic_ref<std::uint64_t> key_in(std::uint64_t* row) {
  return std::atomic_ref(row[kCells - 1]);
}

// Zero marks a free row.
std::uint64_t stored(std::uint64_t key) { return key | 1; }

std::uint64_t* mapped(const fs::path& file) {
  const Descriptor table(open(file.c_str(), O_RDWR | O_CLOEXEC));
  if (table.number() < 0) fail_on(file);
  void* cells = mmap(nullptr, kTableBytes, PROT_READ | PROT_WRITE, MAP_SHARED, table.number(), 0);
  if (cells == MAP_FAILED) fail_on(file);
  return static_cast<std::uint64_t*>(cells);
}

}  // namespace

void Journal::create(const fs::path& folder) {
  // Written out, since a hole that a full disk cannot fill would kill the program.
  write_file_atomically(folder / "counters", std::string(kTableBytes, '\0'));
  write_file_atomically(folder / "entries", "");
}

Journal::Journal(const fs::path& folder)
    : entries_(folder / "entries"), cells_(mapped(folder / "counters")) {}

Journal::~Journal() { munmap(cells_, kTableBytes); }

std::uint64_t* Journal::place_of(std::uint64_t key) const {
  for (std::size_t step = 0; step < kRows - 1; ++step) {
    std::uint64_t* row = cells_ + (kCells * (1 + (((key >> 1) + step) % (kRows - 1))));
    const std::uint64_t owner = key_in(row).load();
    if (owner == 0 || owner == stored(key)) return row;
  }
  totals().count(Totals::lost_entries);
  throw Error("the audit's journal is full");
}

bool Journal::has(std::uint64_t key) const { return key_in(place_of(key)).load() == stored(key); }

bool Journal::claim(std::uint64_t key) const {
  while (!has(key)) {
    std::uint64_t free = 0;
    if (key_in(place_of(key)).compare_exchange_strong(free, stored(key))) return true;
  }
  return false;
}

Journal::Row Journal::row(std::uint64_t key) const {
  static_cast<void>(claim(key));
  return Row(place_of(key));
}

bool Journal::introduce(std::uint64_t key, const std::function<std::string()>& entry) const {
  if (has(key)) return false;
  append(key, entry());
  return claim(key);
}

void Journal::append(std::uint64_t key, const std::string& entry) const {
  try {
    // The line break comes first, so that an entry that was cut off spoils no other.
    append_to_file(entries_, fmt::format("\n{} {}", key, entry));
  } catch (const Error&) {
    totals().count(Totals::lost_entries);
    throw;
  }
}

void Journal::read(const std::function<void(std::uint64_t, std::string_view)>& visit) const {
  const std::string text = read_file(entries_, kMostEntryBytes);
  for (std::size_t start = text.find('\n'); start != std::string::npos;) {
    const std::size_t end = text.find('\n', ++start);
    const std::string_view line = std::string_view(text).substr(start, end - start);
    std::uint64_t key = 0;
    const char* rest = std::from_chars(line.data(), line.data() + line.size(), key).ptr;
    visit(key, {rest, line.data() + line.size()});
    start = end;
  }
}

void append_to_file(const fs::path& file, std::string_view text) {
  const Descriptor opened(open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (opened.number() < 0) fail_on(file);
  while (!text.empty()) {
    const ssize_t written = write(opened.number(), text.data(), text.size());
    if (written < 0 && errno != EINTR) fail_on(file);
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace samebits::audit
