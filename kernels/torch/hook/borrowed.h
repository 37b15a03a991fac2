// PyTorch's threads and CUDA stream, for code that is compiled without OpenMP and CUDA.
#pragma once

#include <ATen/Parallel.h>

#include <optional>

#include "kernels/torch/hook/loaded.h"

namespace samebits::hook {

// Calls the job on each of PyTorch's threads, or on this one alone. Every OpenMP library has this
// entry of GCC's, and 0 asks for the threads that PyTorch uses.
inline void on_each_thread(void (*job)(void* context, int thread, int threads), void* context) {
  constexpr const char* kLibrary = "libtorch_cpu.so";
  static auto* const parallel =
      loaded_function<void(void (*)(void*), void*, unsigned, unsigned)>(kLibrary, "GOMP_parallel");
  static auto* const thread = loaded_function<int()>(kLibrary, "omp_get_thread_num");
  static auto* const threads = loaded_function<int()>(kLibrary, "omp_get_num_threads");
  if (parallel == nullptr || thread == nullptr || threads == nullptr ||
      at::get_num_threads() == 1) {
    return job(context, 0, 1);
  }
  auto work = [&] { job(context, thread(), threads()); };
  parallel([](void* own) { (*static_cast<decltype(work)*>(own))(); }, &work, 0, 0);
}

// Null stands for the default stream.
inline std::optional<void*> current_stream(int gpu) {
  static auto* const stream_of = loaded_function<int(std::int32_t, void**)>(
      "libtorch_cuda.so", "aoti_torch_get_current_cuda_stream");
  void* stream = nullptr;
  return stream_of != nullptr && stream_of(gpu, &stream) == 0 ? std::optional(stream)
                                                              : std::nullopt;
}

}  // namespace samebits::hook
