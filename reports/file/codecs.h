// zlib and zstd behind one interface.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace samebits {

enum class Compression : std::uint8_t { gzip, zstd };

class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  // Takes some bytes off the input, and appends at most one block to the output. Empty input means
  // that there is no more. Returns whether a frame is complete and all of it has been given out.
  virtual bool step(std::string_view& input, std::string& output) = 0;
};

std::unique_ptr<Codec> compressor(Compression kind);
// Frames may follow each other. A step throws an Error if the data is damaged.
std::unique_ptr<Codec> decompressor(Compression kind);

}  // namespace samebits
