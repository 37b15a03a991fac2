#include "cli/output.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/error.h"

namespace samebits {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
}

void announce(const std::filesystem::path& file) {
  fmt::print(stderr, "Wrote {}\n", file.string());
}

ViewOptions view_options(const OutputFlags& flags) {
  const char* program = std::getenv("SAMEBITS_PROGRAM");
  return {.program = program != nullptr ? program : "samebits",
          .verbose = flags.verbose,
          .colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr};
}

}  // namespace samebits
