// The sentence with which each command leads.
#pragma once

#include <string>
#include <vector>

#include "reports/views/screen.h"
#include "reports/views/summary.h"

namespace samebits {

Line run_answer(const Report& report, const Results& results, const std::vector<Finding>& findings);
Line merge_answer(const Report& report, const Merged& merged, const std::vector<Finding>& findings);
Line check_answer(const Report& report, const Gate& gate);

// "a bug in 3 cases and 1 untested GPU"
std::string troubles_in(const std::vector<Finding>& findings);
// "1,000 of 1,012 results (...) are exact or only rounded; the rest are known findings (12)."
std::string soundness_of(const Report& report, const Results& results);

// "PyTorch's bits differ in 3 of 9 cases: 2 by rounding and 1 with known findings"
std::string agreement_text(const Agreement& agreement);

}  // namespace samebits
