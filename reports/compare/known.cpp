#include "reports/compare/known.h"

#include <fmt/format.h>

#include <charconv>
#include <set>

#include "reports/file/json_parser.h"

namespace samebits {
namespace {

std::string text_of(TorchVersion version) {
  return fmt::format("{}.{}", version.first, version.second);
}

TorchVersion read_version(const JsonNode& node) {
  const std::optional<TorchVersion> version = torch_version_in(node.text());
  if (!version || text_of(*version) != node.text()) node.fail(R"(expected major.minor, as "2.6")");
  return *version;
}

std::string read_glob(const JsonNode& node) {
  if (node.text().find_first_not_of("*/") == std::string::npos) {
    node.fail("the pattern is too wide: it must name something");
  }
  return node.text();
}

std::vector<std::string> read_globs(const JsonNode& node) {
  std::vector<std::string> globs = node.list(read_glob);
  if (globs.empty()) node.fail("it needs at least one pattern");
  return globs;
}

void read_error(const JsonNode& node, KnownFinding& entry) {
  node.allow_only({"name", "cases", "backends", "torch", "status", "message", "reason",
                   "workaround", "upstream"});
  if (node.at("status").text() != "error") node.at("status").fail(R"(only "error" can be known)");
  entry.error_message = read_glob(node.at("message"));
}

void read_verdict(const JsonNode& node, KnownFinding& entry) {
  node.allow_only({"name", "cases", "backends", "torch", "operation", "verdict", "cause", "calls",
                   "reason", "workaround", "upstream"});
  if (node.has("calls")) entry.calls = node.at("calls").list(read_call_pattern);
  if (entry.calls.empty() || node.has("cases")) {
    entry.operation = node.at("operation").nonempty_text();
  }
  entry.verdict = node.at("verdict").word(verdict_named, "verdict");
  entry.cause = node.optional_text("cause");
  if (gravity(entry.verdict, false) < gravity(Verdict::unproven, false)) {
    node.at("verdict").fail("that verdict is no finding");
  }
}

KnownFinding read_entry(const JsonNode& node) {
  KnownFinding entry;
  if (node.has("status")) {
    read_error(node, entry);
  } else {
    read_verdict(node, entry);
  }
  entry.name = node.at("name").nonempty_text();
  if (entry.calls.empty() || node.has("cases") || node.has("backends")) {
    entry.cases = read_globs(node.at("cases"));
    entry.backends = read_globs(node.at("backends"));
  }
  const JsonNode torch = node.at("torch");
  torch.allow_only({"from", "to"});
  entry.from = read_version(torch.at("from"));
  entry.to = read_version(torch.at("to"));
  if (entry.to < entry.from) torch.fail(R"("from" is later than "to")");
  entry.reason = node.at("reason").nonempty_text();
  entry.workaround = node.optional_text("workaround");
  entry.upstream = node.optional_text("upstream");
  return entry;
}

}  // namespace

std::string KnownFinding::versions() const {
  return "torch " + text_of(from) + (from == to ? "" : " to " + text_of(to));
}

KnownFindings parse_known_findings(std::string_view text, std::string_view source) {
  KnownFindings entries;
  read_json(bytes_of_text(text), source, [&](const JsonNode& root) {
    std::set<std::string> names;
    for (const JsonNode& node : root.items()) {
      entries.push_back(read_entry(node));
      const std::string& name = entries.back().name;
      if (!names.insert(name).second) node.fail("duplicate name " + in_quotes(name));
    }
  });
  return entries;
}

const KnownFindings& shipped_known_findings() {
  constexpr std::string_view kText =
#include "embedded/known_findings.inc"
      ;
  static const KnownFindings entries = parse_known_findings(kText, "known_findings.json");
  return entries;
}

std::optional<TorchVersion> torch_version_in(std::string_view text) {
  TorchVersion version;
  const char* end = text.data() + text.size();
  const auto major = std::from_chars(text.data(), text.data() + text.size(), version.first);
  if (major.ec != std::errc() || major.ptr == end || *major.ptr != '.') return std::nullopt;
  if (std::from_chars(major.ptr + 1, end, version.second).ec != std::errc()) return std::nullopt;
  return version;
}

}  // namespace samebits
