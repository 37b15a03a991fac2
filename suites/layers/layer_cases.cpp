#include "suites/layers/layers.h"

namespace samebits {
namespace {

struct LayerForm {
  const char* operation;
  Shape shape;
  Attributes options;
};

// Small, and off every vector width. The first form of each layer is in the quick run.
std::vector<LayerForm> layer_forms() {
  const Shape images{2, 6, 9, 11};
  const Shape heads{2, 3, 19, 24};
  const Shape rows{13, 67};
  std::vector<LayerForm> forms{{"conv", images},
                               {"conv", images, {{"stride", 2.0}, {"groups", 2.0}}},
                               {"conv", images, {{"dilation", 2.0}, {"groups", 6.0}}},
                               {"conv", images, {{"stride", 2.0}, {"transposed", 1.0}}},
                               {"conv", {2, 6, 37}},
                               {"batch_norm", images},
                               {"batch_norm", images, {{"training", 0.0}}},
                               {"attention", heads, {{"mask", "causal"}}},
                               {"attention", heads, {{"mask", "padding"}}},
                               {"attention", heads, {{"scale", 0.5}}},
                               {"embedding", rows, {{"tokens", 31.0}}}};
  for (const char* operation :
       {"group_norm", "instance_norm", "max_pool", "avg_pool", "adaptive_avg_pool"}) {
    forms.push_back({operation, images});
  }
  for (const char* operation :
       {"linear", "layer_norm", "rms_norm", "log_softmax", "cross_entropy", "mse_loss", "gather",
        "gelu", "silu", "relu", "sigmoid", "arithmetic", "cast", "clip_grad_norm", "sgd"}) {
    forms.push_back({operation, rows});
  }
  return forms;
}

// Each is of a kind that some release of PyTorch has got wrong.
std::vector<Case> hard_cases() {
  constexpr Layout kPlain = Layout::contiguous;
  std::vector<Case> cases{
      {"group_norm", Format::float32, Data::offset, {1, 4, 16, 16}, Layout::channels_last},
      {"group_norm", Format::float32, Data::offset, {1, 4, 16, 16}, kPlain},
      {"attention", Format::float32, Data::ordinary, {1, 2, 9, 8}, kPlain, {{"mask", "lowest"}}},
      {"flash_attention", Format::float32, Data::ordinary, {1, 2, 5, 8}, Layout::sliced},
      {"gelu", Format::float32, Data::huge, {67}, kPlain},
      {"silu", Format::float32, Data::huge, {67}, kPlain}};
  for (const Format format : {Format::float32, Format::bfloat16, Format::float16}) {
    cases.push_back(
        {"embedding", format, Data::ordinary, {2, 5}, kPlain, {{"tokens", 9001.0}, {"pull", 1.0}}});
  }
  cases.push_back({"batch_norm",
                   Format::float16,
                   Data::ordinary,
                   {2, 2, 190, 190},
                   Layout::channels_last,
                   {{"mixed", 1.0}, {"pull", 1.0}}});
  for (Case& c : cases) c.tier = Tier::standard;
  return cases;
}

}  // namespace

// The default run takes each form once in each format, while the layouts take turns.
std::vector<Case> layer_cases() {
  std::vector<Case> cases = hard_cases();
  std::string_view previous;
  for (const auto& [operation, shape, options] : layer_forms()) {
    const bool is_image = shape.size() == 4 && operation != std::string_view("attention");
    const std::array layouts{Layout::contiguous,
                             is_image ? Layout::channels_last : Layout::transposed, Layout::sliced,
                             Layout::misaligned};
    for (std::size_t turn = 0; turn < kFloatFormats.size(); ++turn) {
      for (std::size_t i = 0; i < layouts.size(); ++i) {
        // float32 is what most programs use, so it comes in the two commonest layouts.
        const Format format = kFloatFormats.at(turn);
        const bool is_float32 = format == Format::float32;
        const bool in_turn = is_float32 ? i < 2 : i == (turn + 2) % layouts.size();
        const bool quick = is_float32 && i == 0 && operation != previous;
        const Tier tier = in_turn ? Tier::standard : Tier::full;
        cases.push_back({operation, format, Data::ordinary, shape, layouts.at(i), options,
                         quick ? Tier::quick : tier});
      }
    }
    previous = operation;
  }
  return cases;
}

}  // namespace samebits
