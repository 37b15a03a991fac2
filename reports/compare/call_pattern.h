// The calls in which an audit meets a known fault. docs/reports.md gives their form.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "suites/audit_record.h"

namespace samebits {

class JsonNode;

// An empty list stands for anything.
struct TensorPattern {
  std::string name;  // a glob
  std::vector<std::string> formats;
  std::vector<std::string> traits;  // one of them is enough
  double least_elements = 0;
  double least_magnitude = 0;
};

struct CallPattern {
  std::vector<std::string> operators;  // globs
  std::string device;
  std::vector<TensorPattern> tensors;   // some tensor must fit each
  Facts arguments;                      // a glob for each
  std::map<std::string, double> least;  // for arguments that are numbers

  [[nodiscard]] bool fits(const AuditFinding& finding) const;
};

CallPattern read_call_pattern(const JsonNode& node);

}  // namespace samebits
