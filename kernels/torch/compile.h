// Compiles the adapter against one PyTorch, with $CXX or else c++.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kernels/torch/cache.h"

namespace samebits::pytorch {

// Afterwards the cache holds the whole new adapter or, if this throws, what it held before.
void compile_adapter(const Installation& torch, bool cxx11_abi, const Cache& cache);

// The flags and sources, for the cache's key.
std::string compile_recipe(Part part);
// The shipped files that go into it, headers too.
std::vector<std::filesystem::path> sources_of(Part part);
// What the adapter links to.
std::vector<std::filesystem::path> libraries_of(const Installation& torch);
// The first line of its --version. Throws Unavailable if it is missing or lacks C++20.
std::string compiler_version();
// The libstdc++ that the compiler builds for.
std::optional<std::filesystem::path> compilers_runtime();

}  // namespace samebits::pytorch
