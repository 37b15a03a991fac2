#include "diff/generator_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace samebits::diff {
namespace {

struct Spelling {
  std::string_view name;
  std::string_view owner;
  std::string_view seed;
  std::string_view save;
  std::string_view restore;
};

constexpr std::array kSpellings{
    Spelling{"torch", "PyTorch's", "torch.manual_seed", "torch.get_rng_state",
             "torch.set_rng_state"},
    Spelling{"numpy", "NumPy's", "numpy.random.seed", "numpy.random.get_state",
             "numpy.random.set_state"},
    Spelling{"python", "Python's", "random.seed", "random.getstate", "random.setstate"},
};
constexpr Spelling kCudaSpelling{"torch cuda", "PyTorch's CUDA", "torch.manual_seed",
                                 "torch.cuda.get_rng_state_all", "torch.cuda.set_rng_state_all"};

const Spelling* spelling_of(std::string_view name) {
  if (name.starts_with(kCudaSpelling.name)) return &kCudaSpelling;
  const auto* found = std::ranges::find(kSpellings, name, &Spelling::name);
  return found == kSpellings.end() ? nullptr : found;
}

}  // namespace

std::string generator_text(std::string_view name) {
  if (name.empty()) return "a generator that a library made";
  const Spelling* spelling = spelling_of(name);
  return spelling == nullptr ? fmt::format("the generator `{}`", name)
                             : fmt::format("{} generator", spelling->owner);
}

std::string seeding_remedy(std::string_view name) {
  if (name == "tf.random" || name == "keras.random" || name.ends_with("/seed")) {
    return "Call keras.utils.set_random_seed(N) with one N in both runs, before anything is built.";
  }
  const Spelling* spelling = spelling_of(name);
  return spelling == nullptr
             ? "Give it the same seed in both runs."
             : fmt::format("Call {}(N) with one N in both runs, before anything draws.",
                           spelling->seed);
}

std::string restoring_remedy(std::string_view name) {
  if (name == "tf.random") {
    return "TensorFlow cannot save how far its global seed has got. Draw from a "
           "tf.random.Generator that is in the checkpoint, or seed each epoch by its number.";
  }
  if (name.ends_with("/seed")) {
    return "Keras's checkpoints leave out the layers' seed states. Save every one of "
           "model.variables, which has them, and assign them on resuming.";
  }
  const Spelling* spelling = spelling_of(name);
  return spelling == nullptr
             ? "Save its state in the checkpoint, and restore it once the model is built."
             : fmt::format(
                   "Save {}() in the checkpoint, and pass it to {} once the model is built.",
                   spelling->save, spelling->restore);
}

bool is_host_generator(std::string_view name) {
  return name.starts_with("python") || name.starts_with("numpy");
}

}  // namespace samebits::diff
