// Strict reading of JSON. Every failure throws an Error that names the place and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/backend.h"

namespace samebits {

inline constexpr std::size_t kMostJsonDepth = 16;
// Held at one time, so streamed elements do not add up.
inline constexpr std::size_t kMostJsonValues = std::size_t{1} << 24;

// A value and its place, such as "runs[0].name".
class JsonNode {
 public:
  JsonNode(const nlohmann::json& value, std::string place)
      : value_(&value), place_(std::move(place)) {}

  [[noreturn]] void fail(std::string_view cause) const;

  [[nodiscard]] bool has(const char* field) const;
  [[nodiscard]] JsonNode at(const char* field) const;
  // Requires an object with no other fields: a misspelt one would otherwise be dropped unseen.
  void allow_only(std::initializer_list<std::string_view> fields) const;
  [[nodiscard]] std::vector<JsonNode> items() const;
  // Whether a JsonStream took this element.
  [[nodiscard]] bool taken() const;

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const std::string& nonempty_text() const;
  // Empty if the field is absent.
  [[nodiscard]] std::string optional_text(const char* field) const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] Facts facts() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] int small_count() const;

  template <class Read>
  [[nodiscard]] auto list(Read read) const {
    std::vector<decltype(read(*this))> values;
    for (const JsonNode& item : items()) values.push_back(read(item));
    return values;
  }

  // `named` maps text to an optional value; `what` names its kind in the error.
  template <class Named>
  [[nodiscard]] auto word(Named named, std::string_view what) const {
    const auto value = named(text());
    if (!value) fail_unknown(what);
    return *value;
  }

 private:
  void require(bool holds, std::string_view expected) const;
  [[noreturn]] void fail_unknown(std::string_view what) const;

  const nlohmann::json* value_;
  std::string place_;
};

// Text from the file, fit for an error message.
std::string in_quotes(std::string_view text);

// Offered each object in a list as soon as it is complete, with the fields that lead to the list
// ("runs.cases") and the position in the outermost list. Returning true frees the element, which
// keeps a large file from ever being in memory as JSON values.
using JsonStream = std::function<bool(const JsonNode&, std::string_view list, std::size_t outer)>;

// Parses the text and hands its root to `use`. Puts `source` into any Error, theirs included.
void read_json(std::string_view text, std::string_view source,
               const std::function<void(const JsonNode&)>& use, const JsonStream& stream = {});

}  // namespace samebits
