// libFuzzer's entry points. The last argument is the corpus: a folder named after the target.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "core/files.h"
#include "tests/fuzz/targets.h"

namespace {

const samebits::fuzz::Target* chosen = nullptr;

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  // A file in that folder, as one that crashed, is run once.
  const std::filesystem::path last = (*arguments)[*count - 1];
  const std::filesystem::path corpus = is_directory(last) ? last : last.parent_path();
  for (const samebits::fuzz::Target& target : samebits::fuzz::targets()) {
    if (target.name == corpus.filename().string()) chosen = &target;
  }
  if (chosen == nullptr) {
    std::fputs("no target has the name of that folder; see scripts/fuzz\n", stderr);
    std::exit(2);
  }
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    samebits::write_file_atomically(corpus / ("seed-" + std::to_string(++number)), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  chosen->accepts({reinterpret_cast<const char*>(bytes), count});
  return 0;
}
