#include "spread/metric.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <regex>
#include <span>

#include "core/error.h"

namespace samebits::spread {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kContextBytes = 40;
constexpr std::size_t kMostWordBytes = 80;
// What may stand between a name and its number.
constexpr std::array kSigns{" "sv,  "\t"sv, ":"sv, "="sv, "\""sv, "'"sv,
                            "->"sv, "- "sv, ">"sv, "|"sv, "│"sv};
constexpr std::array kLinks{"(%)"sv,    "[%]"sv,         "is "sv,        "of "sv,
                            "was "sv,   "tensor(["sv,    "tensor("sv,    "tf.tensor("sv,
                            "array("sv, "np.float32("sv, "np.float64("sv};
// After one of these, the name is still what is measured; not so in "loss scale: 1024".
constexpr std::array kPrepositions{" after "sv, " at "sv, " for "sv, " in "sv, " of "sv, " on "sv};

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

// Without a terminal's colours and cursor moves, and with a progress bar's redrawings as lines.
std::string plain_text(std::string_view output) {
  std::string text;
  for (std::size_t at = 0; at < output.size(); ++at) {
    if (output.substr(at, 2) == "\x1b[") {
      at = std::min(output.find_first_not_of("0123456789;?", at + 2), output.size());
    } else {
      text += output[at] == '\r' || output[at] == '\b' ? '\n' : output[at];
    }
  }
  return text;
}

std::string context_of(std::string_view text, std::size_t begin, std::size_t end) {
  const std::size_t from = begin - std::min(begin, kContextBytes);
  const std::size_t line = text.substr(from, begin - from).rfind('\n');
  const std::size_t first = line == kNowhere ? from : from + line + 1;
  const std::string_view around = text.substr(first, end + kContextBytes - first);
  return std::string(around.substr(0, around.find('\n')));
}

// Of "9150/10000 (92%)" it is the percentage.
std::optional<Figure> take_result(std::string_view& text) {
  std::optional<Figure> figure = take_figure(text);
  if (!figure || !text.starts_with('/')) return figure;
  std::string_view rest = text.substr(1);
  if (!take_figure(rest) || !rest.starts_with(" (")) return figure;
  rest.remove_prefix(2);
  std::optional<Figure> share = take_figure(rest);
  return share && share->percent ? share : figure;
}

bool take_any(std::string_view& text, std::span<const std::string_view> words) {
  const auto word = std::ranges::find_if(words, [&](auto one) { return text.starts_with(one); });
  if (word != words.end()) text.remove_prefix(word->size());
  return word != words.end();
}

std::optional<Figure> take_linked_figure(std::string_view& text) {
  bool linked = false;
  while (take_any(text, kSigns) || take_any(text, kLinks)) linked = true;
  return linked ? take_result(text) : std::nullopt;
}

// "accuracy score: 0.54"
std::optional<Figure> take_figure_after_words(std::string_view& text) {
  const std::size_t sign = text.substr(0, kMostWordBytes).find_first_of(":=,|\n");
  if (!text.starts_with(' ') || sign == kNowhere || text[sign] == '|') return std::nullopt;
  text.remove_prefix(sign);
  return take_linked_figure(text);
}

// "accuracy: 54%", or "Accuracy of the network on 10000 images: 54 %"
std::optional<Figure> take_own_figure(std::string_view& text) {
  const std::string_view whole = text;
  if (std::optional<Figure> figure = take_linked_figure(text)) return figure;
  text = whole;
  std::string_view rest = whole;
  return take_any(rest, kPrepositions) ? take_figure_after_words(text) : std::nullopt;
}

struct Wording {
  bool ends_longer_name;  // "val_accuracy"
  std::optional<Figure> (*take)(std::string_view&);
};

std::optional<Figure> last_named(std::string_view text, std::string_view lower,
                                 std::string_view name, const Wording& wording) {
  for (std::size_t at = lower.size(); at > 0 && (at = lower.rfind(name, at - 1)) != kNowhere;) {
    const char before = at == 0 ? ' ' : lower[at - 1];
    if (is_alphanumeric(before) || (before == '_') != wording.ends_longer_name) continue;
    std::string_view rest = lower.substr(at + name.size());
    if (std::optional<Figure> figure = wording.take(rest)) {
      figure->context = context_of(text, at, lower.size() - rest.size());
      return figure;
    }
  }
  return std::nullopt;
}

std::optional<Figure> figure_matched(const std::cmatch& match) {
  const bool grouped = match.size() > 1;
  const auto group = std::find_if(match.begin() + (grouped ? 1 : 0), match.end(),
                                  [](const auto& one) { return one.matched; });
  if (group == match.end()) return std::nullopt;
  const std::string_view text(group->first, group->second);
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string_view rest = text.substr(at);
    std::optional<Figure> figure = take_figure(rest);
    if (!figure || std::ranges::any_of(rest, is_alphanumeric)) continue;
    figure->percent = figure->percent || match.str().find('%') != kNowhere;
    return figure;
  }
  return std::nullopt;
}

