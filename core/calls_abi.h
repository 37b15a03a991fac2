// What the hook tells libsamebits while it records, on the terms of core/hook_abi.h. The hook
// describes every call, and record/calls/ decides what to hash, keep and judge.
#pragma once

#include "core/format.h"
#include "core/hook_abi.h"

namespace samebits::calls {

// A strided tensor, on any device.
struct View {
  void* storage = nullptr;            // the same for all tensors that share its memory
  const std::byte* memory = nullptr;  // the storage's
  std::int64_t bytes = 0;
  std::int64_t offset = 0;  // it and the strides count elements
  const std::int64_t* shape = nullptr;
  const std::int64_t* strides = nullptr;
  std::int32_t rank = 0;
  std::int32_t gpu = -1;  // CUDA's number for its device
  Format format = Format::uint8;
  bool complex = false;  // each element is then two of the format
  bool requires_grad = false;
  bool fixed = false;    // the storage cannot be resized, as when NumPy has been given it
  bool foreign = false;  // PyTorch did not allocate it: it is shared, mapped or NumPy's
};

struct Wants {
  bool hash = true;
  bool sketch = false;
  bool number = false;  // the first element
  bool in_parallel = false;
};

struct Summary {
  std::uint64_t hash = 0;
  double norm = 0;  // it and the sums are a Sketch's
  std::array<double, 4> sums{};
  double number = 0;
};

// An argument or a result, or an item of one that is a list.
struct Datum {
  enum class Kind : std::uint8_t {
    none,
    flag,
    integer,
    real,
    text,
    tensor,
    number,      // a Python number in a tensor
    unreadable,  // a tensor of another kind; its view has only `requires_grad`
    generator,   // the view is of its state, and `integer` its address, or 0 for a default one
  };

  Kind kind = Kind::none;
  std::uint32_t slot = 0;  // counts the arguments, and then what is returned
  std::int64_t integer = 0;
  double real = 0;
  HookBytes text{};  // for a default generator, its device
  View view;
};

// What a schema says of an argument or of something returned.
enum SlotTrait : std::uint8_t {
  kReturned = 1,
  kChanged = 2,  // the call may write to it
  kOut = 4,      // as in out=
  kScalar = 8,   // a value, where other numbers are sizes or modes
};

// The name of an idle operator that stands for any torch.autograd.Function, with its tensors.
inline constexpr const char* kFunction = "torch.autograd.Function";

enum class Sight : std::uint8_t {
  whole,   // nothing inside it is watched
  open,    // it computes, and so do calls inside it
  opaque,  // it may write to its tensors unseen: a custom operator, or one on sparse tensors
  idle,    // it computes nothing
};

struct Scene {
  Sight sight = Sight::whole;
  bool printed = true;  // false on a library's own thread, whose calls have no order
  bool in_optimizer = false;
  bool grad_mode = false;
  std::int32_t gpu = -1;
  std::uint64_t next_node = 0;  // autograd's sequence number
  // The call that the program itself made. `lead` is the storage of its first tensor that needs no
  // gradient, and `lead_extent` that tensor's first extent.
  std::uint32_t within = 0;
  const void* lead = nullptr;
  std::int64_t lead_extent = 0;
  HookBytes file{};  // these are a Place's, and last until the call ends
  std::int64_t line = 0;
  HookBytes module{};
  HookBytes backward{};
};

using Job = void (*)(void* context, int thread, int threads);
// Calls `job` once on each thread of PyTorch's, and waits for them.
using Team = void (*)(Job job, void* context);

// None but `release` may wait for Python's lock.
struct Services {
  // Every tensor is read through this. False if it could not be.
  bool (*summarise)(const View& view, Wants wants, Summary& summary);
  // A held storage may die, but no other takes its address until it is released.
  void (*hold)(void* storage);
  bool (*is_alive)(void* storage);
  void (*release)(void* storage);
};

}  // namespace samebits::calls

extern "C" {

// The recorder has started. Returns null, or the text of an error.
const char* samebits_calls_start(samebits::HookServices judging, samebits::calls::Services reading);
// Of host memory. The team may be null.
void samebits_calls_summarise(const samebits::calls::View* view, samebits::calls::Wants wants,
                              samebits::calls::Team team, samebits::calls::Summary* summary);

// These three are as in core/hook_abi.h. A call is admitted once it has begun, and judged once it
// has ended. One that only calls others does neither, and is admitted as null.
std::uint32_t samebits_calls_meet(samebits::HookBytes op, samebits::Handling* handling);
bool samebits_calls_admit(const void* call, std::uint32_t op, std::uint64_t signature,
                          std::uint64_t elements);
void samebits_calls_judge(std::uint64_t signature, samebits::HookBytes call);
// Each slot's name and traits. Returns whether the operator's calls matter even if they are idle.
bool samebits_calls_name_slots(std::uint32_t op, samebits::HookBytes slots);

// Returns the open call, or null. It must be closed, whether or not it has ended.
void* samebits_calls_begin(std::uint32_t op, const samebits::calls::Scene* scene,
                           const samebits::calls::Datum* arguments, std::size_t count);
// The results are what it returned, the arguments that it may have changed, and the generator.
// Returns whether it updated the last of the awaited parameters.
bool samebits_calls_end(void* call, const samebits::calls::Datum* results, std::size_t count);
void samebits_calls_close(void* call);

// Autograd runs the node with this sequence number.
void samebits_calls_node_runs(std::uint64_t node);
void samebits_calls_unseen(const char* kind, const char* name);
// Kernels that the hook cannot see may from now on read and write any tensor at any time.
void samebits_calls_lose_sight();
// Makes a tensor a record::Item, or gives that its second reading.
void samebits_calls_item(int role, const char* name, const samebits::calls::View* view, bool after);
}
