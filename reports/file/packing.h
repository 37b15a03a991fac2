// Between a file's bytes and its text: gzip, zstd and UTF-16.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "core/files.h"
#include "reports/file/byte_reader.h"

namespace samebits {

// How a trace begins. It is known here so that one given in a report's place is named.
inline constexpr std::string_view kTraceMagic = "\x89SBTRACE";

// The JSON text in these bytes, which are told apart by content. Refuses a decompression bomb as
// soon as it shows, and names other kinds of archive.
ByteSource unpacked(ByteSource stored);

// Like stream_file_atomically, but compresses if the name ends in .gz or .zst, and refuses to
// write what would be too large to read back.
void write_packed(const std::filesystem::path& path,
                  const std::function<void(const TextSink&)>& produce);

}  // namespace samebits