std::optional<Figure> last_match(const std::regex& pattern, std::string_view line) {
  namespace flags = std::regex_constants;
  std::optional<Figure> last;
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t end = std::min(line.size(), at + (2 * kLongestMatch));
    const bool cut = end < line.size();
    std::cmatch match;
    const bool found = std::regex_search(line.data() + at, line.data() + end, match, pattern,
                                         (at > 0 ? flags::match_prev_avail : flags::match_default) |
                                             (cut ? flags::match_not_eol : flags::match_default));
    // What starts in the window's second half may be cut off, and is seen whole in the next.
    if (!found || (cut && static_cast<std::size_t>(match.position()) >= kLongestMatch)) {
      at = cut ? at + kLongestMatch : end;
      continue;
    }
    const std::size_t begin = at + match.position();
    const std::size_t after = begin + match.length();
    at = std::max(after, begin + 1);
    if (cut && after == end) continue;
    if (std::optional<Figure> figure = figure_matched(match)) {
      figure->context = context_of(line, begin, after);
      last = std::move(figure);
    }
  }
  return last;
}

}  // namespace

Metric::Metric(const std::string& text) : name_(lower_case(text)) {
  if (text.empty() || text.size() > kLongestPattern) {
    throw Error(fmt::format("--metric takes 1 to {} characters", kLongestPattern));
  }
  if (text.find_first_of("\\([") == kNowhere) {
    name_.erase(name_.find_last_not_of(" :=") + 1);
    if (name_.empty()) throw Error("--metric needs a name, as in: --metric accuracy");
    return;
  }
  try {
    pattern_ = [pattern = std::regex(text)](std::string_view line) {
      return last_match(pattern, line);
    };
  } catch (const std::regex_error& error) {
    throw Error(
        fmt::format("--metric {} is no regular expression of ECMAScript: {}", text, error.what()));
  }
}

Metric Metric::loss() {
  Metric metric("loss");
  metric.words_may_follow_ = false;
  return metric;
}

std::optional<Figure> Metric::last_in(std::string_view output) const {
  const std::string text = plain_text(output);
  const std::string lower = lower_case(text);
  // As a name first, since "Accuracy (%)" is one too.
  for (const auto take : {take_own_figure, take_figure_after_words}) {
    for (const bool ends_longer_name : {false, true}) {
      if (auto figure = last_named(text, lower, name_, {ends_longer_name, take})) return figure;
    }
    if (!words_may_follow_) break;
  }
  for (std::string_view rest = text; pattern_ && !rest.empty();) {
    const std::size_t start = rest.rfind('\n') + 1;
    if (auto figure = pattern_(rest.substr(start))) return figure;
    rest = rest.substr(0, start == 0 ? 0 : start - 1);
  }
  return std::nullopt;
}

}  // namespace samebits::spread
