#include "suites/layers/layers.h"

#include <map>

namespace samebits {
namespace {

constexpr std::int64_t kGradientPeriod = 4099;
constexpr double kNormEps = 1e-5;

// A case's program, while it is being written.
class Stage : public Program {
 public:
  explicit Stage(const Case& c) : c(c), random_(c.random()) {}

  [[nodiscard]] std::int64_t extent(std::size_t dim) const { return c.shape.at(dim); }
  [[nodiscard]] std::int64_t option(const char* name, double fallback = 0) const {
    return static_cast<std::int64_t>(c.bare_call().number(name, fallback));
  }

  // In the case's shape, data and layout.
  Tensor data() { return c.draw(c.data, c.shape, random_); }
  Value x() { return parameter("x", data()); }

  // Ordinary and contiguous. Under the option `mixed` it is float32, as autocast leaves it.
  Tensor ordinary(const Shape& shape, double centre = 0) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = centre + (random_.bell() / 4);
    return Tensor::of(option("mixed") != 0 ? Format::float32 : c.format, shape, values);
  }
  Value weight(const char* name, const Shape& shape, double centre = 0) {
    return parameter(name, ordinary(shape, centre));
  }

  Value indices(const Shape& shape, std::int64_t choices) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) {
      value = static_cast<double>(random_.below(static_cast<std::size_t>(choices)));
    }
    return constant("indices", Tensor::of(Format::int64, shape, values));
  }

  // Under the option `pull` the gradients share a sign, so that their sums grow with the count.
  void finish() { backward(ordinary({kGradientPeriod}, static_cast<double>(option("pull")))); }

  const Case& c;

 private:
  Random random_;
};

Value integer(std::int64_t number) { return number; }

void linear(Stage& s) {
  s("linear", {s.x(), s.weight("w", {19, s.c.shape.back()}), s.weight("b", {19})});
}

void convolution(Stage& s) {
  const std::int64_t groups = s.option("groups", 1);
  const bool transposed = s.option("transposed") != 0;
  const std::size_t sides = s.c.shape.size() - 2;
  const auto each = [&](std::int64_t number) { return integers(Shape(sides, number)); };
  Shape filters{2 * s.extent(1), s.extent(1) / groups};
  if (transposed) filters = {s.extent(1), 2 * s.extent(1) / groups};
  filters.resize(2 + sides, 3);
  s("convolution",
    {s.x(), s.weight("w", filters), s.weight("b", {2 * s.extent(1)}), each(s.option("stride", 1)),
     each(1), each(s.option("dilation", 1)), transposed, each(0), groups});
}

void layer_norm(Stage& s) {
  const Shape row{s.c.shape.back()};
  s("layer_norm",
    {s.x(), integers(row), s.weight("gain", row, 1), s.weight("shift", row), kNormEps});
}

void rms_norm(Stage& s) {
  const Shape row{s.c.shape.back()};
  s("rms_norm", {s.x(), integers(row), s.weight("gain", row, 1), kNormEps});
}

// instance_norm takes the same arguments.
void batch_norm(Stage& s) {
  const Shape channels{s.extent(1)};
  s(s.c.operation,
    {s.x(), s.weight("gain", channels, 1), s.weight("shift", channels),
     s.constant("mean", s.ordinary(channels)), s.constant("variance", s.ordinary(channels, 1)),
     s.option("training", 1) != 0, 0.1, kNormEps, true});
}

void group_norm(Stage& s) {
  const Shape channels{s.extent(1)};
  s("group_norm",
    {s.x(), integer(2), s.weight("gain", channels, 1), s.weight("shift", channels), kNormEps});
}

// The last keys are padding. With `lowest`, so is the last query, as many models write it: its
// whole row holds the lowest finite value.
Tensor attention_mask(const Case& c, bool lowest) {
  const auto length = static_cast<std::size_t>(c.shape[2]);
  const double masked = lowest ? -grid_of(c.format).largest() : -HUGE_VAL;
  std::vector<double> values(length * length);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i % length >= length - 3 || (lowest && i / length == length - 1)) values[i] = masked;
  }
  return Tensor::of(c.format, {c.shape[2], c.shape[2]}, values);
}

void attention(Stage& s) {
  const Call options = s.c.bare_call();
  const std::string mask = options.has("mask") ? options.text("mask") : "";
  List arguments{s.x(),
                 s.parameter("k", s.data()),
                 s.parameter("v", s.data()),
                 Value(),
                 0.0,
                 mask == "causal",
                 options.has("scale") ? Value(options.number("scale")) : Value()};
  if (mask == "padding" || mask == "lowest") {
    arguments[3] = s.constant("mask", attention_mask(s.c, mask == "lowest"));
  }
  s("scaled_dot_product_attention", arguments);
}

