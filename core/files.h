// Reading and writing whole files. Each failure throws an Error that names the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace samebits {

std::string read_file(const std::filesystem::path& path, std::size_t most_bytes);

// Afterwards the path holds either all of the new text or what it held before. A symbolic link is
// followed; a device or pipe, such as /dev/null, is written to and not replaced.
void write_file_atomically(const std::filesystem::path& path, std::string_view text);

// The same for a text that `produce` gives piece by piece. If it throws, the old file stays.
using TextSink = std::function<void(std::string_view)>;
void stream_file_atomically(const std::filesystem::path& path,
                            const std::function<void(const TextSink&)>& produce);

// Fails now, before the work, if write_file_atomically would be refused.
void require_writable(const std::filesystem::path& path);

}  // namespace samebits
