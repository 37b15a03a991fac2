#include "reports/gate/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/files.h"
#include "reports/gate/toml_reader.h"

namespace samebits {
namespace {

template <class... Text>
constexpr auto words_of(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

constexpr auto kPrecisionModes = words_of("tf32", "narrow-accumulator", "flush-to-zero",
                                          "rounding-mode", "early-overflow", "drift");
constexpr auto kOtherCauses =
    words_of("stray-write", "missing-write", "crash", "hang", "error", "broken-promise", "data");
// Findings about a whole machine, which have no case.
constexpr auto kMachineCauses = words_of("broken-backend", "untested-gpu", "odd-twin", "absent");

Scope read_scope(const TomlTable& table) {
  return {.place = table.place(),
          .cases = table.texts("cases"),
          .backends = table.texts("backends"),
          .labels = table.texts("labels"),
          .machines = table.texts("machines")};
}

Scope read_requirement(const TomlTable& table) {
  table.require("backends", R"(["torch-cpu"])");
  return read_scope(table);
}

EqualBits read_equal_bits(const TomlTable& table) {
  table.require("cases", R"(["sum/float32/*"])");
  EqualBits demand{.scope = read_scope(table)};
  if (!table.has("across")) return demand;
  const auto across = table.words("across", words_of("machines", "backends", "baseline"));
  demand.across_machines = std::ranges::count(across, "machines") > 0;
  demand.across_backends = std::ranges::count(across, "backends") > 0;
  demand.across_baseline = std::ranges::count(across, "baseline") > 0;
  return demand;
}

AllowedPrecision read_allowance(const TomlTable& table) {
  table.require("precision", R"("tf32")");
  return {.scope = read_scope(table), .causes = table.words("precision", kPrecisionModes)};
}

ListedFinding read_known(const TomlTable& table) {
  table.require("reason", R"("why this may pass")");
  table.require("expires", "2030-01-31");
  std::vector<std::string_view> causes(kPrecisionModes.begin(), kPrecisionModes.end());
  causes.insert(causes.end(), kOtherCauses.begin(), kOtherCauses.end());
  causes.insert(causes.end(), kMachineCauses.begin(), kMachineCauses.end());
  ListedFinding entry{
      .scope = read_scope(table),
      .operation = table.text("operation"),
      .verdict = table.word("verdict", words_of("bug", "precision", "state", "unproven")),
      .cause = table.word("cause", causes),
      .reason = table.text("reason"),
      .expires = table.date("expires").value()};
  const auto given = [&](std::string_view key) { return table.has(key); };
  if (std::ranges::none_of(
          words_of("cases", "backends", "labels", "machines", "operation", "cause"), given)) {
    table.fail("cases",
               "[known] would excuse everything: give cases, backends, labels, machines, "
               "operation or cause");
  }
  if (std::ranges::count(kMachineCauses, entry.cause) > 0 && given("cases")) {
    table.fail("cases", fmt::format("{} concerns a whole machine: leave cases out", entry.cause));
  }
  return entry;
}

AbsenceLimit read_absence_limit(const TomlTable& table) {
  if (!table.has("max_percent")) table.require("max", "2");
  return {.place = table.place(),
          .most = table.count("max"),
          .most_percent = table.percent("max_percent")};
}

template <class Read>
auto read_each(const TomlTable& root, std::string_view name, Words keys, Read read) {
  std::vector<decltype(read(root))> entries;
  for (const TomlTable& table : root.tables(name, keys)) entries.push_back(read(table));
  return entries;
}

}  // namespace

Policy parse_policy(std::string_view text, std::string_view source) {
  if (text.size() > kMostPolicyBytes) {
    throw Error(fmt::format("{}: it is over the limit of {} bytes", source, kMostPolicyBytes));
  }
  const toml::table file = parse_toml(text, source, kMostPolicyDepth);
  const TomlTable root(file, source, "",
                       words_of("require", "equal_bits", "allow", "known", "absent", "twins"));
  Policy policy{
      .required = read_each(root, "require", words_of("backends", "labels", "machines", "reason"),
                            read_requirement),
      .equal_bits = read_each(
          root, "equal_bits",
          words_of("cases", "backends", "labels", "machines", "across", "reason"), read_equal_bits),
      .allowed = read_each(
          root, "allow", words_of("precision", "cases", "backends", "labels", "machines", "reason"),
          read_allowance),
      .known = read_each(root, "known",
                         words_of("cases", "backends", "labels", "machines", "operation", "verdict",
                                  "cause", "reason", "expires"),
                         read_known)};
  if (const auto absent = root.table("absent", words_of("max", "max_percent"))) {
    policy.absent = read_absence_limit(*absent);
  }
  if (const auto twins = root.table("twins", words_of("must_agree"))) {
    twins->require("must_agree", "true");
    policy.twins_must_agree = twins->flag("must_agree").value();
  }
  return policy;
}

Policy load_policy(const std::filesystem::path& file) {
  return parse_policy(read_file(file, kMostPolicyBytes), file.string());
}

std::string date_text(std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", int(date.year()), unsigned(date.month()),
                     unsigned(date.day()));
}

}  // namespace samebits
