// Follows the program, to say where each call was made.
#pragma once

#include <atomic>
#include <vector>

#include "core/operator_call.h"
#include "kernels/torch/hook/frames.h"

namespace samebits::hook {

// The methods are those of Observer.
class Places {
 public:
  [[nodiscard]] Place place();
  void made_nodes(std::uint64_t first, std::uint64_t end);
  void range_begins(std::string_view name);
  void range_ends(std::string_view name);

  // The same for all that this thread calls, until it forgets.
  [[nodiscard]] Site site_of_call();
  static void forget_call();
  [[nodiscard]] bool is_in_optimizer() const { return open_steps_ > 0; }

 private:
  // Where some autograd nodes were made. Each thread numbers its own.
  struct Origin {
    std::uint64_t thread;
    std::uint64_t first;
    std::uint64_t end;
    Site site;
  };

  [[nodiscard]] Site site();
  [[nodiscard]] Site origin_of(std::uint64_t thread, std::uint64_t node);

  // A ring in one block. Small lasting allocations would pin the holes that tensors leave in the
  // heap, and the program's memory would grow with every step.
  std::vector<Origin> origins_;
  std::size_t origins_made_ = 0;

  std::atomic<bool> has_optimizer_ = false;
  std::atomic<int> open_steps_ = 0;  // one optimizer may wrap another
  std::atomic<std::int64_t> optimizer_steps_ = 0;
  // Without an optimizer, a step ends when a new graph is begun after a backward pass.
  std::atomic<bool> backward_has_run_ = false;
  std::atomic<std::int64_t> passes_ = 0;
};

}  // namespace samebits::hook
