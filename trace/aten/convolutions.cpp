// Convolutions. The gradients of the input and of the weight are convolutions too.
#include <fmt/format.h>

#include <numeric>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/bindings.h"

namespace samebits::aten {
namespace {

// Splits the groups off dimension `dim`, then puts the first three dimensions in this order.
Route grouped(const Binder& binder, Ref ref, std::size_t dim,
              const std::vector<std::size_t>& order = {0, 1, 2}) {
  const auto groups = static_cast<std::int64_t>(binder.number("groups", 1));
  return {.ref = std::move(ref), .view = [=](const Tensor& tensor) {
            Shape shape = tensor.shape();
            shape.at(dim) /= groups;
            shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(dim), groups);
            std::vector<std::size_t> all = order;
            while (all.size() < shape.size()) all.push_back(all.size());
            return permuted(reshaped(tensor, shape), all);
          }};
}

Route images(const Binder& binder, Ref ref) { return grouped(binder, std::move(ref), 1); }
Route by_channel(const Binder& binder, Ref ref) {
  return grouped(binder, std::move(ref), 1, {1, 2, 0});
}

// A transposed convolution reads a weight's first dimension as its channels.
Route filters(const Binder& binder, bool transposed) {
  return transposed ? grouped(binder, "weight", 0, {0, 2, 1}) : grouped(binder, "weight", 0);
}

const char* input_name(const Binder& binder) { return binder.has("input") ? "input" : "self"; }

// The rule's stride and dilation are the arguments of these names.
Check& check_convolution(Binder& binder, const Route& x, const Route& w, const Route& out,
                         const char* stride = "stride", const char* dilation = "dilation") {
  const std::size_t rank = binder.tensor("weight").rank();
  if (binder.tensor(x.ref).rank() != rank) throw Unsupported("the input has no batch");
  if (!is_float(binder.tensor(x.ref).format())) throw Unsupported("the operands are integers");
  if (binder.tensor(x.ref).size() == 0 || binder.tensor(w.ref).size() == 0) {
    throw Unsupported("an operand is empty");
  }
  Check& check = binder.check("conv").input("x", x).input("w", w).output("out", out);
  // On the CPU, ATen's Winograd and FFT kernels (NNPACK, and Arm's depthwise 3x3) are all for the
  // forward pass in float32.
  const bool on_cpu = find_value(binder.call().arguments, "weight")->as<Operand>()->device == "cpu";
  const bool direct =
      on_cpu && (binder.has("grad_output") || check.call.input("x").format() != Format::float32);
  check.attribute("split_groups", 1.0).attribute("direct", direct ? 1.0 : 0.0);
  for (std::size_t dim = 0; dim + 2 < rank; ++dim) {
    for (const auto& [setting, argument] :
         {std::pair{"stride", stride}, {"padding", "padding"}, {"dilation", dilation}}) {
      const Shape given = binder.integers(argument);
      if (given.empty()) continue;
      check.attribute(fmt::format("{}{}", setting, dim),
                      static_cast<double>(given.at(given.size() == 1 ? 0 : dim)));
    }
    std::vector<double> positions(check.outputs.at("out").extent(dim + 3));
    std::iota(positions.begin(), positions.end(), 0.0);
    check.call.inputs[fmt::format("positions{}", dim)] =
        Tensor::of(Format::int64, {std::ssize(positions)}, positions);
  }
  return check;
}

void check_forward(Binder& binder, bool transposed) {
  Check& check =
      check_convolution(binder, images(binder, input_name(binder)), filters(binder, transposed),
                        by_channel(binder, binder.result()));
  const Shape& w = check.call.input("w").shape();
  check.optional_input("bias", {"bias", Shape{w[0], w[1]}});
  check.attribute("transposed", transposed ? 1.0 : 0.0);
}

// The batch takes the channels' place as what is summed over, and one of the two image tensors
// becomes the filters. Its positions are then the taps, so stride and dilation trade places.
void check_weight_gradient(Binder& binder, const Ref& result, bool transposed) {
  const char* wide = transposed ? "grad_output" : input_name(binder);
  const char* narrow = transposed ? input_name(binder) : "grad_output";
  check_convolution(binder, grouped(binder, wide, 1, {2, 1, 0}), by_channel(binder, narrow),
                    grouped(binder, result, 0), "dilation", "stride");
}

void check_bias_gradient(Binder& binder, const Ref& result) {
  const Tensor& grad = binder.tensor("grad_output");
  if (grad.size() == 0) throw Unsupported("an operand is empty");
  const std::int64_t channels = grad.shape().at(1);
  const Shape lanes{channels, static_cast<std::int64_t>(grad.size()) / channels};
  binder.check("sum")
      .input("x", {"grad_output", lanes, [](const Tensor& x) { return x.transposed(); }})
      .output("out", {result})
      .attribute("dim", 1.0);
}

void bind_convolution_backward(Binder& binder) {
  const bool transposed = binder.flag("transposed");
  // Some back ends return a gradient that was not asked for, and leave it unwritten.
  const auto wanted = [&](std::size_t n) {
    return binder.has_result(binder.result(n)) &&
           (!binder.has("output_mask") || binder.flag({"output_mask", n}));
  };
  if (wanted(0)) {
    check_convolution(binder, images(binder, "grad_output"), filters(binder, !transposed),
                      by_channel(binder, binder.result(0)))
        .attribute("transposed", transposed ? 0.0 : 1.0);
  }
  if (wanted(1)) check_weight_gradient(binder, binder.result(1), transposed);
  if (wanted(2)) check_bias_gradient(binder, binder.result(2));
}

}  // namespace

void add_convolution_bindings(Bindings& bindings) {
  for (const char* name : {"aten::convolution", "aten::_convolution", "aten::mkldnn_convolution",
                           "aten::cudnn_convolution", "aten::_nnpack_spatial_convolution",
                           "aten::_slow_conv2d_forward", "aten::slow_conv3d_forward",
                           "aten::slow_conv_dilated2d", "aten::slow_conv_dilated3d"}) {
    bindings[name] = [](Binder& binder) { check_forward(binder, binder.flag("transposed")); };
  }
  for (const char* name : {"aten::slow_conv_transpose2d", "aten::slow_conv_transpose3d",
                           "aten::cudnn_convolution_transpose"}) {
    bindings[name] = [](Binder& binder) { check_forward(binder, true); };
  }
  bindings["aten::convolution_backward"] = bindings["aten::_slow_conv2d_backward"] =
      bind_convolution_backward;
}

}  // namespace samebits::aten
