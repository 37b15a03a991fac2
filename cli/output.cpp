#include "cli/output.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/error.h"
#include "core/files.h"
#include "reports/text.h"

namespace samebits {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
}

void announce(const std::filesystem::path& file) {
  fmt::print(stderr, "Wrote {}\n", printable(file.string()));
}

void require_own_file(std::string_view flag, const std::filesystem::path& file,
                      const std::vector<std::filesystem::path>& others) {
  require_writable(file);
  std::error_code ignored;
  if (is_other(status(file, ignored))) return;  // a device or pipe is not replaced
  const auto place_of = [&](const std::filesystem::path& path) {
    return weakly_canonical(absolute(path, ignored), ignored);
  };
  for (const std::filesystem::path& other : others) {
    if (place_of(file) != place_of(other) && !equivalent(file, other, ignored)) continue;
    throw Error(fmt::format("{} would overwrite {}, which this command uses too; name another file",
                            flag, other.string()));
  }
}

void declare_identity(Flags& flags, std::string& name, std::string& label) {
  flags.text("--name", "TEXT", name, "Call this machine so in the report (default: its host name)");
  flags.text("--label", "TEXT", label,
             "Machines with one label stand in for each other (default: the hardware class)");
}

ViewOptions view_options(const OutputFlags& flags) {
  const char* program = std::getenv("SAMEBITS_PROGRAM");
  return {.program = program != nullptr ? program : "samebits",
          .verbose = flags.verbose,
          .colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr};
}

}  // namespace samebits
