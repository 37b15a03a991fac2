// The state that one step hands to the next: parameters, buffers and the optimizer's.
#pragma once

#include <map>

#include "diff/generators.h"

namespace samebits::diff {

class CarriedState {
 public:
  CarriedState(Ledger& ledger, Generators& generators) : ledger_(ledger), generators_(generators) {}

  // As the steps found it.
  void compare(const Steps& steps);
  // Where one side ends and the other resumes. With `but_counts`, the optimizer's may differ.
  void compare_across(const Steps& steps, bool but_counts);
  // The first gradient or state that the steps left different. Both are null if there is none.
  [[nodiscard]] static Items first_left_different(const Steps& steps);

 private:
  struct Found {
    Items items;
    Both<const Reading*> readings;  // one may be null
  };

  void compare_role(const Steps& steps, Role role);
  [[nodiscard]] std::optional<std::size_t> side_that_jumped(Role role, const Found& found) const;
  bool is_root_at_start(Role role, const Found& found);
  void enter(const Steps& steps, Role role, const std::vector<Found>& roots, std::size_t blamed);

  Ledger& ledger_;
  Generators& generators_;
  Both<std::map<Role, std::map<std::string, Reading, std::less<>>>> left_;  // by the step before
};

}  // namespace samebits::diff
