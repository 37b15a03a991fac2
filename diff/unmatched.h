// Sorts the calls of a step that have no counterpart on the other side.
#pragma once

#include <set>

#include "diff/alignment.h"

namespace samebits::diff {

using Line = std::tuple<std::string_view, std::int64_t, std::string_view>;  // with its module

enum class Bearing : std::uint8_t {
  other_kernel,  // the program asked both sides for the same, and PyTorch chose other kernels
  trained,       // the program asked for more, and that reaches the gradients or the state
  besides,       // it asked for more, and that does not
};

class UnmatchedCalls {
 public:
  UnmatchedCalls(const Steps& steps, std::span<const Stretch> stretches);

  [[nodiscard]] Bearing bearing_of(std::size_t side, const CallPrint& call) const {
    return bearings_[side][&call - steps_[side]->calls.data()];
  }
  // Whether a matched call is a part of a job for which PyTorch chose other kernels.
  [[nodiscard]] bool is_among_other_kernels(const CallPrint& call) const;

 private:
  void sort(record::Phase phase,
            const std::function<Bearing(std::size_t, std::size_t, const CallPrint&)>& bearing);
  [[nodiscard]] bool does_shared_job(std::size_t stretch, std::size_t side,
                                     const CallPrint& call) const;
  [[nodiscard]] Bearing bearing_in_backward(std::size_t side, const CallPrint& call) const;
  [[nodiscard]] bool is_trained(std::size_t side, const CallPrint& call) const;
  void find_splices();
  [[nodiscard]] bool has_own_layer(const Stretch& stretch) const;
  void mark_writer(std::size_t side, const TensorPrint& tensor, std::size_t after,
                   std::size_t until);

  Steps steps_;
  std::span<const Stretch> stretches_;
  bool other_builds_;
  bool recomputes_ = false;  // a side checkpoints its activations
  Both<std::vector<Bearing>> bearings_;
  std::set<Line> other_places_;  // whose forward passes ran other kernels
  std::set<std::pair<std::string_view, std::string_view>> other_jobs_;  // with their modules
  Both<std::set<std::string_view>> backward_modules_;
  Both<std::set<Line>> own_lines_;      // whose forward calls the other side has no kernel for
  Both<std::set<Line>> trained_lines_;  // likewise, of backward calls
};

// For each call, whether it is of a forward pass and leads to the gradients: its line has backward
// calls, or such a call reads what it made.
std::vector<bool> trained_calls(const Step& step);
// Whether the sides ran on other kinds of device.
bool are_on_other_devices(const Steps& steps);
// Or with other releases of PyTorch, which may take any operator apart differently.
bool are_other_builds(const Steps& steps);
// What the program itself called.
std::string_view asked_of(const CallPrint& call);

}  // namespace samebits::diff
