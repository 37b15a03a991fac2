// Which calls an audit judges. It goes by counts alone, so that one program gets one audit.
// docs/audit-cost.md gives the reasons for its figures. Not safe for several threads at once.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <unordered_map>

namespace samebits::audit {

class Schedule {
 public:
  struct Turn {
    std::uint64_t number = 0;  // of the calls with this signature that were judged before
    bool thorough = false;     // probes and rechecks are worth their cost
  };

  explicit Schedule(bool all);

  // Counts a call, and says whether to judge it.
  bool admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements);
  // Once for each admitted call, when it is judged.
  Turn take_turn(std::uint64_t signature);

 private:
  struct History {
    std::uint64_t calls = 0;
    std::uint64_t due = 0;  // the call that is judged next
    std::uint64_t turns = 0;
    bool thorough = false;
  };

  History& history_of(std::uint64_t signature);
  void earn();

  bool all_;
  std::uint64_t calls_ = 0;
  std::uint64_t starting_credit_;
  std::uint64_t tokens_;
  std::uint64_t thorough_tokens_;
  // In a few large blocks. A small lasting allocation for each new shape would pin the holes that
  // tensors leave in the heap, and the program would grow by far more than its size.
  std::pmr::unsynchronized_pool_resource history_memory_;
  std::pmr::unordered_map<std::uint64_t, History> histories_{&history_memory_};
  std::unordered_map<std::uint32_t, std::uint64_t> signatures_of_;  // judged, for each operator
};

}  // namespace samebits::audit
