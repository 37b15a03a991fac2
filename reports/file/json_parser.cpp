#include "reports/file/json_parser.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "reports/file/json_input.h"
#include "reports/text.h"

namespace samebits {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostDepth = 16;
// Held at one time, so streamed elements do not add up.
constexpr std::size_t kMostHeldValues = std::size_t{1} << 19;
constexpr std::size_t kMostHeldTextBytes = std::size_t{32} << 20;
constexpr std::size_t kMostListElements = std::size_t{1} << 22;
constexpr std::size_t kMostStreamedElements = std::size_t{1} << 25;
constexpr std::size_t kDeepestStreamedList = 4;

// The library's own builder has no limits, and keeps the last of two fields with one name.
class Builder {
 public:
  Builder(JsonInput& input, JsonStream* stream) : input_(&input), stream_(stream) {}
  [[nodiscard]] JsonNode root() const { return {root_, root_origin_}; }

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  // Zero comes here only as "-0", which is how some formatters write -0.0.
  bool number_integer(std::int64_t value) { return value == 0 ? number(-0.0) : number(value); }
  bool number_unsigned(std::uint64_t value) { return number(value); }
  bool number_float(double value, const std::string& /*spelling*/) { return number(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }

  bool string(std::string& value) {
    hold(value);
    return put(value);
  }

  bool key(std::string& name) {
    hold(name);
    frames_.back().field = name;
    if (frames_.back().value->contains(name)) fail_at(place(), "the field appears twice");
    return true;
  }

  // The library calls this before it reads on from the brace.
  bool start_object(std::size_t /*size*/) {
    const std::string list = frames_.empty() ? "" : frames_.back().streamed_as;
    open(Json::object());
    if (!list.empty() &&
        stream_->take_unparsed(list, [this] { return input_->inside_of_object(); })) {
      input_->skip_inside();
      taken_unparsed_ = true;
    }
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    const bool is_field = !frames_.empty() && frames_.back().value->is_object();
    open(Json::array());
    if (stream_ == nullptr || !is_field || frames_.size() > kDeepestStreamedList) return true;
    std::string list;
    for (const Frame& frame : frames_) {
      if (frame.value->is_object()) list += (list.empty() ? "" : ".") + frame.field;
    }
    if (stream_->wants(list)) frames_.back().streamed_as = list;
    return true;
  }

  bool end_array() { return close(); }
  bool end_object() { return close(); }

  [[nodiscard]] bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                                 const Json::exception& error) const {
    if (input_->ran_out() && !frames_.empty()) fail_at(place(), "the file is truncated");
    // Without the library's error code, and its position, which lacks what was skipped.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    if (cause.starts_with("parse error")) cause.remove_prefix(cause.find(": ") + 2);
    throw Error(fmt::format("it is not JSON: on line {}, {}", input_->line(), clipped(cause, 200)));
  }

 private:
  struct Held {
    std::size_t values = 0;
    std::size_t text_bytes = 0;
  };

  struct Frame {
    Json* value;
    Held held_when_opened;
    std::string field;         // being read, if this is an object
    std::size_t elements = 0;  // so far, if this is a list
    std::string streamed_as;
  };

  [[nodiscard]] std::string place() const {
    std::string text;
    for (const Frame& frame : frames_) {
      if (frame.elements > 0) text += fmt::format("[{}]", frame.elements - 1);
      if (!frame.field.empty()) text = field_place(text, frame.field);
    }
    return text;
  }

  void require_within(std::size_t count, std::size_t most, std::string_view what) const {
    if (count <= most) return;
    fail_at(place(), fmt::format("too large: over the limit of {} {}", with_commas(most), what));
  }

  void hold(const std::string& text) {
    input_->note_value();
    require_within(held_.text_bytes += text.size(), kMostHeldTextBytes, "bytes of text");
  }

  Json& next_slot() {
    require_within(++held_.values, kMostHeldValues, "values");
    if (frames_.empty()) return root_;
    Frame& parent = frames_.back();
    if (parent.value->is_object()) return (*parent.value)[parent.field];
    require_within(++parent.elements, kMostListElements, "elements in a list");
    return parent.value->emplace_back();
  }

  bool number(Json value) {
    input_->note_value();
    return put(std::move(value));
  }

  bool put(Json value) {
    next_slot() = std::move(value);
    if (stream_ != nullptr && frames_.size() == 1 && root_.is_object()) stream_->preview(root());
    hand_over();
    return true;
  }

  void open(Json container) {
    if (frames_.size() == kMostDepth) {
      fail_at(place(), fmt::format("nested deeper than the limit of {} levels", kMostDepth));
    }
    Json& slot = next_slot();
    slot = std::move(container);
    frames_.push_back({.value = &slot, .held_when_opened = held_});
  }

  bool close() {
    frames_.pop_back();
    hand_over();
    return true;
  }

  // The value just completed, if it is an element of a streamed list.
  void hand_over() {
    if (frames_.empty() || frames_.back().streamed_as.empty()) return;
    const Frame& list = frames_.back();
    require_within(++streamed_, kMostStreamedElements, "elements in all lists");
    if (!std::exchange(taken_unparsed_, false)) {
      const JsonOrigin origin{&list.value->back(), [this] { return place(); }};
      stream_->take(list.streamed_as, JsonNode(*origin.value, origin));
    }
    list.value->clear();
    held_ = list.held_when_opened;
  }

  JsonInput* input_;
  JsonStream* stream_;
  Json root_;
  JsonOrigin root_origin_{&root_, [] { return std::string(); }};
  std::vector<Frame> frames_;
  Held held_;
  std::size_t streamed_ = 0;
  bool taken_unparsed_ = false;
};

}  // namespace

void read_json(ByteSource text, std::string_view source,
               const std::function<void(const JsonNode&)>& use, JsonStream* stream) {
  try {
    JsonInput input(std::move(text));
    if (input.at_end()) throw Error("it is empty");
    Builder builder(input, stream);
    Json::sax_parse(input.characters(), input.characters(), &builder);
    use(builder.root());
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", printable(source), error.what()));
  }
}

}  // namespace samebits
