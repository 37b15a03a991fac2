#include "reports/html/nights.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "reports/gate/matching.h"
#include "reports/machines.h"
#include "reports/settings.h"

namespace samebits {
namespace {

constexpr double kSecondsBetweenNights = 6 * 60 * 60;

struct DatedRun {
  const RunRecord* run = nullptr;
  double start = 0;  // in seconds; 0 if the report does not say
  std::string host;
  std::string job;  // the host, with what was tested on it

  [[nodiscard]] bool follows(const DatedRun& earlier) const {
    // A start is recorded in whole seconds.
    return start > earlier.start && start >= earlier.start + std::floor(earlier.run->seconds);
  }
};

DatedRun dated(const RunRecord& run) {
  std::tm time{};
  const bool readable = strptime(run.started.c_str(), "%Y-%m-%dT%H:%M:%S", &time) != nullptr;
  const std::string host = run.name + "\n" + label_of(run) + "\n" + hardware_of(run);
  return {.run = &run,
          .start = readable ? static_cast<double>(timegm(&time)) : 0,
          .host = host,
          .job = host + "\n" + scope_of(run) + "\n" + torch_version_of(run) + "\n" + blas_of(run) +
                 "\n" + environment_of(run)};
}

struct Night {
  std::vector<DatedRun> runs;  // by start; never empty
  bool merged = false;         // from the report itself, which nobody called a history
};

// Jobs that ran twice at once, so that their name stands for several machines.
std::set<std::string> overlapping_jobs(const std::vector<DatedRun>& runs) {
  std::set<std::string> overlapping;
  std::map<std::string, const DatedRun*> last;
  for (const DatedRun& run : runs) {
    const DatedRun* previous = std::exchange(last[run.job], &run);
    if (previous != nullptr && !run.follows(*previous)) overlapping.insert(run.job);
  }
  return overlapping;
}

void add_nights(std::vector<DatedRun> runs, bool merged, std::vector<Night>& nights) {
  std::ranges::stable_sort(runs, {}, &DatedRun::start);
  const std::set<std::string> overlapping = overlapping_jobs(runs);
  std::map<std::string, double> hosts;  // of this night, with their last start
  std::set<std::string> jobs;
  for (const DatedRun& run : runs) {
    const auto long_after = [&](double start) {
      return run.start - start >= kSecondsBetweenNights;
    };
    if (jobs.empty() || long_after(nights.back().runs.back().start) ||
        (hosts.contains(run.host) && long_after(hosts.at(run.host))) ||
        (jobs.contains(run.job) && !overlapping.contains(run.job))) {
      nights.push_back({.merged = merged});
      hosts.clear();
      jobs.clear();
    }
    nights.back().runs.push_back(run);
    hosts[run.host] = run.start;
    jobs.insert(run.job);
  }
}

// The earliest first. Of those that began together, the report's own is the last.
std::vector<Night> nights_of(const Report& now, const std::vector<const Report*>& earlier) {
  std::multimap<std::pair<std::string_view, std::string_view>, const RunRecord*> seen;
  const auto unseen = [&](const Report& report) {
    std::vector<DatedRun> runs;
    for (const RunRecord& run : report.runs) {
      if (run.audit) continue;  // it keeps no bits to follow
      const auto [first, last] = seen.equal_range({run.name, run.started});
      const auto is_copy = [&](const auto& old) {
        return merge_runs({run, *old.second}).runs.size() == 1;
      };
      if (std::none_of(first, last, is_copy)) runs.push_back(dated(run));
    }
    for (const DatedRun& run : runs) seen.insert({{run.run->name, run.run->started}, run.run});
    return runs;
  };
  std::vector<DatedRun> own = unseen(now);
  std::vector<Night> nights;
  for (const Report* report : earlier) add_nights(unseen(*report), false, nights);
  add_nights(std::move(own), true, nights);
  std::ranges::stable_sort(nights, {}, [](const Night& night) { return night.runs.front().start; });
  return nights;
}

// A track's earliest run so far.
struct Head {
  const DatedRun* run = nullptr;
  bool merged = false;
};

// Merging two machines that merely have the same hardware makes no history of them.
bool may_precede(const DatedRun& run, const Night& night, const Head& head) {
  if (!night.merged || !head.merged || run.host == head.run->host) return true;
  return !run.run->label.empty() && head.run->start - run.start >= kSecondsBetweenNights;
}

// For each run of the night, the head that it precedes. The gate may hold several runs against one;
// here only the most alike succeeds it.
std::vector<std::optional<std::size_t>> heirs_of(const Night& night,
                                                 const std::vector<Head>& heads) {
  Report later;
  for (const Head& head : heads) later.runs.push_back(*head.run->run);
  Report before;
  for (const DatedRun& run : night.runs) before.runs.push_back(*run.run);
  const Matches matches = match_runs(later, before);
  std::vector<std::optional<std::size_t>> heirs(night.runs.size());
  for (std::size_t head = 0; head < heads.size(); ++head) {
    if (!matches[head]) continue;
    const DatedRun& run = night.runs[*matches[head]];
    if (!may_precede(run, night, heads[head])) continue;
    const auto likeness = [&](std::size_t candidate) {
      const DatedRun& other = *heads[candidate].run;
      return std::tuple(other.job == run.job, other.host == run.host,
                        blas_of(*other.run) == blas_of(*run.run));
    };
    std::optional<std::size_t>& heir = heirs[*matches[head]];
    if (!heir || likeness(head) > likeness(*heir)) heir = head;
  }
  return heirs;
}

}  // namespace

// Backwards, so that today's machines choose their predecessors.
Timeline timeline_of(const Report& now, const std::vector<const Report*>& earlier) {
  const std::vector<Night> nights = nights_of(now, earlier);
  Timeline timeline;
  for (const Night& night : nights) timeline.nights.push_back(night.runs.front().run->started);
  if (nights.size() < 2) return timeline;
  std::vector<Head> heads;
  bool linked = false;
  for (std::size_t at = nights.size(); at-- > 0;) {
    const Night& night = nights[at];
    const auto heirs = heirs_of(night, heads);
    for (std::size_t i = 0; i < heirs.size(); ++i) {
      linked = linked || heirs[i].has_value();
      const std::size_t track = heirs[i].value_or(heads.size());
      if (!heirs[i]) {
        heads.emplace_back();
        timeline.tracks.emplace_back(nights.size());
      }
      heads[track] = {&night.runs[i], night.merged};
      timeline.tracks[track][at] = night.runs[i].run;
    }
  }
  if (!linked) timeline.tracks.clear();
  return timeline;
}

}  // namespace samebits
