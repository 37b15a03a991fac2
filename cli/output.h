// What the commands print.
#pragma once

#include <filesystem>
#include <string_view>

#include "cli/flags.h"
#include "reports/views/views.h"

namespace samebits {

// To standard output. Throws if that fails.
void print(std::string_view text);
// Says on standard error that the file was written.
void announce(const std::filesystem::path& file);

ViewOptions view_options(const OutputFlags& flags);

}  // namespace samebits
