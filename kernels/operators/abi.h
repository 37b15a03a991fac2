// Where the LibTorch binding (kernels/torch/portable/) meets the portable operators in libsamebits.
// The two may differ in C++ ABI, so only plain structures cross, and no exception.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/portable/view.h"

namespace samebits::operators {

using portable::Index;
using portable::Storage;

// Sizes or strides, slowest first.
struct Dims {
  static constexpr int kMost = 12;

  std::array<Index, kMost> values{};
  int count = 0;

  [[nodiscard]] int size() const { return count; }
  [[nodiscard]] const Index* begin() const { return values.data(); }
  [[nodiscard]] const Index* end() const { return values.data() + count; }
  Index& operator[](int dim) { return values[dim]; }
  Index operator[](int dim) const { return values[dim]; }
};

struct Array {
  static constexpr int kAbsent = -1;

  void* data = nullptr;
  Storage storage = Storage::float32;
  bool on_host = false;  // although the operator runs on a GPU
  int handle = kAbsent;  // names its memory to the caller
  Dims shape;
  Dims strides;
};

struct Argument {
  enum class Kind : std::uint8_t { none, integer, real, text, storage, integers, array, arrays };

  const char* name = nullptr;
  Kind kind = Kind::none;
  std::int64_t integer = 0;  // also a flag, a Storage, or how many arrays there are
  double real = 0;
  const char* text = nullptr;
  Dims integers;
  const Array* arrays = nullptr;  // one, or a list in which some may be absent
};

// One call of an operator. A Python number is a number here, even where the schema has a tensor.
struct Request {
  int kernel = 0;  // from Plan
  const Argument* arguments = nullptr;
  int count = 0;
  // Where the caller wants the first result: `self` in place, or `out`. It may be passed over.
  const Array* destination = nullptr;
  Storage default_float = Storage::float32;
};

// Each function returns false if it failed, and the caller then knows why.
struct Services {
  void* context = nullptr;
  // Sets `data` and `handle`. The memory lasts until the call has ended.
  bool (*allocate)(void* context, Array* array) = nullptr;
  bool (*draw)(void* context, std::uint64_t* seed, std::uint64_t* number) = nullptr;
  int threads = 1;
  // Calls the job on each of them.
  void (*on_threads)(void (*job)(void* own, int thread, int threads), void* own) = nullptr;
  int gpu = -1;  // the CPU if negative
  void* stream = nullptr;
};

struct Reply {
  enum class Outcome : std::uint8_t {
    done,
    exact,      // PyTorch's own kernel will do, unless it returns floats that it had to compute
    moves,      // PyTorch's own kernel will do, if it writes in order
    gap,        // `text` says what there is no kernel for
    refused,    // `text` says what is wrong with the call
    bad_index,  // likewise
    unserved,   // one of the Services failed
  };

  Outcome outcome = Outcome::done;
  std::array<Array, 3> results;  // each covers its memory
  int count = 0;
  const char* text = "";  // lasts until this thread calls again
};

// What the dispatcher knows of one overload.
struct Signature {
  const char* name = nullptr;  // "aten::add_"
  const char* overload = nullptr;
  bool computes = true;  // false for a view, and where no tensor or number comes of it
  bool random = false;
  bool decomposes = false;  // on every device, and before autograd
  bool composite = false;   // it has a kernel for any device
  bool cpu_kernel = false;
  bool cuda_kernel = false;
};

struct Plan {
  enum class Treatment : std::uint8_t {
    untouched,
    kernel,
    composite,  // its kernel for any device, in place of CUDA's own
    integers,   // a gap, unless it meets no floating-point number
    gap,
  };

  Treatment treatment = Treatment::gap;
  int kernel = 0;
};

struct Gap {
  const char* name = nullptr;     // "aten::lgamma"
  const char* subject = nullptr;  // "bfloat16", or empty
  const char* file = nullptr;
  std::int64_t line = 0;
  const char* module = nullptr;
  const char* backward = nullptr;  // the autograd node that made the call
};

extern "C" {
void samebits_portable_plan(const Signature* signature, Plan* plan);
void samebits_portable_run(const Request* request, const Services* services, Reply* reply);
// Null if PyTorch's own kernel may run. Else the error, which lasts until this thread calls again.
const char* samebits_portable_gap(const Gap* gap);
}

}  // namespace samebits::operators
