// The commands. Each file declares one command's flags and passes them on to a library.
#pragma once

#include "cli/flags.h"

namespace samebits {

inline constexpr int kSuccess = 0;
inline constexpr int kGateFailed = 1;
inline constexpr int kCannotFinish = 2;

Action declare_run(Flags& flags);
Action declare_merge(Flags& flags);
Action declare_check(Flags& flags);
Action declare_audit(Flags& flags);
Action declare_record(Flags& flags);
Action declare_diff(Flags& flags);
Action declare_portable(Flags& flags);
Action declare_spread(Flags& flags);
Action declare_fleet(Flags& flags);
Action declare_judge(Flags& flags);
Action declare_doctor(Flags& flags);

}  // namespace samebits
