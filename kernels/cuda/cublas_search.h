// Chooses the cuBLAS that the CUDA worker will load. docs/kernels.md gives the order.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kernels/cuda/survey.h"

namespace samebits::cuda {

using Folders = std::vector<std::filesystem::path>;

// $SAMEBITS_CUBLAS alone if it is set. Else the files in `first`, the names that the loader may
// know, and the files in `last`.
std::vector<std::string> cublas_candidates(const Folders& first, const Folders& last);

// The first candidate that `PROGRAM --cublas` can load and, given a device, start on it.
CublasChoice choose_cublas(const std::string& program, const std::vector<std::string>& candidates,
                           std::optional<std::size_t> device);

// Both of these, with the worker and its toolkit. In toolkit_present.cpp or toolkit_absent.cpp.
CublasChoice find_cublas(const Folders& first, std::optional<std::size_t> device);

}  // namespace samebits::cuda
