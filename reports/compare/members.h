// Lining up the results of one case across runs and backends.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "reports/report.h"

namespace samebits {

// One backend of one run, on one case. Like everything here, it points into the report.
struct Member {
  std::size_t run = 0;
  const BackendRecord* backend = nullptr;
  const CaseRecord* record = nullptr;
  const Outcome* outcome = nullptr;

  [[nodiscard]] bool judged() const { return outcome->status == Status::judged; }
};

// One case, with every backend that attempted it, in the report's order of runs and backends.
// Suite versions that gave one id different inputs have a lineup each.
struct Lineup {
  std::vector<Member> members;  // never empty
  // The members without a third run's, wherever runs are set up alike and have the same record.
  // They show all that the members do but their number, and are few however large the fleet.
  std::vector<Member> speakers;
  std::size_t runs = 0;
  bool redefined = false;  // another lineup has this id
};

// Among the backends with this library_of(), or all if it is empty. One at a time, as a fleet has
// millions of members.
void for_each_lineup(const Report& report, const std::string& library,
                     const std::function<void(Lineup&)>& visit);
std::vector<Lineup> lineups_of(const Report& report);

struct Group {
  std::string output_hash;
  std::vector<Member> members;
};

// The judged members by their bits, in order of first appearance.
std::vector<Group> groups_of(const std::vector<Member>& members);

bool inputs_differ(const std::vector<Member>& members);

// Backends that made one promise and got the same inputs. With several groups they disagree, and
// none is cleared by being in the majority; with one, it holds those that did not repeat.
struct BrokenPromise {
  std::string promise;
  std::vector<Group> groups;
};

std::vector<BrokenPromise> broken_promises(const std::vector<Member>& members);

}  // namespace samebits
