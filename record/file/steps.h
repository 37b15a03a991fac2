// The steps of one Part are one zstd stream, flushed after each, so that what repeats costs little.
#pragma once

#include <zstd.h>

#include <array>
#include <memory>

#include "record/file/fields.h"

namespace samebits::record {

// Of a step's outline and its words, before compression. They follow its Tally.
using StepSizes = std::array<std::uint32_t, 2>;

// Its buffers are reused, so only a step larger than any before it allocates.
class StepPacker {
 public:
  StepPacker();
  // Appends to the chunk. Throws Error if the step is over a limit.
  void pack(const Step& step, std::string& chunk);

 private:
  void compress(std::string_view bytes, std::string& chunk);

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> stream_;
  Encoder encoder_;
  std::vector<char> block_;
};

// Removes it from the front of a step's body. Throws Malformed.
Tally take_tally(std::string_view& body);

class StepUnpacker {
 public:
  StepUnpacker();
  // What `take_tally` leaves of each chunk's body, in turn. Throws Malformed.
  Step unpack(std::string_view body);

 private:
  void decompress(std::string_view packed, std::string& bytes);

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream_;
  std::shared_ptr<const Devices> devices_ = std::make_shared<Devices>();
};

}  // namespace samebits::record
