// The state that one step hands to the next: parameters, buffers and the optimizer's.
#pragma once

#include <map>

#include "diff/generators.h"
#include "diff/lost_state.h"
#include "diff/seam.h"

namespace samebits::diff {

class CarriedState {
 public:
  CarriedState(Ledger& ledger, Generators& generators) : ledger_(ledger), generators_(generators) {}

  // As the steps found it.
  void compare(const Steps& steps);
  // Remembers how a step that has no counterpart left it.
  void follow(const Step& step, std::size_t side);
  // State that a resume lost and the training does not use, such as an averaged model's, becomes a
  // root once a call of these steps computes with it.
  void wake(const Steps& steps);
  // Lists what no call woke.
  void finish();
  // Where one side ends and the other resumes. With `but_counts`, the optimizer's may differ.
  void compare_across(const Seam& seam, bool but_counts);
  // The first gradient or state that the steps left different. Both are null if there is none.
  [[nodiscard]] static Items first_left_different(const Steps& steps);

 private:
  void compare_role(const Steps& steps, Role role);
  void compare_snapshots(const Steps& steps);
  std::vector<Found> far_in_snapshots(const Steps& steps, Role role);
  [[nodiscard]] std::optional<std::size_t> side_that_jumped(const Steps& steps, Role role,
                                                            const Found& found) const;
  bool is_root_at_start(Role role, const Found& found);
  [[nodiscard]] bool is_first_seen(Role role, const Items& items) const;
  [[nodiscard]] bool is_lost_across(const Seam& seam, Role role, const Found& found);
  void drop_strays(Role role, const Steps& steps, std::vector<Found>& roots) const;
  void enter(const Steps& steps, Role role, const std::vector<Found>& roots, std::size_t blamed);

  struct Dormant {
    Difference difference;
    std::set<std::uint64_t> hashes;  // on the resumed side
  };

  Ledger& ledger_;
  Generators& generators_;
  Both<std::map<Role, std::map<std::string, Reading, std::less<>>>> left_;  // by the step before
  std::map<std::string, Dormant> dormant_;                                  // by model
};

}  // namespace samebits::diff
