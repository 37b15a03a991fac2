#include "kernels/torch/portable/resources.h"

#include <ATen/CPUGeneratorImpl.h>

#include "kernels/torch/hook/borrowed.h"

namespace samebits::binding {
namespace {

// A CUDA generator is a seed and an offset, which PyTorch keeps a multiple of 4.
std::uint64_t next_number_of_offset(at::Generator& generator) {
  constexpr std::uint64_t kStep = 4;
  struct Follower {
    at::CPUGeneratorImpl twister{0};
    std::uint64_t drawn = 0;
  };
  thread_local Follower follower;
  const std::uint64_t draws = generator.get_offset() / kStep;
  generator.set_offset((draws + 1) * kStep);
  if (follower.twister.current_seed() != generator.current_seed() || follower.drawn > draws) {
    follower.twister.set_current_seed(generator.current_seed());
    follower.drawn = 0;
  }
  while (follower.drawn++ < draws) follower.twister.random64();
  return follower.twister.random64();
}

}  // namespace

operators::Services resources_of(c10::Device device) {
  if (device.is_cpu())
    return {.threads = at::get_num_threads(), .on_threads = hook::on_each_thread};
  const std::optional<void*> stream = hook::current_stream(device.index());
  TORCH_CHECK(stream.has_value(), "samebits cannot find PyTorch's CUDA stream");
  return {.gpu = device.index(), .stream = *stream};
}

std::pair<std::uint64_t, std::uint64_t> next_draw(const at::Generator& given) {
  at::Generator generator = given.defined() ? given : at::detail::getDefaultCPUGenerator();
  const std::scoped_lock lock(generator.mutex());
  return {generator.current_seed(), generator.device().is_cpu()
                                        ? generator.get<at::CPUGeneratorImpl>()->random64()
                                        : next_number_of_offset(generator)};
}

}  // namespace samebits::binding
