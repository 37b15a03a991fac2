// Confirmed faults of stock PyTorch. docs/reports.md gives the form of known_findings.json.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reports/compare/call_pattern.h"
#include "verdict/verdict.h"

namespace samebits {

using TorchVersion = std::pair<int, int>;  // major, minor

struct KnownFinding {
  std::string name;
  // Where the suites meet it: globs, both empty if they do not.
  std::vector<std::string> cases;
  std::vector<std::string> backends;
  std::vector<CallPattern> calls;  // where an audit does
  TorchVersion from;
  TorchVersion to;  // inclusive
  // What was found: a judgement, or else an error whose message fits a glob.
  std::string operation;
  Verdict verdict = Verdict::bug;
  std::string cause;
  std::optional<std::string> error_message;
  std::string reason;
  std::string workaround;
  std::string upstream;

  [[nodiscard]] bool covers(TorchVersion version) const { return from <= version && version <= to; }
  // "torch 2.6 to 2.16"
  [[nodiscard]] std::string versions() const;
};

using KnownFindings = std::vector<KnownFinding>;

// Throws an Error that names `source`, the place and the cause.
KnownFindings parse_known_findings(std::string_view text, std::string_view source);
const KnownFindings& shipped_known_findings();

// Reads the start of "2.14.1+cu130".
std::optional<TorchVersion> torch_version_in(std::string_view text);

}  // namespace samebits
