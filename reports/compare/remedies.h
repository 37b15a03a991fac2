// The settings under which PyTorch's backends gave the same bits, where others did not.
#pragma once

#include <string>
#include <vector>

#include "reports/compare/members.h"

namespace samebits {

// Such as "ATEN_CPU_CAPABILITY=avx2 and torch.set_num_threads(1)". Empty if PyTorch's members
// agree as they are, or if no setting was seen to make them. A setting counts only if at least two
// members ran with it, among them one for each kind of machine, build and device in the case.
std::string remedy_for(const Report& report, const std::vector<Member>& members);

// The id of the same Adam case on the fused path, or nothing.
std::string fused_sibling_of(const std::string& id);

}  // namespace samebits
