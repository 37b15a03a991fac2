#include "reports/compare/causes.h"

#include <string_view>

#include "reports/machines.h"

namespace samebits {
namespace {

// Every two are held against each other.
constexpr std::size_t kMostExplainedGroups = 200;

const Facts& measured_of(const Member& member) { return member.outcome->judgement.measured; }

// For each backend's name, the group's first member that was measured.
using Speakers = std::vector<Member>;

Speakers speakers_of(const Group& group) {
  Speakers speakers;
  std::set<std::string_view> names;
  for (const Member& member : group.members) {
    if (has_fingerprint(measured_of(member)) && names.insert(member.backend->name).second) {
      speakers.push_back(member);
    }
  }
  return speakers;
}

// Most people ask about PyTorch against itself, and above all at equal settings on two machines.
int interest_of(const Member& here, const Member& there) {
  if (library_of(*here.backend) != library_of(*there.backend)) return 0;
  return (is_torch(*here.backend) ? 3 : 1) + (here.backend->name == there.backend->name ? 1 : 0);
}

bool beats(const std::optional<Explanation>& kept, const Member& here, const Member& there) {
  return !kept || interest_of(here, there) > interest_of(kept->here, kept->there);
}

std::optional<Explanation> between(const Speakers& first, const Speakers& second) {
  std::optional<Explanation> best;
  for (const Member& here : first) {
    for (const Member& there : second) {
      if (!beats(best, here, there) || measured_of(here) == measured_of(there)) continue;
      if (const auto found = contrast(measured_of(here), measured_of(there))) {
        best = Explanation{here, there, *found};
      }
    }
  }
  return best;
}

}  // namespace

std::optional<Explanation> explanation_of(const std::vector<Group>& groups) {
  if (groups.size() > kMostExplainedGroups) return {};
  std::vector<Speakers> earlier;
  std::optional<Explanation> best;
  std::set<std::string> causes;
  bool replayed = true;
  for (const Group& group : groups) {
    Speakers own = speakers_of(group);
    for (const Speakers& other : earlier) {
      const std::optional<Explanation> pair = between(other, own);
      if (!pair) return {};
      causes.insert(pair->contrast.cause);
      replayed = replayed && pair->contrast.replayed;
      if (beats(best, pair->here, pair->there)) best = pair;
    }
    earlier.push_back(std::move(own));
  }
  if (best) {
    best->causes = std::move(causes);
    best->replayed = replayed;
  }
  return best;
}

}  // namespace samebits