// The kernel itself, which the public function keeps strided inputs from.
void flash_attention(Stage& s) {
  s("_scaled_dot_product_flash_attention_for_cpu",
    {s.constant("q", s.data()), s.constant("k", s.ordinary(s.c.shape)),
     s.constant("v", s.ordinary(s.c.shape))});
}

void log_softmax(Stage& s) {
  s("log_softmax.int", {s("softmax.int", {s.x(), integer(0)}), integer(1)});
}

void cross_entropy(Stage& s) {
  s("cross_entropy_loss", {s.x(), s.indices({s.extent(0)}, s.extent(1))});
}

void mse_loss(Stage& s) { s("mse_loss", {s.x(), s.constant("target", s.ordinary(s.c.shape))}); }

void embedding(Stage& s) { s("embedding", {s.x(), s.indices({s.option("tokens")}, s.extent(0))}); }

void gather(Stage& s) { s("gather", {s.x(), integer(1), s.indices(s.c.shape, s.extent(1))}); }

// avg_pool2d takes the same arguments.
void pooling(Stage& s) {
  s(s.c.operation + "2d", {s.x(), integers({3, 3}), integers({2, 2}), integers({1, 1})});
}

void adaptive_pooling(Stage& s) { s("adaptive_avg_pool2d", {s.x(), integers({3, 2})}); }

// Huge values overflow in any derivative's squares, so they only go forward.
void activation(Stage& s) {
  s(s.c.operation, {s.c.data == Data::huge ? s.constant("x", s.data()) : s.x()});
}

// (x * row + x / 3 - row)^2, which broadcasts
void arithmetic(Stage& s) {
  const Value x = s.x();
  const Value row = s.weight("row", {s.c.shape.back()}, 1);
  const Value sum = s("add.Tensor", {s("mul.Tensor", {x, row}), s("div.Scalar", {x, 3.0})});
  s("pow.Tensor_Scalar", {s("sub.Tensor", {sum, row}), 2.0});
}

void cast(Stage& s) {
  Value x = s.x();
  for (const char* format : {"float32", "float16", "bfloat16"}) {
    x = s("to.dtype", {x, Symbol{format}});
  }
}

// As torch.nn.utils.clip_grad_norm_ does it.
void clipping(Stage& s) {
  const Value x = s.constant("x", s.data());
  const Value norm = s("add.Scalar", {s("linalg_vector_norm", {x}), 1e-6});
  s("mul_.Tensor", {x, s("clamp", {s("reciprocal", {norm}), Value(), 1.0})});
}

// The second step with momentum and weight decay, on the fused path. The gradient is contiguous.
void sgd(Stage& s) {
  const Value p = s.constant("p", s.data());
  s("_fused_sgd_",
    {List{p}, List{s.constant("g", s.ordinary(s.c.shape))}, List{s.constant("momentum", s.data())},
     0.01, 0.9, 0.1, 0.0, false, false, false});
  s("alias", {p});
}

const std::map<std::string_view, void (*)(Stage&)>& layers() {
  static const std::map<std::string_view, void (*)(Stage&)> all{
      {"adaptive_avg_pool", adaptive_pooling},
      {"arithmetic", arithmetic},
      {"attention", attention},
      {"avg_pool", pooling},
      {"batch_norm", batch_norm},
      {"cast", cast},
      {"clip_grad_norm", clipping},
      {"conv", convolution},
      {"cross_entropy", cross_entropy},
      {"embedding", embedding},
      {"flash_attention", flash_attention},
      {"gather", gather},
      {"gelu", activation},
      {"group_norm", group_norm},
      {"instance_norm", batch_norm},
      {"layer_norm", layer_norm},
      {"linear", linear},
      {"log_softmax", log_softmax},
      {"max_pool", pooling},
      {"mse_loss", mse_loss},
      {"relu", activation},
      {"rms_norm", rms_norm},
      {"sgd", sgd},
      {"sigmoid", activation},
      {"silu", activation},
  };
  return all;
}

}  // namespace

bool is_layer(std::string_view operation) { return layers().contains(operation); }

Program layer_program(const Case& c) {
  Stage stage(c);
  layers().at(c.operation)(stage);
  stage.finish();
  return static_cast<const Program&>(stage);
}

}  // namespace samebits
