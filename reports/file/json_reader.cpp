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

[[noreturn]] void fail_at(std::string_view place, std::string_view cause) {
  throw Error(fmt::format("at {}: {}", place.empty() ? "the top level" : place, cause));
}

std::string field_place(std::string_view parent, std::string_view field) {
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", clipped(field, 40));
}

// The library's own builder has no limits, and keeps the last of two fields with one name.
class Builder {
 public:
  Builder(std::size_t size, const JsonStream& stream) : size_(size), stream_(&stream) {}
  [[nodiscard]] const Json& root() const { return root_; }

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  // Zero comes here only as "-0", which is how some formatters write -0.0.
  bool number_integer(std::int64_t value) { return value == 0 ? put(-0.0) : put(value); }
  bool number_unsigned(std::uint64_t value) { return put(value); }
  bool number_float(double value, const std::string& /*spelling*/) { return put(value); }
  bool string(std::string& value) { return put(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }

  bool key(std::string& name) {
    frames_.back().field = name;
    if (frames_.back().value->contains(name)) fail_at(place(), "the field appears twice");
    return true;
  }

  bool end_array() {
    frames_.pop_back();
    return true;
  }

  bool end_object() {
    const Frame closed = frames_.back();
    frames_.pop_back();
    if (*stream_ && !frames_.empty() && frames_.back().value->is_array() && offer(*closed.value)) {
      *closed.value = Json(Json::value_t::discarded);
      held_ = closed.held_before;
    }
    return true;
  }

  [[nodiscard]] bool parse_error(std::size_t position, const std::string& /*token*/,
                                 const Json::exception& error) const {
    if (position > size_ && !frames_.empty()) fail_at(place(), "the file is truncated");
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);  // the library's own error code
    throw Error("it is not JSON: " + clipped(cause, 200));
  }

 private:
  struct Frame {
    Json* value;
    std::size_t held_before;
    std::string field;  // being read, if this is an object
  };

  [[nodiscard]] std::string place() const {
    std::string text;
    for (const Frame& frame : frames_) {
      if (frame.value->is_array() && !frame.value->empty()) {
        text += fmt::format("[{}]", frame.value->size() - 1);
      } else if (!frame.field.empty()) {
        text = field_place(text, frame.field);
      }
    }
    return text;
  }

  [[nodiscard]] bool offer(const Json& element) const {
    std::string list;
    for (const Frame& frame : frames_) {
      if (frame.value->is_object()) list += (list.empty() ? "" : ".") + frame.field;
    }
    const auto outer =
        std::ranges::find_if(frames_, [](const Frame& frame) { return frame.value->is_array(); });
    return (*stream_)(JsonNode(element, place()), list, outer->value->size() - 1);
  }

  Json& next_slot() {
    if (++held_ > kMostJsonValues) {
      fail_at(place(), fmt::format("over the limit of {} values", with_commas(kMostJsonValues)));
    }
    if (frames_.empty()) return root_;
    const Frame& parent = frames_.back();
    return parent.value->is_array() ? parent.value->emplace_back() : (*parent.value)[parent.field];
  }

  bool put(Json value) {
    next_slot() = std::move(value);
    return true;
  }

  bool open(Json container) {
    if (frames_.size() == kMostJsonDepth) {
      fail_at(place(), fmt::format("nested deeper than the limit of {} levels", kMostJsonDepth));
    }
    Json& slot = next_slot();
    slot = std::move(container);
    frames_.push_back({.value = &slot, .held_before = held_});
    return true;
  }

  std::size_t size_;
  const JsonStream* stream_;
  Json root_;
  std::vector<Frame> frames_;
  std::size_t held_ = 0;
};

}  // namespace

std::string in_quotes(std::string_view text) { return "\"" + clipped(text, 100) + "\""; }

void JsonNode::fail(std::string_view cause) const { fail_at(place_, cause); }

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
  return {*found, place_.empty() ? field : place_ + "." + field};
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
  for (const Json& item : *value_) {
    nodes.emplace_back(item, fmt::format("{}[{}]", place_, nodes.size()));
  }
  return nodes;
}

bool JsonNode::taken() const { return value_->is_discarded(); }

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
    result[name] = JsonNode(value, field_place(place_, name)).text();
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

void read_json(std::string_view text, std::string_view source,
               const std::function<void(const JsonNode&)>& use, const JsonStream& stream) {
  try {
    if (text.empty()) throw Error("it is empty");
    // The parser would take a zero byte for the end, and ignore the rest.
    if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
      throw Error(fmt::format("it is not JSON in UTF-8: byte {} is zero", zero + 1));
    }
    Builder builder(text.size(), stream);
    Json::sax_parse(text.begin(), text.end(), &builder);
    use(JsonNode(builder.root(), ""));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", printable(source), error.what()));
  }
}

}  // namespace samebits
