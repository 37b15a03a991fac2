// Finds the backends that a Python environment's PyTorch offers. docs/pytorch.md describes them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"
#include "kernels/torch/cache.h"

namespace samebits {

// The interpreter under test: `python` if given, else $SAMEBITS_PYTHON, else python3. The path is
// absolute if the program exists, and keeps its links, on which a virtual environment depends.
std::string torch_python(const std::optional<std::string>& python);

// The families "torch-cpu" and "torch-cuda", each as backends or as a skip. The first call for a
// build of PyTorch compiles the adapter, and says so on standard error.
// Throws if `python` is given and cannot be started or cannot import a supported PyTorch.
Discovery discover_torch(const std::optional<std::string>& python);
// The same for a path from torch_python, but it throws pytorch::Unavailable if there is no backend.
Discovery discover_torch_in(const std::string& python);

// That part for this Python's PyTorch, or for this folder torch/, compiled if the cache lacks it.
std::filesystem::path prepare_part(const std::string& python, pytorch::Part part);

// Where pip or conda would have put that PyTorch's cuBLAS. Nothing if it has no CUDA.
std::vector<std::filesystem::path> torch_cublas_folders(const std::optional<std::string>& python);

}  // namespace samebits
