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

// A parsed value, and how to say where it stood, such as "runs[0]".
struct JsonOrigin {
  const nlohmann::json* value;
  std::function<std::string()> place;
};

// A value within an origin, which must outlive it. Its place is worked out only for an error.
class JsonNode {
 public:
  JsonNode(const nlohmann::json& value, const JsonOrigin& origin)
      : value_(&value), origin_(&origin) {}

  [[noreturn]] void fail(std::string_view cause) const;

  [[nodiscard]] bool has(const char* field) const;
  [[nodiscard]] JsonNode at(const char* field) const;
  // Requires an object with no other fields: a misspelt one would otherwise be dropped unseen.
  void allow_only(std::initializer_list<std::string_view> fields) const;
  [[nodiscard]] std::vector<JsonNode> items() const;
  [[nodiscard]] bool is_number() const;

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
  const JsonOrigin* origin_;
};

// Text from the file, fit for an error message.
std::string in_quotes(std::string_view text);

std::string field_place(std::string_view parent, std::string_view field);
[[noreturn]] void fail_at(std::string_view place, std::string_view cause);

}  // namespace samebits
