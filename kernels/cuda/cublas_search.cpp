#include "kernels/cuda/cublas_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "core/error.h"

namespace samebits::cuda {
namespace {

constexpr std::array kNames{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};

void add_files(const Folders& folders, std::vector<std::string>& candidates) {
  for (const std::filesystem::path& folder : folders) {
    for (const char* name : kNames) {
      if (std::error_code ignored; exists(folder / name, ignored)) {
        candidates.push_back(folder / name);
      }
    }
  }
}

CublasChoice try_cublas(const std::string& program, const std::string& candidate,
                        std::optional<std::size_t> device) {
  Command command{.arguments = {program, "--cublas", candidate}};
  if (device) command.arguments.push_back(std::to_string(*device));
  std::istringstream lines(answer_of(command));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string kind;
    CublasChoice choice;
    // Other lines are a preloaded library's chatter.
    if (fields >> kind >> choice.version && kind == "cublas" &&
        std::getline(fields >> std::ws, choice.path)) {
      return choice;
    }
  }
  throw Error("gave no answer");
}

}  // namespace

std::vector<std::string> cublas_candidates(const Folders& first, const Folders& last) {
  const char* const named = std::getenv("SAMEBITS_CUBLAS");
  if (named != nullptr && *named != '\0') return {std::filesystem::absolute(named)};
  std::vector<std::string> candidates;
  add_files(first, candidates);
  candidates.insert(candidates.end(), kNames.begin(), kNames.end());
  add_files(last, candidates);
  return candidates;
}

CublasChoice choose_cublas(const std::string& program, const std::vector<std::string>& candidates,
                           std::optional<std::size_t> device) {
  std::string reason;
  for (const std::string& candidate : candidates) {
    try {
      return try_cublas(program, candidate, device);
    } catch (const Error& error) {
      const std::string_view why = error.what();
      const bool unknown_name = std::ranges::count(kNames, candidate) > 0 &&
                                why.find(candidate + ": cannot open") != std::string_view::npos;
      if (reason.empty() && !unknown_name) {
        reason = fmt::format("{} cannot be used: the CUDA worker {}", candidate, why);
      }
    }
  }
  if (reason.empty()) reason = "neither the tested PyTorch nor this system has cuBLAS 11, 12 or 13";
  return {.obstacle = {.reason = reason,
                       .remedy = "test a CUDA build of PyTorch, which brings cuBLAS, or name a "
                                 "libcublas.so in SAMEBITS_CUBLAS"}};
}

}  // namespace samebits::cuda
