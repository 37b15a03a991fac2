// The hash and the sketch on the layouts that training makes, beside a copy of as many bytes.
#include "record/fingerprint.h"

#include <benchmark/benchmark.h>

#include <cstring>

namespace samebits::record {
namespace {

Tensor laid_out(Format format, const Shape& shape, const Shape& strides) {
  constexpr std::int64_t kElements = 1 << 18;
  return Tensor::of(format, {kElements}, std::vector(kElements, 1.0)).view(shape, strides, 0);
}

template <class Function>
void add(const std::string& name, const Tensor& tensor, const Function& function) {
  benchmark::RegisterBenchmark(name.c_str(), [tensor, function](benchmark::State& state) {
    while (state.KeepRunning()) benchmark::DoNotOptimize(function(tensor));
    const auto bytes = static_cast<std::int64_t>(tensor.size() * size_of(tensor.format()));
    state.SetBytesProcessed(state.iterations() * bytes);
  });
}

void add_all() {
  const Tensor matrix = laid_out(Format::float32, {256, 256}, {256, 1});
  add("memcpy", matrix, [copy = Tensor(Format::float32, matrix.shape())](const Tensor& tensor) {
    return std::memcpy(copy.data(), tensor.data(), copy.storage().size());
  });
  const std::vector<std::pair<std::string, Tensor>> tensors{
      {"scalar", laid_out(Format::float32, {}, {})},
      {"vector of 64", laid_out(Format::float32, {64}, {1})},
      {"matrix", matrix},
      {"transposed", matrix.transposed()},
      {"heads of 16", laid_out(Format::float32, {16, 4, 64, 16}, {4096, 16, 64, 1})},
      {"third of each row", laid_out(Format::float32, {16, 64, 64}, {12288, 192, 1})},
      {"expanded", laid_out(Format::float32, {256, 256}, {0, 1})},
      {"3x3 filters", laid_out(Format::float32, {128, 64, 3, 3}, {576, 9, 3, 1})},
      {"bfloat16", laid_out(Format::bfloat16, {256, 256}, {256, 1})},
      {"float64", laid_out(Format::float64, {128, 256}, {256, 1})},
  };
  for (const auto& [name, tensor] : tensors) {
    add("hash/" + name, tensor, [](const Tensor& t) { return fingerprint_of(t); });
  }
  for (const auto& [name, tensor] : tensors) {
    add("sketch/" + name, tensor, [](const Tensor& t) { return sketch_of(t); });
  }
}

}  // namespace
}  // namespace samebits::record

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  samebits::record::add_all();
  benchmark::RunSpecifiedBenchmarks();
}
