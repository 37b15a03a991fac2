// Strict reading of TOML. Every failure throws an Error that names the file, line and cause.
#pragma once

#include <toml++/toml.h>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

using Words = std::span<const std::string_view>;

// Keys and brackets may each nest `most_depth` deep.
toml::table parse_toml(std::string_view text, std::string_view source, std::size_t most_depth);

class TomlTable {
 public:
  // Refuses any key but `keys`. `name` is the table's; empty for the whole file.
  TomlTable(const toml::table& table, std::string_view source, std::string_view name, Words keys);

  // "policy.toml:12"
  [[nodiscard]] std::string place() const;
  // At the key's line if it is there, else at the table's.
  [[noreturn]] void fail(std::string_view key, std::string_view cause) const;
  [[nodiscard]] bool has(std::string_view key) const { return table_->contains(key); }
  void require(std::string_view key, std::string_view example) const;

  // An absent key gives nothing. A list may be written as its one element, but not be empty.
  [[nodiscard]] std::vector<TomlTable> tables(std::string_view key, Words keys) const;
  [[nodiscard]] std::optional<TomlTable> table(std::string_view key, Words keys) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::string word(std::string_view key, Words choices) const;
  [[nodiscard]] std::vector<std::string> words(std::string_view key, Words choices) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<std::size_t> count(std::string_view key) const;
  [[nodiscard]] std::optional<double> percent(std::string_view key) const;
  [[nodiscard]] std::optional<std::chrono::sys_days> date(std::string_view key) const;

 private:
  [[nodiscard]] std::vector<const toml::node*> elements(std::string_view key) const;
  void require_choice(std::string_view key, const std::string& value, Words choices) const;

  const toml::table* table_;
  std::string_view source_;
  std::string_view name_;
};

}  // namespace samebits
