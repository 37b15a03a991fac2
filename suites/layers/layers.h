// The suite `layers`: what real training uses, one layer at a time, forward and backward.
#pragma once

#include <vector>

#include "suites/case.h"
#include "suites/layers/program.h"

namespace samebits {

bool is_layer(std::string_view operation);
std::vector<Case> layer_cases();
Program layer_program(const Case& c);

}  // namespace samebits
