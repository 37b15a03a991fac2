// How a process tells `record` that it could not write a step. The disk may be full just then, so
// the telling needs no room: it removes a file from the recording's folder.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace samebits::record {

void expect_no_loss(const std::filesystem::path& folder);
void note_loss(const std::filesystem::path& folder, std::string_view why);
// Why steps were lost; empty if none was.
std::string loss_in(const std::filesystem::path& folder);

}  // namespace samebits::record
