// The recorded settings in which two runs differ, and how to make them equal.
#pragma once

#include "diff/difference.h"
#include "record/part.h"
#include "reports/settings.h"

namespace samebits::diff {

// What one side's call ran on.
struct Setup {
  const record::Heading* heading;
  Description device;
};

// Whether the call ran under `samebits portable`.
bool is_portable(const Setup& setup);

// From A to B, without those that cannot change a result, such as the kernel's release.
std::vector<SettingChange> differing_settings(const Both<Setup>& setups);

struct Equalising {
  // To put before a command: "OMP_NUM_THREADS=1", "env -u MKL_CBWR". Empty if no variable helps.
  std::string variables;
  bool on_both = false;  // they are for both runs, and not for B alone
  std::vector<std::string> sentences;
};

// It has no sentence if no setting differs.
Equalising equalising(const Both<Setup>& setups);

// The same prefix for a shell: it sets these variables, and unsets those others.
std::string variables_text(const Facts& set, const std::vector<std::string>& unset);

}  // namespace samebits::diff
