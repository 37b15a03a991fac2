#include "diff/difference.h"

#include <algorithm>

namespace samebits::diff {

const Difference* Outcome::gravest() const {
  const auto found = std::ranges::max_element(differences, {}, &Difference::gravity);
  return found == differences.end() ? nullptr : &*found;
}

Verdict Outcome::verdict() const {
  return differences.empty() ? Verdict::identical : gravest()->verdict;
}

bool Outcome::fails() const {
  return !differences.empty() && gravest()->gravity() > gravity(Verdict::precision, true);
}

}  // namespace samebits::diff
