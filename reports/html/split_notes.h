// What a page says about one split: its cause, the evidence, the settings that differ, the remedy.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "reports/compare/compare.h"

namespace samebits {

// Each is empty where there is nothing to say, as when all bits are equal.
struct SplitNotes {
  std::string summary;
  std::string cause;
  std::string evidence;
  std::string remedy;
};

SplitNotes notes_on(const Split& split, const std::vector<std::string>& names);

// Two members with different bits.
struct Sides {
  Member here;
  Member there;
};

class SideFinder {
 public:
  explicit SideFinder(const Report& report) : report_(&report) {}

  // The explanation's two members first. Then each further group, up to a few, beside the member
  // of an earlier one from which the fewest settings part it.
  std::vector<Sides> sides_of(const Split& split);

 private:
  std::size_t distance(const Sides& sides);

  const Report* report_;
  std::map<std::pair<const BackendRecord*, const BackendRecord*>, std::size_t> distances_;
};

// "threads 1 -> 2", or a line that says that none differs.
std::vector<std::string> settings_parting(const Report& report, const Sides& sides);

}  // namespace samebits
