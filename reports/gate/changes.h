// What changed since the baseline: bits, their measured causes, and each machine's settings.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "reports/compare/members.h"
#include "reports/settings.h"

namespace samebits {

// Why one valid result has other bits than it had.
struct Reason {
  // One of docs/causes.md, "rng-layout", "not-repeatable" or "mended"; empty if none was measured.
  std::string cause;
  std::string explanation;  // "16 lanes now, 8 lanes before; both replayed exactly"
};

// Both were judged, on the same inputs.
Reason reason_for(const Member& now, const Member& before);

// The views point into the report.
struct CauseOfChange {
  std::size_t results = 0;
  std::set<std::string_view> cases;
  std::set<std::string_view> operations;
  Member example;
  std::string explanation;  // the example's
};

// Counts of results whose bits changed.
struct ChangedBits {
  std::size_t valid = 0;  // exact, rounding or requested precision
  std::size_t unproven = 0;
  std::size_t known = 0;
  std::size_t faulty = 0;
  std::map<std::string, CauseOfChange> causes;  // of the valid ones
  // Of all these, the repeatable ones for which no recorded setting changed.
  std::size_t unprompted = 0;
  Member unprompted_example;

  [[nodiscard]] std::size_t total() const { return valid + unproven + known + faulty; }
  void add_valid(const Member& member, const Reason& reason);
  void add_unprompted(const Member& member);
  void add(const ChangedBits& other);
};

// Machines on which the same settings changed, and bits changed on all or on none.
struct MachineChanges {
  std::vector<SettingChange> settings;  // a backend that came or went is one, named "backend"
  std::vector<std::size_t> runs;
  ChangedBits bits;

  [[nodiscard]] bool remarkable() const { return !settings.empty() || bits.total() > 0; }
};

struct BaselineChanges {
  std::size_t compared = 0;      // results judged both then and now, on the same inputs
  std::size_t changed_bits = 0;  // those of them that have other bits and no serious finding
  std::size_t worsened = 0;      // those of them that were valid, and are not now
  ChangedBits bits;
  std::size_t audits = 0;                 // held against an audit of the same program
  std::vector<std::string> new_programs;  // of the other audits
  // Cases that are left out, because another suite version gives them other inputs.
  std::set<std::string> left_out;
  std::vector<MachineChanges> groups;
  // For each run, its place in `groups`; nothing if its label is new.
  std::vector<std::optional<std::size_t>> group_of;
  // The shown names of the machines that the other report has neither as a run nor as absent.
  std::vector<std::string> joined;
  std::vector<std::string> left;
  std::vector<std::string> new_labels;
  // Backends that a label no longer runs, because its processors are others now.
  std::vector<std::string> beyond_processors;
};

}  // namespace samebits
