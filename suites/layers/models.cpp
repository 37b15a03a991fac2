#include "suites/layers/models.h"

#include "suites/digits.h"

namespace samebits {
namespace {

constexpr std::int64_t kSide = 8;
constexpr std::int64_t kHeads = 2;
constexpr std::int64_t kOne = 1;

class Network : public Program {
 public:
  Network(std::int64_t batch, std::int64_t width, Tensors& weights, Random& random)
      : batch_(batch), width_(width), weights_(weights), random_(random) {}

  // Convolution, batch norm, ReLU and max pooling; convolution, group norm, SiLU and a mean.
  Value cnn(const Value& images) {
    Value x = convolved("first", run("reshape", {images, integers({batch_, 1, kSide, kSide})}), 1);
    x = run("batch_norm", {x, weight("batch.gain", {width_}, 1), weight("batch.shift", {width_}),
                           Value(), Value(), true, 0.1, 1e-5, true});
    x = convolved("second", run("max_pool2d", {run("relu", {x}), integers({2, 2})}), width_);
    x = run("group_norm",
            {x, kHeads, weight("group.gain", {width_}, 1), weight("group.shift", {width_})});
    x = run("adaptive_avg_pool2d", {run("silu", {x}), integers({1, 1})});
    return dense("head", run("flatten.using_ints", {x, kOne}), width_, kClasses);
  }

  // One pre-norm block with causal attention, whose tokens are the rows of the image.
  Value transformer(const Value& images) {
    const Value places = run("embedding", {weight("places", {kSide, width_}), positions()});
    Value x =
        dense("rows", run("reshape", {images, integers({batch_, kSide, kSide})}), kSide, width_);
    x = run("add.Tensor", {x, places});
    x = run("add.Tensor", {x, attended(normed("before", x))});
    const Value wide = run("gelu", {dense("up", normed("after", x), width_, 2 * width_)});
    x = run("add.Tensor", {x, dense("down", wide, 2 * width_, width_)});
    return dense("head", run("mean.dim", {x, integers({1})}), width_, kClasses);
  }

 private:
  Value run(const std::string& op, const List& arguments) { return (*this)(op, arguments); }

  Value weight(const std::string& name, const Shape& shape, double centre = 0) {
    if (!weights_.contains(name)) {
      std::vector<double> values(element_count(shape));
      for (double& value : values) value = centre + (random_.bell() / 4);
      weights_[name] = Tensor::of(Format::float32, shape, values);
    }
    return parameter(name, weights_[name]);
  }

  Value positions() {
    constexpr std::array<double, kSide> kRows{0, 1, 2, 3, 4, 5, 6, 7};
    return constant("positions", Tensor::of(Format::int64, {kSide}, kRows));
  }

  Value dense(const std::string& name, const Value& x, std::int64_t from, std::int64_t to) {
    return run("linear", {x, weight(name + ".w", {to, from}), weight(name + ".b", {to})});
  }

  Value convolved(const std::string& name, const Value& x, std::int64_t channels) {
    return run("conv2d", {x, weight(name + ".w", {width_, channels, 3, 3}), Value(),
                          integers({1, 1}), integers({1, 1})});
  }

  Value normed(const std::string& name, const Value& x) {
    return run("layer_norm", {x, integers({width_}), weight(name + ".gain", {width_}, 1),
                              weight(name + ".shift", {width_})});
  }

  Value attended(const Value& x) {
    const auto swapped = [&](const Value& y) {
      return run("permute", {y, integers({0, 2, 1, 3})});
    };
    const auto heads = [&](const char* name) {
      return swapped(run("reshape", {dense(name, x, width_, width_),
                                     integers({batch_, kSide, kHeads, width_ / kHeads})}));
    };
    const Value mixed = run("scaled_dot_product_attention",
                            {heads("query"), heads("key"), heads("value"), Value(), 0.0, true});
    return dense("mix", run("reshape", {swapped(mixed), integers({batch_, kSide, width_})}), width_,
                 width_);
  }

  std::int64_t batch_;
  std::int64_t width_;
  Tensors& weights_;
  Random& random_;
};

}  // namespace

Program model_step(std::string_view model, std::int64_t width, const Tensor& images,
                   const Tensor& labels, Tensors& weights, Random& random) {
  Network network(images.shape().at(0), width, weights, random);
  const Value pixels = network.constant("images", images);
  const Value logits = model == "train_cnn" ? network.cnn(pixels) : network.transformer(pixels);
  network("cross_entropy_loss", {logits, network.constant("labels", labels)});
  network.backward(Tensor::of(Format::float32, {1}, std::array{1.0}));
  return static_cast<const Program&>(network);
}

}  // namespace samebits
