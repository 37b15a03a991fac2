#include "reports/gate/matching.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "core/hash.h"
#include "reports/audits.h"
#include "reports/machines.h"
#include "reports/settings.h"

namespace samebits {
namespace {

// Sums of hashes, so that the order of the parts does not matter.
struct Digest {
  std::uint64_t bits = 0;
  std::uint64_t faults = 0;
  std::size_t fault_count = 0;

  void add_fault(const Hash& fault, std::size_t count = 1) {
    faults += fault.value() * count;
    fault_count += count;
  }
};

Digest digest_of(const CaseRecord& record) {
  Digest digest;
  for (const Result& result : record.results) {
    const Outcome& outcome = result.outcome;
    const std::size_t count = result.backends.size();
    digest.bits += Hash().add(record.id).add(outcome.output_hash).value() * count;
    const auto add = [&](const Judgement& judgement) {
      if (judgement.gravity() <= gravity(Verdict::precision, true)) return;
      digest.add_fault(Hash().add(record.id).add(name_of(judgement.verdict)).add(judgement.cause),
                       count);
    };
    add(outcome.judgement);
    std::ranges::for_each(outcome.further, add);
    if (outcome.status > Status::unsupported) {
      digest.add_fault(Hash().add(record.id), count);
    }
  }
  return digest;
}

using Digests = std::unordered_map<const CaseRecord*, Digest>;

Digest digest_of(const RunRecord& run, Digests& seen) {
  Digest digest;
  for (const CaseRecord& record : run.cases) {
    const auto [own, is_new] = seen.try_emplace(&record);
    if (is_new) own->second = digest_of(record);
    digest.bits += own->second.bits;
    digest.faults += own->second.faults;
    digest.fault_count += own->second.fault_count;
  }
  if (run.audit) {
    for (const AuditFinding& finding : run.audit->findings) {
      const Judgement& found = finding.judgement;
      if (found.gravity() <= gravity(Verdict::precision, true)) continue;
      digest.add_fault(Hash().add(found.operation).add(name_of(found.verdict)).add(found.cause));
    }
  }
  for (const Skip& skip : run.skips) {
    if (skip.broken) digest.add_fault(Hash().add(skip.family));
  }
  for (const Gpu& gpu : run.gpus) {
    if (!gpu.tested) digest.add_fault(Hash().add(gpu.name));
  }
  return digest;
}

// What makes two runs alike, weightiest first. The last two are results, and the rest their setup.
constexpr std::size_t kTraits = 8;
constexpr unsigned kEveryTrait = (1U << kTraits) - 1;
constexpr unsigned kResultTraits = 0b11;

struct Profile {
  std::size_t run = 0;
  std::uint64_t label = 0;
  std::array<std::uint64_t, kTraits> traits{};
  std::size_t fault_count = 0;

  // Equal for runs of one label that share the traits in `mask`, whose top bit is the first trait.
  [[nodiscard]] std::array<std::uint64_t, kTraits + 1> key(unsigned mask) const {
    std::array<std::uint64_t, kTraits + 1> key{label};
    for (std::size_t i = 0; i < kTraits; ++i) {
      if ((mask >> (kTraits - 1 - i) & 1U) != 0) key.at(i + 1) = traits.at(i);
    }
    return key;
  }
};

// The most faulty first.
std::vector<Profile> profiles_of(const Report& report) {
  const auto hash = [](std::string_view text) { return Hash().add(text).value(); };
  Digests seen;
  std::vector<Profile> profiles;
  for (const RunRecord& run : report.runs) {
    const Digest digest = digest_of(run, seen);
    const std::string blas = blas_of(run);
    std::uint64_t backends = 0;
    for (const BackendRecord& backend : run.backends)
      backends += hash(name_on_any_machine(backend));
    profiles.push_back(
        {.run = profiles.size(),
         .label = hash(run.audit ? label_of(run) + "\n" + program_of(*run.audit) : label_of(run)),
         .traits = {hash(run.name), hash(scope_of(run)),
                    hash(blas.substr(0, blas.find(' '))),  // which library, whatever its version
                    hash(torch_version_of(run)), backends, hash(environment_of(run)), digest.faults,
                    digest.bits},
         .fault_count = digest.fault_count});
  }
  std::ranges::stable_sort(profiles, std::greater(), &Profile::fault_count);
  return profiles;
}

// Matches the runs that share the traits in `mask`, and removes them from `now`. Unless `reuse`,
// it removes them from `before` too. Earlier entries of `before` go first.
void match_by(unsigned mask, bool reuse, std::vector<Profile>& now, std::vector<Profile>& before,
              Matches& matches) {
  std::multimap<decltype(Profile().key(mask)), const Profile*> waiting;
  for (const Profile& old : before) waiting.emplace(old.key(mask), &old);
  std::set<std::size_t> taken;
  for (const Profile& profile : now) {
    const auto found = waiting.lower_bound(profile.key(mask));
    if (found == waiting.end() || found->first != profile.key(mask)) continue;
    matches[profile.run] = found->second->run;
    if (!reuse) taken.insert(waiting.extract(found).mapped()->run);
  }
  std::erase_if(now, [&](const Profile& profile) { return matches[profile.run].has_value(); });
  std::erase_if(before, [&](const Profile& old) { return taken.contains(old.run); });
}

}  // namespace

// Counting masks down tries every degree of likeness in order, without looking at every pair.
Matches match_runs(const Report& now, const Report& before) {
  Matches matches(now.runs.size());
  std::vector<Profile> unmatched = profiles_of(now);
  std::vector<Profile> free = profiles_of(before);
  std::vector<Profile> soundest_first(free.rbegin(), free.rend());
  for (unsigned mask = kEveryTrait + 1; mask-- > 0 && !unmatched.empty();) {
    match_by(mask, false, unmatched, free, matches);
  }
  for (unsigned mask = kEveryTrait + 1; mask-- > 0 && !unmatched.empty();) {
    if ((mask & kResultTraits) == 0) match_by(mask, true, unmatched, soundest_first, matches);
  }
  return matches;
}

Successors match_backends(const RunRecord& now, const RunRecord& before) {
  BackendIndex free = backends_by_name(now);
  Successors successors;
  for (const BackendRecord& old : before.backends) {
    if (const auto same = free.extract(old.name)) successors[old.name] = same.mapped();
  }
  for (const BackendRecord& old : before.backends) {
    if (successors.contains(old.name)) continue;
    const auto alike = std::ranges::find_if(free, [&](const auto& entry) {
      return name_on_any_machine(*entry.second) == name_on_any_machine(old);
    });
    if (alike != free.end()) successors[old.name] = free.extract(alike).mapped();
  }
  return successors;
}

std::string scope_of(const RunRecord& run) {
  if (run.audit) return fmt::format("audit of {}", fmt::join(run.audit->command, " "));
  std::string scope =
      fmt::format("{} selection of suite version {}", run.selection, run.suite_version);
  for (const std::string& filter : run.filters) scope += " " + filter;
  return scope;
}

}  // namespace samebits
