#include "diff/unmatched.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/glob.h"
#include "reports/machines.h"

namespace samebits::diff {
namespace {

using record::Phase;

// One build chooses among kernels for these, by its switches and the tensors' layouts.
constexpr std::array kChoosing{"*attention*", "*transformer*", "lstm*",    "gru*",      "rnn_*",
                               "*conv*",      "linear",        "matmul",   "einsum",    "norm",
                               "batch_norm",  "instance_norm", "rms_norm", "*dropout*", "*pool*",
                               "ctc_loss",    "index_put*"};

Line line_of(const CallPrint& call) { return {call.source.file, call.source.line, call.module}; }

// A module, or outside of any a line.
Line place_of(const CallPrint& call) {
  return call.module.empty() ? line_of(call) : Line{"", 0, call.module};
}

// Without its overload, and as one whether it takes a tensor or a list.
std::string_view plain_name(std::string_view name) {
  for (const std::string_view prefix : {"aten::", "_foreach_", "linalg_vector_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name.substr(0, name.find('.'));
}

// It changes a tensor's device or layout, or makes room for one.
bool is_copy(const CallPrint& call) {
  constexpr std::array<std::string_view, 6> kCopies{"clone", "_to_copy", "copy_",
                                                    "zero_", "zeros",    "zeros_like"};
  return call.moves && std::ranges::count(kCopies, plain_name(call.operation)) > 0;
}

bool takes_lists(const CallPrint& call) { return call.operation.starts_with("aten::_foreach_"); }

// Adding to a gradient that was zeroed in place changes nothing.
bool accumulates(const Step& step, const CallPrint& call) {
  return call.backward.ends_with("AccumulateGrad") && !call.moves && call.input_count > 0 &&
         step.inputs(call).front().descent.learned;
}

// Checkpointing repeats calls of the forward pass, to the same bits, in the backward pass.
bool recomputes(const Step& step) {
  std::set<std::pair<std::string_view, std::uint64_t>> results;
  return std::ranges::any_of(step.calls, [&](const CallPrint& call) {
    if (call.moves || call.output_count == 0 || !any_learned(step.inputs(call))) return false;
    const std::pair result{call.operation, step.outputs(call).front().hash};
    if (call.phase == Phase::forward) results.insert(result);
    return call.phase == Phase::backward && results.contains(result);
  });
}

}  // namespace

UnmatchedCalls::UnmatchedCalls(const Steps& steps, std::span<const Stretch> stretches)
    : steps_(steps), stretches_(stretches), other_builds_(are_other_builds(steps)) {
  const std::size_t matched = stretches.size() - 1;
  if (steps[0]->calls.size() == matched && steps[1]->calls.size() == matched) return;
  Calls last_backward{};
  for (const std::size_t side : {0, 1}) {
    bearings_[side].resize(steps[side]->calls.size());
    last_backward[side] = steps[side]->calls.data();
    for (const CallPrint& call : steps[side]->calls) {
      if (call.phase != Phase::backward) continue;
      backward_modules_[side].insert(call.module);
      last_backward[side] = &call;
    }
    recomputes_ = recomputes_ || recomputes(*steps[side]);
  }
  sort(Phase::forward, [&](std::size_t stretch, std::size_t side, const CallPrint& call) {
    if (!does_shared_job(stretch, side, call)) {
      if (!is_copy(call)) own_lines_[side].insert(line_of(call));
      return Bearing::besides;
    }
    // What follows the backward pass, as clipping does, cannot have changed it.
    if (!is_copy(call) && &call < last_backward[side]) other_places_.insert(place_of(call));
    if (!is_copy(call)) other_jobs_.emplace(asked_of(call), call.module);
    return Bearing::other_kernel;
  });
  sort(Phase::backward, [&](std::size_t, std::size_t side, const CallPrint& call) {
    const Bearing bearing = bearing_in_backward(side, call);
    if (bearing == Bearing::trained) trained_lines_[side].insert(line_of(call));
    return bearing;
  });
  sort(Phase::forward, [&](std::size_t, std::size_t side, const CallPrint& call) {
    const Bearing bearing = bearing_of(side, call);
    return bearing == Bearing::besides && is_trained(side, call) ? Bearing::trained : bearing;
  });
  find_splices();
  bool other_stepping = false;  // a side's optimizer takes a path of PyTorch's that the other lacks
  sort(Phase::optimizer, [&](std::size_t, std::size_t, const CallPrint& call) {
    other_stepping = other_stepping || takes_lists(call) || is_whole_update(call);
    return Bearing::other_kernel;
  });
  if (other_stepping || other_builds_) return;
  sort(Phase::optimizer, [&](std::size_t, std::size_t side, const CallPrint& call) {
    const bool computes = !call.moves && any_learned(steps_[side]->inputs(call));
    return computes ? Bearing::trained : Bearing::other_kernel;
  });
}

bool UnmatchedCalls::is_among_other_kernels(const CallPrint& call) const {
  return !call.operation.starts_with(asked_of(call)) &&
         other_jobs_.contains({asked_of(call), call.module});
}

// Gives each unmatched call of that phase its bearing, by its stretch and side.
void UnmatchedCalls::sort(
    Phase phase,
    const std::function<Bearing(std::size_t, std::size_t, const CallPrint&)>& bearing) {
  for (std::size_t stretch = 0; stretch < stretches_.size(); ++stretch) {
    for (const std::size_t side : {0, 1}) {
      for (const CallPrint& call : stretches_[stretch].unmatched[side]) {
        if (call.phase != phase) continue;
        bearings_[side][&call - steps_[side]->calls.data()] = bearing(stretch, side, call);
      }
    }
  }
}

bool UnmatchedCalls::does_shared_job(std::size_t stretch, std::size_t side,
                                     const CallPrint& call) const {
  const std::string_view job = plain_name(asked_of(call));
  const auto is_same_job = [&](const CallPrint* other) {
    return other != nullptr && plain_name(asked_of(*other)) == job && other->module == call.module;
  };
  const Stretch& here = stretches_[stretch];
  bool has_counterpart = false;
  bool has_list = takes_lists(call);
  bool has_draw = false;
  for (const CallPrint& other : here.unmatched[1 - side]) {
    if (!is_same_job(&other)) continue;
    has_counterpart = true;
    has_list = has_list || takes_lists(other);
    has_draw = has_draw || other.draw.has_value();
  }
  // Dropout that one side lacks. cuDNN's recurrent layers draw unseen.
  if (call.draw && !has_draw && !are_on_other_devices(steps_)) return false;
  // A loss's options, such as its label smoothing, show only in the calls that it makes.
  const bool may_choose =
      has_list || (other_builds_ && job.find("loss") == std::string_view::npos) ||
      std::ranges::any_of(kChoosing, [&](const char* glob) { return matches_glob(glob, job); });
  // A part of one call of the program's may have been matched, before or after the rest.
  const auto is_matched_part = [&](const Stretch& near) {
    const CallPrint* own = near.matched[side];
    return is_same_job(own) && is_same_job(near.matched[1 - side]) &&
           own->source.line == call.source.line && own->operation != call.operation;
  };
  return may_choose && (has_counterpart || is_matched_part(here) ||
                        (stretch > 0 && is_matched_part(stretches_[stretch - 1])));
}

// One build takes one backward pass for one forward pass, unless the program detaches or freezes
// something, or has not cleared its gradients.
Bearing UnmatchedCalls::bearing_in_backward(std::size_t side, const CallPrint& call) const {
  if (accumulates(*steps_[side], call)) return Bearing::trained;
  // Pooling restrides its result for channels_last.
  const bool is_shared =
      call.backward.starts_with("AsStridedBackward") || is_copy(call) ||
      other_places_.contains(place_of(call)) || call.backward.ends_with("AccumulateGrad") ||
      ((recomputes_ || (other_builds_ && backward_modules_[1 - side].contains(call.module))) &&
       !own_lines_[side].contains(line_of(call)));
  return is_shared ? Bearing::other_kernel : Bearing::trained;
}

bool UnmatchedCalls::is_trained(std::size_t side, const CallPrint& call) const {
  const Step& step = *steps_[side];
  if (is_copy(call)) return false;
  const bool has_backward = trained_lines_[side].contains(line_of(call));
  if (call.draw && !call.module.empty())
    return has_backward || other_places_.contains(place_of(call));
  return any_learned(step.inputs(call)) && (has_backward || writes_trained_state(step, call));
}

// A call needs no backward call of its own to be trained through: an addition has none, and nor has
// a write to `.data`. It shows by standing between two calls that the other side joins directly.
void UnmatchedCalls::find_splices() {
  const std::vector<bool> trained = trained_calls(*steps_[0]);
  struct Made {
    std::size_t stretch;
    std::uint64_t counterpart;
  };
  Both<std::unordered_map<std::uint64_t, Made>> made;  // by matched calls
  for (std::size_t at = 0; at + 1 < stretches_.size(); ++at) {
    // Across other kernels or a further pass, matched calls may not be each other's counterparts.
    if (has_own_layer(stretches_[at])) made = {};
    const Calls& calls = stretches_[at].matched;
    if (calls[0]->phase != Phase::forward) continue;
    const bool is_trained_through = trained[calls[0] - steps_[0]->calls.data()];
    for (const std::size_t side : {0, 1}) {
      const auto direct = steps_[1 - side]->inputs(*calls[1 - side]);
      const auto inputs = steps_[side]->inputs(*calls[side]);
      for (std::size_t i = 0; is_trained_through && i < std::min(direct.size(), inputs.size());
           ++i) {
        const auto maker = made[1 - side].find(direct[i].hash);
        if (maker == made[1 - side].end() || maker->second.counterpart == inputs[i].hash) continue;
        mark_writer(side, inputs[i], maker->second.stretch, at);
      }
    }
    const Both<std::span<const TensorPrint>> outputs{steps_[0]->outputs(*calls[0]),
                                                     steps_[1]->outputs(*calls[1])};
    for (std::size_t i = 0; i < std::min(outputs[0].size(), outputs[1].size()); ++i) {
      for (const std::size_t side : {0, 1}) {
        const TensorPrint& output = outputs[side][i];
        if (output.hash == 0 || !output.descent.learned || !output.name.empty()) continue;
        made[side][output.hash] = {at, outputs[1 - side][i].hash};
      }
    }
  }
}

bool UnmatchedCalls::has_own_layer(const Stretch& stretch) const {
  const auto is_parameter = [](const TensorPrint& one) {
    return one.descent.learned && !one.name.empty();
  };
  for (const std::size_t side : {0, 1}) {
    for (const CallPrint& call : stretch.unmatched[side]) {
      if (is_copy(call)) continue;
      if (bearing_of(side, call) == Bearing::other_kernel ||
          std::ranges::any_of(steps_[side]->inputs(call), is_parameter)) {
        return true;
      }
    }
  }
  return false;
}

// The last unmatched call between two matched ones that made the tensor, or wrote in place.
void UnmatchedCalls::mark_writer(std::size_t side, const TensorPrint& tensor, std::size_t after,
                                 std::size_t until) {
  const Step& step = *steps_[side];
  for (std::size_t at = until; at > after; --at) {
    const std::span<const CallPrint> calls = stretches_[at].unmatched[side];
    const auto writer = std::find_if(calls.rbegin(), calls.rend(), [&](const CallPrint& call) {
      if (is_copy(call) || !any_learned(step.inputs(call))) return false;
      return std::ranges::count(step.outputs(call), tensor.hash, &TensorPrint::hash) > 0 ||
             plain_name(call.operation).ends_with('_');
    });
    if (writer == calls.rend()) continue;
    bearings_[side][&*writer - step.calls.data()] = Bearing::trained;
    return;
  }
}

std::vector<bool> trained_calls(const Step& step) {
  std::set<Line> lines;
  std::unordered_set<std::uint64_t> read;
  std::vector<bool> trained(step.calls.size());
  for (std::size_t i = trained.size(); i-- > 0;) {
    const CallPrint& call = step.calls[i];
    const Line line = line_of(call);
    if (call.phase == Phase::backward) lines.insert(line);
    if (call.phase != Phase::forward) continue;
    trained[i] = lines.contains(line) ||
                 std::ranges::any_of(step.outputs(call), [&](const TensorPrint& output) {
                   return read.contains(output.hash);
                 });
    if (!trained[i]) continue;
    for (const TensorPrint& input : step.inputs(call)) {
      if (input.descent.learned && input.hash != 0) read.insert(input.hash);
    }
  }
  return trained;
}

bool are_on_other_devices(const Steps& steps) {
  const auto has_gpu = [](const Step* step) {
    return std::ranges::any_of(step->calls,
                               [](const CallPrint& call) { return call.device != "cpu"; });
  };
  return has_gpu(steps[0]) != has_gpu(steps[1]);
}

bool are_other_builds(const Steps& steps) {
  const auto release_of = [](const Step* step) {
    const bool is_known = step->devices != nullptr && !step->devices->empty();
    return is_known ? fact(step->devices->begin()->second.libraries, "torch") : "";
  };
  return release_of(steps[0]) != release_of(steps[1]) || are_on_other_devices(steps);
}

std::string_view asked_of(const CallPrint& call) {
  return call.within.empty() ? call.operation : call.within;
}

}  // namespace samebits::diff
