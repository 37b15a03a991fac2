#include "reports/gate/toml_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "reports/text.h"

namespace samebits {
namespace {

[[noreturn]] void fail_in(std::string_view source, std::size_t line, std::string_view cause) {
  throw Error(fmt::format("{}:{}: {}", printable(source), std::max<std::size_t>(line, 1),
                          printable(cause)));
}

std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    const bool capital = letter >= 'A' && letter <= 'Z';
    const int lower = capital ? letter - 'A' + 'a' : letter;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (lower == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string unknown_text(std::string_view what, std::string_view word, std::string_view where,
                         Words choices) {
  const std::string given = clipped(word, 60);
  // "known_findings" is near "known", however many letters it adds.
  const auto distance = [&](std::string_view choice) {
    const bool within = given.size() > 2 && (given.find(choice) != std::string::npos ||
                                             choice.find(given) != std::string_view::npos);
    return std::min(edits_between(given, choice), within ? std::size_t{2} : std::string::npos);
  };
  const std::string_view nearest = std::ranges::min(choices, {}, distance);
  const bool near = distance(nearest) <= std::max<std::size_t>(2, given.size() / 2);
  return fmt::format(R"(unknown {} "{}"{}{} The choices are: {}.)", what, given, where,
                     near ? fmt::format(R"(; did you mean "{}"?)", nearest) : ".",
                     fmt::join(choices, ", "));
}

// The position of the last quote of the string that starts at `at`, or the end of the text.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const std::string_view closing = text.substr(at, text.substr(at).starts_with(triple) ? 3 : 1);
  for (at += closing.size(); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text.substr(at).starts_with(closing)) {
      return closing.size() == 1 ? at
                                 : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    }
  }
  return text.size();
}

// toml++ recurses once for each part of a dotted key, without a limit.
void require_shallow(std::string_view text, std::string_view source, std::size_t most_depth) {
  std::size_t brackets = 0;
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (next == '"' || next == '\'') at = end_of_string(text, at);
    if (next == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (next == '[' || next == '{') ++brackets;
    if ((next == ']' || next == '}') && brackets > 0) --brackets;
    if (next == '.') ++dots;
    if (next == '\n' || next == '=' || next == ',') dots = 0;
    if (brackets > most_depth || dots >= most_depth) {
      fail_in(source, static_cast<std::size_t>(std::ranges::count(text.substr(0, at), '\n')) + 1,
              fmt::format("it is nested deeper than the limit of {} levels", most_depth));
    }
  }
}

std::optional<toml::date> date_in(const toml::node& node) {
  const std::optional<std::string> text = node.value_exact<std::string>();
  if (!text) return node.value_exact<toml::date>();
  if (text->size() != 10 || text->find_first_not_of("0123456789-") != std::string::npos) return {};
  try {
    return toml::parse("date = " + *text)["date"].value_exact<toml::date>();
  } catch (const toml::parse_error&) {
    return {};
  }
}

}  // namespace

toml::table parse_toml(std::string_view text, std::string_view source, std::size_t most_depth) {
  if (text.find('\0') != std::string_view::npos) {
    fail_in(source, 1, "it is not UTF-8 text; save it as UTF-8");
  }
  require_shallow(text, source, most_depth);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail_in(source, error.source().begin.line, fmt::format("not TOML: {}", error.description()));
  }
}

TomlTable::TomlTable(const toml::table& table, std::string_view source, std::string_view name,
                     Words keys)
    : table_(&table), source_(source), name_(name) {
  for (const auto& [key, value] : table) {
    if (std::ranges::find(keys, key.str()) != keys.end()) continue;
    const bool is_table = value.is_table() || value.is_array_of_tables();
    fail(key.str(), unknown_text(is_table ? "table" : "key", key.str(),
                                 name.empty() ? "" : fmt::format(" in [{}]", name), keys));
  }
}

std::string TomlTable::place() const {
  return fmt::format("{}:{}", source_, table_->source().begin.line);
}

