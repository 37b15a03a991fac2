// The characters that the JSON library is fed, and a way to look ahead of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include "reports/file/byte_reader.h"

namespace samebits {

class JsonInput {
 public:
  // NOLINTBEGIN(readability-identifier-naming)
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    JsonInput* input;

    char operator*() const { return input->bytes_.ahead().front(); }
    Iterator& operator++() {
      input->advance();
      return *this;
    }
    // All that is ever asked is whether the end has come.
    bool operator==(const Iterator& /*end*/) const { return input->at_end(); }
  };
  // NOLINTEND(readability-identifier-naming)

  explicit JsonInput(ByteSource source) : bytes_(std::move(source)) {}

  Iterator characters() { return {this}; }
  bool at_end() {
    ran_out_ = bytes_.ahead().empty();
    return ran_out_;
  }
  // Whether the library asked for more than there was.
  [[nodiscard]] bool ran_out() const { return ran_out_; }
  [[nodiscard]] std::uint64_t line() const { return line_; }

  // The library keeps all that it read since the last string or number, so that is limited.
  void note_value() { since_value_ = 0; }

  // Just after an opening brace: the text up to its closing brace, or nothing if that is far off.
  std::string_view inside_of_object();
  // Passes over what inside_of_object() just gave, so that the library sees "{}".
  void skip_inside();

 private:
  static constexpr std::size_t kMostValueBytes = std::size_t{4} << 20;

  void advance() {
    const char c = bytes_.ahead().front();
    if (c == '\0' || ++since_value_ > kMostValueBytes) refuse(c);
    if (c == '\n') ++line_;
    bytes_.skip(1);
  }
  [[noreturn]] void refuse(char c) const;

  ByteReader bytes_;
  std::uint64_t line_ = 1;
  std::size_t since_value_ = 0;
  bool ran_out_ = false;
  std::size_t inside_bytes_ = 0;
  std::size_t inside_lines_ = 0;
};

}  // namespace samebits
