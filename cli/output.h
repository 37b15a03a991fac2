// What the commands print.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "cli/flags.h"
#include "reports/views/views.h"

namespace samebits {

// To standard output. Throws if that fails.
void print(std::string_view text);
// Says on standard error that the file was written.
void announce(const std::filesystem::path& file);

// Throws unless `file`, given with `flag`, can be written without replacing one of `others`.
void require_own_file(std::string_view flag, const std::filesystem::path& file,
                      const std::vector<std::filesystem::path>& others);

// --name and --label, for the commands that make a run.
void declare_identity(Flags& flags, std::string& name, std::string& label);

ViewOptions view_options(const OutputFlags& flags);

}  // namespace samebits
