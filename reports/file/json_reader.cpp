#include "reports/file/json_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "reports/names.h"
#include "reports/text.h"

namespace samebits {
namespace {

using Json = nlohmann::json;

// Completes `place`, that of `from`, to that of `wanted`, if it is there.
bool find_place(const Json& from, const Json* wanted, std::string& place) {
  if (&from == wanted) return true;
  if (!from.is_structured()) return false;
  for (const auto& [key, child] : from.items()) {
    std::string deeper =
        from.is_array() ? fmt::format("{}[{}]", place, key) : field_place(place, key);
    if (!find_place(child, wanted, deeper)) continue;
    place = std::move(deeper);
    return true;
  }
  return false;
}

}  // namespace

std::string in_quotes(std::string_view text) { return "\"" + clipped(text, 100) + "\""; }

std::string field_place(std::string_view parent, std::string_view field) {
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", clipped(field, 40));
}

void fail_at(std::string_view place, std::string_view cause) {
  throw Error(fmt::format("at {}: {}", place.empty() ? "the top level" : place, cause));
}

void JsonNode::fail(std::string_view cause) const {
  std::string place = origin_->place();
  find_place(*origin_->value, value_, place);
  fail_at(place, cause);
}

void JsonNode::fail_unknown(std::string_view what) const {
  fail(fmt::format("unknown {} {}", what, in_quotes(text())));
}

void JsonNode::require(bool holds, std::string_view expected) const {
  if (holds) return;
  const std::string found = value_->is_structured() ? std::string("an ") + value_->type_name()
                                                    : clipped(value_->dump(), 40);
  fail(fmt::format("expected {}, found {}", expected, found));
}

bool JsonNode::has(const char* field) const { return value_->contains(field); }

JsonNode JsonNode::at(const char* field) const {
  require(value_->is_object(), "an object");
  const auto found = value_->find(field);
  if (found == value_->end()) fail(fmt::format("the field \"{}\" is missing", field));
  return {*found, *origin_};
}

void JsonNode::allow_only(std::initializer_list<std::string_view> fields) const {
  require(value_->is_object(), "an object");
  for (const auto& [name, value] : value_->get_ref<const Json::object_t&>()) {
    if (std::ranges::find(fields, name) == fields.end())
      fail("unexpected field " + in_quotes(name));
  }
}

std::vector<JsonNode> JsonNode::items() const {
  require(value_->is_array(), "an array");
  std::vector<JsonNode> nodes;
  nodes.reserve(value_->size());
  for (const Json& item : *value_) nodes.emplace_back(item, *origin_);
  return nodes;
}

bool JsonNode::is_number() const { return value_->is_number(); }

const std::string& JsonNode::text() const {
  require(value_->is_string(), "text");
  return value_->get_ref<const std::string&>();
}

const std::string& JsonNode::nonempty_text() const {
  if (text().empty()) fail("it must not be empty");
  return text();
}

std::string JsonNode::optional_text(const char* field) const {
  return has(field) ? at(field).text() : std::string();
}

std::vector<std::string> JsonNode::texts() const {
  return list([](const JsonNode& item) { return item.text(); });
}

Facts JsonNode::facts() const {
  require(value_->is_object(), "an object");
  Facts result;
  for (const auto& [name, value] : value_->get_ref<const Json::object_t&>()) {
    result[name] = JsonNode(value, *origin_).text();
  }
  return result;
}

bool JsonNode::flag() const {
  require(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double JsonNode::number() const {
  if (value_->is_number()) return value_->get<double>();
  const std::optional<double> value = value_->is_string() ? non_finite_named(text()) : std::nullopt;
  require(value.has_value(), "a number");
  return *value;
}

std::uint64_t JsonNode::count() const {
  if (value_->is_number_unsigned()) return value_->get<std::uint64_t>();
  const double value = value_->is_number() ? value_->get<double>() : -1;
  require(value >= 0 && value <= 0x1p53 && value == std::floor(value), "a whole number from 0");
  return static_cast<std::uint64_t>(value);
}

int JsonNode::small_count() const {
  require(count() <= std::numeric_limits<int>::max(), "a whole number below 2^31");
  return static_cast<int>(count());
}

}  // namespace samebits
