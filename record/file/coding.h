// Values as bytes and back. An Encoder and a Decoder have the same members, so that one list of
// fields (record/file/fields.h) serves both.
//
// What changes from step to step, the hashes and the real numbers, goes apart from the outline.
// The outline then repeats as a whole, texts and all, and compresses to almost nothing.
#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"
#include "core/error.h"

namespace samebits::record {

// Bytes that no writer gives. The reader adds the file's name.
class Malformed : public Error {
 public:
  using Error::Error;
};

// Keeps its memory when it is cleared.
class ByteBuffer {
 public:
  void clear() { size_ = 0; }
  [[nodiscard]] std::string_view bytes() const { return {room_.data(), size_}; }

  void add_number(std::uint64_t number) { end_at(put(room_for(kLongestNumber), number)); }
  void add_word(std::uint64_t word) {
    std::memcpy(room_for(sizeof word), &word, sizeof word);
    size_ += sizeof word;
  }
  void add_text(std::string_view text) {
    char* place = put(room_for(kLongestNumber + text.size()), text.size());
    if (!text.empty()) std::memcpy(place, text.data(), text.size());
    end_at(place + text.size());
  }

 private:
  static constexpr std::size_t kLongestNumber = 10;

  // LEB128. Returns its end.
  static char* put(char* place, std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) *place++ = static_cast<char>(number | 0x80);
    *place = static_cast<char>(number);
    return place + 1;
  }
  char* room_for(std::size_t count) {
    if (room_.size() - size_ < count) grow(count);
    return room_.data() + size_;
  }
  // Out of line, so that the rest is small enough to be inlined.
  [[gnu::noinline]] void grow(std::size_t count) { room_.resize(2 * (size_ + count)); }
  void end_at(const char* end) { size_ = static_cast<std::size_t>(end - room_.data()); }

  std::vector<char> room_;
  std::size_t size_ = 0;
};

class Encoder {
 public:
  template <class T>
  using Field = const T;

  void number(auto value) { outline.add_number(static_cast<std::uint64_t>(value)); }
  void choice(auto value, auto /*last*/) { number(value); }
  void flag(bool value) { number(value); }
  void text(std::string_view value) { outline.add_text(value); }
  void word(auto value) { words.add_word(std::bit_cast<std::uint64_t>(value)); }

  void maybe(const auto& value, auto code) {
    flag(value.has_value());
    if (value) code(*value);
  }
  void list(const auto& values, std::size_t most, const char* noun, auto code) {
    count(values.size(), most, noun);
    for (const auto& value : values) code(value);
  }
  void table(const auto& values, std::size_t most, const char* noun, auto code) {
    count(values.size(), most, noun);
    for (const auto& [key, value] : values) {
      text(key);
      code(value);
    }
  }

  ByteBuffer outline;
  ByteBuffer words;

 private:
  void count(std::size_t size, std::size_t most, const char* noun) {
    if (size > most) throw Error("a trace holds at most " + std::to_string(most) + " " + noun);
    number(size);
  }
};

// Throws Malformed. A text that is read as a view points into the outline.
class Decoder {
 public:
  template <class T>
  using Field = T;

  Decoder(std::string_view outline, std::string_view words) : outline_(outline), words_(words) {}

  template <class Integer>
  void number(Integer& value) {
    const std::uint64_t read = next_number();
    value = static_cast<Integer>(read);
    if (static_cast<std::uint64_t>(value) != read) throw Malformed("a number is out of range");
  }
  template <class Enum>
  void choice(Enum& value, Enum last) {
    const std::uint64_t read = next_number();
    if (read > static_cast<std::uint64_t>(last)) throw Malformed("a code is unknown");
    value = static_cast<Enum>(read);
  }
  void flag(bool& value) { choice(value, true); }
  void text(auto& value) { value = take(outline_, next_number()); }
  void word(auto& value) {
    static_assert(sizeof value == sizeof(std::uint64_t));
    const std::string_view bytes = take(words_, sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
  }

  void maybe(auto& value, auto code) {
    bool present = false;
    flag(present);
    if (present) code(value.emplace());
  }
  void list(auto& values, std::size_t most, const char* noun, auto code) {
    values.resize(count(most, noun));
    for (auto& value : values) code(value);
  }
  void table(auto& values, std::size_t most, const char* noun, auto code) {
    for (std::size_t left = count(most, noun); left > 0; --left) {
      std::string key;
      text(key);
      code(values[std::move(key)]);
    }
  }

  [[nodiscard]] std::string_view rest() const { return outline_; }
  void finish() const {
    if (!outline_.empty() || !words_.empty()) throw Malformed("a chunk has bytes left over");
  }

 private:
  static std::string_view take(std::string_view& bytes, std::size_t count) {
    if (count > bytes.size()) throw Malformed("a chunk ends too soon");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  }
  std::uint64_t next_number() {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(outline_, 1)[0]);
      number |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    throw Malformed("a number is out of range");
  }
  // Whatever is counted takes at least a byte.
  std::size_t count(std::size_t most, const char* noun) {
    const std::uint64_t size = next_number();
    if (size > most || size > outline_.size() + words_.size())
      throw Malformed(std::string("too many ") + noun);
    return size;
  }

  std::string_view outline_;
  std::string_view words_;
};

}  // namespace samebits::record
