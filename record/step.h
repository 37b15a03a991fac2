// What a trace says of one step: hashes and summaries, never the values themselves.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "verdict/verdict.h"

namespace samebits::record {

// It lasts as long as its Step.
using Text = std::string_view;

struct SourceLine {
  Text file;  // empty if unknown; relative if it is within the working folder
  std::int64_t line = 0;
};

// Sums of the values under fixed pseudo-random signs. The mean square of the differences between
// two tensors' sums estimates their squared distance.
struct Sketch {
  double norm = 0;
  std::array<double, 4> sums{};
};

// What a tensor's values descend from.
struct Descent {
  bool learned = false;  // from something that requires a gradient
  bool drawn = false;    // from a random draw
  bool outside = false;  // no call that was seen wrote them: they came from a file, NumPy or a list

  bool operator==(const Descent&) const = default;
};

struct Reading {
  std::uint64_t hash = 0;  // of the format, the shape and the values in logical order
  // A hash of how it was made: the calls, their arguments and generator states, back to the hashes
  // of tensors from outside. Values that differ under one recipe differ by arithmetic. 0: unknown.
  std::uint64_t recipe = 0;
  std::optional<double> number;  // of a count, a rate, an option, a loss scale or a loss
  // Of floating-point state, and of a floating-point batch with at least kLeastSketched elements.
  std::optional<Sketch> sketch;
};

inline constexpr std::size_t kLeastSketched = 32;

// A gradient's Item has its parameter's name. In a TensorPrint this ending tells the two apart.
inline constexpr std::string_view kGradientEnding = ".grad";

// A tensor that a call read or wrote. Those that it only overwrites are not among its inputs.
struct TensorPrint {
  std::uint64_t hash = 0;    // 0 for memory that nothing has written yet
  std::uint64_t recipe = 0;  // 0 if it is learned
  Text form;                 // "float32 32x128"
  Text name;                 // that of the Item whose memory it is in, if any
  Descent descent;
};

// A random call's use of its generator.
struct Draw {
  Text generator;            // an Item's name; empty for one that a library made for itself
  std::uint64_t before = 0;  // hashes of its state, as in that Item's readings
  std::uint64_t after = 0;
};

enum class Phase : std::uint8_t { forward, backward, optimizer };

// A call that computes, draws or copies. Views are left out, and so are the calls that only call
// others. An unfused step of SGD or Adam is one call for each parameter.
struct CallPrint {
  Text operation;  // "aten::addmm", with its overload
  // What the program itself called, whatever the device: "aten::linear". Empty in a backward pass.
  Text within;
  Phase phase = Phase::forward;  // whatever is neither of the others is `forward`
  bool moves = false;            // it copies, selects or fills, and rounds nothing
  Text device;                   // "cpu", "cuda:0"
  SourceLine source;             // these three as in a Place
  Text module;
  Text backward;
  std::uint64_t arguments = 0;     // a hash of what is no tensor, Python's numbers too; no device
  Text options;                    // those of them that cannot be training data: "p=0.1"
  std::uint32_t first_tensor = 0;  // in Step::tensors: the inputs, then the outputs
  std::uint32_t input_count = 0;
  std::uint32_t output_count = 0;
  std::optional<Draw> draw;
  std::optional<std::uint32_t> judgement;  // in Step::judgements

  // The last bit of `arguments`: each is as short as people write them, unlike what item() gives.
  [[nodiscard]] bool has_short_numbers() const { return (arguments & 1) != 0; }
};

enum class Role : std::uint8_t {
  parameter,
  buffer,
  gradient,
  optimizer_state,  // "fc.weight/exp_avg"; PyTorch's own count is "fc.weight/step", with a number
  count,  // what drives the schedule: a scheduler's, Keras's iterations, a snapshot's step
  rate,
  option,  // of the optimizer: its class, betas, weight decay
  loss_scale,
  batch,  // the tensors that entered the training's arithmetic from outside it, in that order
  generator,
  loss,
  other,  // given to a snapshot under a name that says nothing
};

// How a generator last got a state other than by drawing, within this Part. `late` is its
// first seeding, in the step that has it, if the program had drawn from it by then.
enum class Seeding : std::uint8_t { none, seeded, restored, late };

// A line that drew from Python's or NumPy's generator, whose draws are not among the calls.
struct HostDraw {
  Text function;  // "numpy.random.permutation"
  SourceLine source;
};

// One piece of the training's state. Role and name identify it from step to step and run to run.
struct Item {
  Role role = Role::other;
  Text name;
  Text form;  // as in a TensorPrint; the value itself for an option that is no number
  // As this step found it, so after any checkpoint was loaded: for a buffer before the forward
  // pass, for a generator at the last step's end or the latest seeding since.
  // State that did not exist yet has none, and nor has a snapshot's.
  std::optional<Reading> before;
  // As this step left it. None for what the step only reads: gradients, rates, options, batches.
  std::optional<Reading> after;
  // A rate or count is `learned` if it follows a metric, as with ReduceLROnPlateau.
  Descent descent;
  bool used = true;  // false if calls were seen and none touched it, or if nothing drew from it
  Seeding seeding = Seeding::none;
  // What set a rate or count, seeded, restored or made a generator, loaded or first read a batch,
  // or made or last loaded the model or optimizer.
  SourceLine source;
  std::vector<HostDraw> draws;  // the first few since `before`, each once
};

// Something that could not be seen or read.
struct Gap {
  Text kind;  // "compiled graphs", "state"
  Text name;
};

// Consecutive batches that a DataLoader's workers handed over. Those that they only prefetched are
// in none.
struct Delivery {
  std::uint64_t pass = 0;  // as in the workers' Parts
  std::int64_t first = 0;  // counted within the pass, as in the workers' steps
  std::int64_t count = 0;
};

inline constexpr std::size_t kMostDeliveries = 4096;             // of one step
inline constexpr std::size_t kMostCalls = std::size_t{1} << 17;  // of one step

// All that happened since the step before, up to the end of an optimizer's step. The first one
// so holds the building of the model too.
struct Step {
  std::int64_t number = 1;  // counted within its Part
  bool closing = false;  // what followed the last step, with the generators and counts at the end
  SourceLine source;     // of the optimizer's step, or the snapshot
  std::int64_t samples = 0;  // in its batches; 0 if unknown

  std::vector<CallPrint> calls;
  std::vector<TensorPrint> tensors;
  // The audit's. Their worst elements have no values, unless the user asked.
  std::vector<Judgement> judgements;
  // Calls beyond kMostCalls share one hash of their outputs.
  std::uint64_t further_calls = 0;
  std::uint64_t further_hash = 0;

  std::vector<Item> items;
  std::vector<Delivery> deliveries;
  std::vector<Gap> gaps;  // each in the first step that has it
  std::shared_ptr<const std::map<std::string, Description, std::less<>>> devices;  // may be null
  std::shared_ptr<const void> texts;                                               // keeps them

  [[nodiscard]] std::span<const TensorPrint> inputs(const CallPrint& call) const {
    return std::span(tensors).subspan(call.first_tensor, call.input_count);
  }
  [[nodiscard]] std::span<const TensorPrint> outputs(const CallPrint& call) const {
    return std::span(tensors).subspan(call.first_tensor + call.input_count, call.output_count);
  }
  // Null if it was not judged.
  [[nodiscard]] const Judgement* judgement(const CallPrint& call) const {
    return call.judgement ? &judgements[*call.judgement] : nullptr;
  }
};

inline bool is_fault(const Judgement* judgement) {
  return judgement != nullptr && judgement->gravity() > gravity(Verdict::unproven, false);
}

}  // namespace samebits::record