void TomlTable::fail(std::string_view key, std::string_view cause) const {
  const toml::node* node = table_->get(key);
  fail_in(source_, (node != nullptr ? node : table_)->source().begin.line, cause);
}

void TomlTable::require(std::string_view key, std::string_view example) const {
  if (!has(key)) fail(key, fmt::format("[{0}] needs {1}, as in {1} = {2}", name_, key, example));
}

std::vector<const toml::node*> TomlTable::elements(std::string_view key) const {
  const toml::node* node = table_->get(key);
  if (node == nullptr) return {};
  if (!node->is_array()) return {node};
  std::vector<const toml::node*> nodes;
  for (const toml::node& element : *node->as_array()) nodes.push_back(&element);
  if (nodes.empty()) fail(key, fmt::format("{} is an empty list; fill it or leave it out", key));
  return nodes;
}

std::vector<TomlTable> TomlTable::tables(std::string_view key, Words keys) const {
  std::vector<TomlTable> found;
  for (const toml::node* node : elements(key)) {
    if (!node->is_table()) {
      fail(key, fmt::format("{0} must be a table: write [{0}] on a line, and under it any of: {1}",
                            key, fmt::join(keys, ", ")));
    }
    found.emplace_back(*node->as_table(), source_, key, keys);
  }
  return found;
}

std::optional<TomlTable> TomlTable::table(std::string_view key, Words keys) const {
  const std::vector<TomlTable> found = tables(key, keys);
  if (found.size() > 1) fail(key, fmt::format("there can be only one [{}]", key));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<std::string> TomlTable::texts(std::string_view key) const {
  std::vector<std::string> found;
  for (const toml::node* node : elements(key)) {
    if (!node->is_string()) fail(key, fmt::format("{} must be text in quotes", key));
    found.push_back(node->as_string()->get());
    if (found.back().find_first_not_of(" \t\r\n") == std::string::npos) {
      fail(key, fmt::format("{} must not be empty", key));
    }
  }
  return found;
}

std::string TomlTable::text(std::string_view key) const {
  const std::vector<std::string> found = texts(key);
  if (found.size() > 1) fail(key, fmt::format("{} must be one text, not a list", key));
  return found.empty() ? "" : found.front();
}

void TomlTable::require_choice(std::string_view key, const std::string& value,
                               Words choices) const {
  if (std::ranges::find(choices, value) != choices.end()) return;
  fail(key, unknown_text("value", value, fmt::format(" for {}", key), choices));
}

std::string TomlTable::word(std::string_view key, Words choices) const {
  std::string value = text(key);
  if (has(key)) require_choice(key, value, choices);
  return value;
}

std::vector<std::string> TomlTable::words(std::string_view key, Words choices) const {
  std::vector<std::string> values = texts(key);
  for (const std::string& value : values) require_choice(key, value, choices);
  return values;
}

std::optional<bool> TomlTable::flag(std::string_view key) const {
  const std::optional<bool> value = (*table_)[key].value_exact<bool>();
  if (has(key) && !value) fail(key, fmt::format("{} must be true or false", key));
  return value;
}

std::optional<std::size_t> TomlTable::count(std::string_view key) const {
  if (!has(key)) return {};
  const std::int64_t value = (*table_)[key].value_exact<std::int64_t>().value_or(-1);
  if (value < 0) fail(key, fmt::format("{} must be a whole number, 0 or more", key));
  return static_cast<std::size_t>(value);
}

std::optional<double> TomlTable::percent(std::string_view key) const {
  if (!has(key)) return {};
  const double value = (*table_)[key].value_or(-1.0);
  if (!(value >= 0 && value <= 100)) {
    fail(key, fmt::format("{} must be a number from 0 to 100", key));
  }
  return value;
}

std::optional<std::chrono::sys_days> TomlTable::date(std::string_view key) const {
  if (!has(key)) return {};
  const std::optional<toml::date> day = date_in(*table_->get(key));
  if (!day) fail(key, fmt::format("{} must be a day, written year-month-day: 2030-01-31", key));
  return std::chrono::year(day->year) / std::chrono::month(day->month) / std::chrono::day(day->day);
}

}  // namespace samebits
