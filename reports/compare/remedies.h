// The settings under which PyTorch's backends gave the same bits, where others did not.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "reports/compare/members.h"
#include "reports/machines.h"

namespace samebits {

class Remedies {
 public:
  explicit Remedies(const Report& report);

  // Such as "ATEN_CPU_CAPABILITY=avx2 and torch.set_num_threads(1)". Empty if PyTorch's members
  // agree as they are, or if no setting was seen to make them. A setting counts only if at least
  // two members ran with it, among them one for each kind of machine, build and device in the case.
  [[nodiscard]] std::string for_members(const std::vector<Member>& members) const;

  // What settings choose among.
  struct Traits {
    const RunRecord* run = nullptr;
    NameParts parts;
    std::string blas;
    std::size_t kind = 0;  // equal where all that no setting changes is
  };

 private:
  std::unordered_map<const BackendRecord*, Traits> traits_;  // of PyTorch's backends
};

// The id of the same Adam case on the fused path, or nothing.
std::string fused_sibling_of(const std::string& id);

}  // namespace samebits
