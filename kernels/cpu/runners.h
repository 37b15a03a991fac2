// Each task is cut into pieces that add to different numbers, so it does not matter how, or which
// thread takes which.
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/cpu/team.h"

namespace samebits::cpu {

void run_task(const portable::Task& task, const Loops& loops, const Team& team);

void run_map(const portable::Map& task, const Loops& loops, const Team& team);
void run_sum(const portable::SumPass& task, const Loops& loops, const Team& team);

}  // namespace samebits::cpu
