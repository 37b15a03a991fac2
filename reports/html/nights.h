// Sorts runs into nights, and follows each machine through them. docs/page.md gives the rules.
#pragma once

#include <string>
#include <vector>

#include "reports/report.h"

namespace samebits {

// One machine and its stand-ins: a run, or none, for each night.
using Track = std::vector<const RunRecord*>;

struct Timeline {
  std::vector<std::string> nights;  // when each began, the earliest first
  std::vector<Track> tracks;        // none, unless some machine ran on two nights
};

// The result points into the reports. A run that several of them hold counts once.
Timeline timeline_of(const Report& now, const std::vector<const Report*>& earlier);

}  // namespace samebits
