// Why the groups of a split differ, from what each run measured of its backends.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reports/compare/members.h"
#include "verdict/replay/contrast.h"

namespace samebits {

struct Explanation {
  // Two members that stand for the split, of one library if there are such.
  Member here;
  Member there;
  Contrast contrast;
  std::set<std::string> causes;  // between any two groups
  bool replayed = false;         // every group was
};

// Nothing unless a measurement tells every two groups apart.
std::optional<Explanation> explanation_of(const std::vector<Group>& groups);

}  // namespace samebits
