// samebits-cuda-worker [--survey | --cublas LIBRARY [DEVICE]]
#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "core/serve.h"
#include "kernels/cuda/backend.h"

namespace samebits::cuda {
namespace {

std::string tried_cublas(const std::vector<std::string>& words) {
  const CublasLibrary library(words.at(1));
  if (words.size() > 2) {
    Kernels().describe({{"family", "cublas"}, {"device", words[2]}, {"cublas", words[1]}});
  }
  return fmt::format("\ncublas {} {}\n", library.version(), library.path());
}

int answer(const std::string& text) { return std::fputs(text.c_str(), stdout) < 0 ? 2 : 0; }

int work(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == "--survey") return answer(to_text(survey_runtime()));
  if (words.size() > 1 && words[0] == "--cublas") return answer(tried_cublas(words));
  Kernels kernels;
  return serve(kernels);
}

}  // namespace
}  // namespace samebits::cuda

int main(int count, char** arguments) try {
  return samebits::cuda::work({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
