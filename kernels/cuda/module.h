// The CUDA kernels as a library, libsamebits-cuda.so, for portable runs within PyTorch.
#pragma once

#include <cstddef>

#include "kernels/portable/task.h"

namespace samebits::cuda {

struct Place {
  int gpu = 0;
  void* stream = nullptr;
};

// It is exported as `samebits_cuda_module`. Each function returns null, or why it failed.
struct Module {
  const char* (*run)(const Place& place, const portable::Task& task);
  // To or from the GPU, after the stream's earlier work. Returns when it is complete.
  const char* (*copy)(const Place& place, void* to, const void* from, std::size_t bytes);
};

}  // namespace samebits::cuda
