// Bytes that come in blocks, so that no file has to be in memory whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace samebits {

inline constexpr std::size_t kBlockBytes = std::size_t{1} << 16;

// Appends the next block to its argument, and nothing at the end. Throws an Error that gives the
// cause, and leaves it to the caller to name the file.
using ByteSource = std::function<void(std::string&)>;

// A pipe will do. It is opened when the first block is asked for.
ByteSource bytes_of_file(const std::filesystem::path& path, std::uint64_t most_bytes);
// The text must outlive the result.
ByteSource bytes_of_text(std::string_view text);

class ByteReader {
 public:
  explicit ByteReader(ByteSource source) : source_(std::move(source)) {}

  // At least so many bytes, unless the input ends first. Valid until the next call.
  std::string_view ahead(std::size_t least = 1) {
    if (buffer_.size() - next_ < least) fill(least);
    return {buffer_.data() + next_, buffer_.size() - next_};
  }
  // No more than ahead() gave.
  void skip(std::size_t count) { next_ += count; }
  [[nodiscard]] std::uint64_t position() const { return dropped_ + next_; }

 private:
  void fill(std::size_t least);

  ByteSource source_;
  std::string buffer_;
  std::size_t next_ = 0;
  std::uint64_t dropped_ = 0;
  bool ended_ = false;
};

}  // namespace samebits
