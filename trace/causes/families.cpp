#include "trace/causes/families.h"

#include <algorithm>
#include <cmath>

#include "trace/causes/keys.h"
#include "trace/estimate/nature.h"

namespace samebits::causes {
namespace {

using estimation::argument_as;

// Its exp is zero in every format, and float16 holds it.
constexpr double kShut = -1024;

void fill_with_bits(const Blank& blank, int bits) {
  const Grid grid{bits, kFloat16.min_exponent, kFloat16.max_exponent};
  for (double& value : blank.values) {
    const std::uint64_t drawn = blank.random.bits();
    const double significand = 1 + (static_cast<double>(drawn >> 12) * 0x1p-52);
    const double size = binary64::power_of_two(-1 - static_cast<int>(drawn & 7));
    value = grid.round(significand * ((drawn & 8) != 0 ? size : -size));
  }
}

// Their products are exact, and the sums of those are not. They have half of the accumulator's
// bits, and no more than TF32 keeps.
void fill_short(const Blank& blank) {
  const Format format = blank.tensor.format();
  fill_with_bits(blank, format == Format::float64
                            ? kFloat64.precision / 2
                            : std::min(grid_of(format).precision, kTf32.precision));
}

// Direct sums of these are exact. Winograd's and Fourier's transforms round them.
void fill_signs(const Blank& blank) {
  for (double& value : blank.values) value = static_cast<double>(blank.random.below(3)) - 1;
}

// The places of a tensor's lanes along the call's `dim`.
struct DimLanes {
  explicit DimLanes(const Blank& blank) {
    const auto rank = std::ssize(blank.tensor.shape());
    const auto* given = argument_as<std::int64_t>(blank.call, "dim");
    if (given != nullptr && rank > 0) {
      const auto dim = static_cast<std::size_t>((*given + rank) % rank);
      length = blank.tensor.extent(dim);
      for (std::size_t d = dim + 1; d < blank.tensor.rank(); ++d) inner *= blank.tensor.extent(d);
    }
    count = blank.values.size() / length;
  }
  [[nodiscard]] std::size_t at(std::size_t lane, std::size_t k) const {
    return ((((lane / inner) * length) + k) * inner) + (lane % inner);
  }

  std::size_t length = 1;
  std::size_t inner = 1;
  std::size_t count = 0;
};

// A sum of two terms has no order, so only exp and log are left.
void fill_two_logits(const Blank& blank) {
  const DimLanes lanes(blank);
  std::ranges::fill(blank.values, kShut);
  for (std::size_t lane = 0; lane < lanes.count; ++lane) {
    blank.values[lanes.at(lane, blank.random.below(lanes.length))] = -3 * blank.random.unit();
    blank.values[lanes.at(lane, blank.random.below(lanes.length))] = 0;
  }
}

// Of g - exp(y) sum(g): with one g of 1 in each lane, exp alone rounds.
void fill_lone_gradient(const Blank& blank) {
  if (blank.name != "grad_output") {
    for (double& value : blank.values) value = -8 * blank.random.unit();
    return;
  }
  const DimLanes lanes(blank);
  for (std::size_t lane = 0; lane < lanes.count; ++lane) blank.values[lanes.at(lane, 0)] = 1;
}

// And where y is 0, the sum alone does.
void fill_gradients(const Blank& blank) {
  if (blank.name == "grad_output") fill_whole(blank);
}

// The first key takes all of the sum, and each value picks another key, whose exp is the result.
void fill_faint_keys(const Blank& blank) {
  const std::size_t rank = blank.tensor.rank();
  if (rank < 2) return;
  const std::size_t width = blank.tensor.extent(rank - 1);
  const std::size_t length = blank.tensor.extent(rank - 2);
  const auto* given = argument_as<double>(blank.call, "scale");
  const double scale = given != nullptr ? *given : 1 / std::sqrt(static_cast<double>(width));
  for (std::size_t row = 0; row * width < blank.values.size(); ++row) {
    const std::size_t place = row % length;
    double& first = blank.values[row * width];
    if (blank.name == "query") first = 1 + (blank.random.unit() / 4);
    if (blank.name == "key" && place > 0) first = -(48 + (16 * blank.random.unit())) / scale;
    if (blank.name == "value" && place > 0 && place <= width)
      blank.values[(row * width) + place - 1] = 1;
  }
}

// With queries of zero, the result is the mean of the values.
void fill_values(const Blank& blank) {
  if (blank.name == "value") fill_whole(blank);
}

// oneDNN's LSTM. Its first bias holds the input, forget, cell and output gates in turn. With the
// forget gate shut and no weights, each result is made by sigmoid and tanh alone.
void fill_gates(const Blank& blank) {
  if (blank.name != "weight2" || blank.tensor.rank() != 1) return;
  for (double& value : blank.values) value = blank.random.bell();
  const std::size_t gate = blank.values.size() / 4;
  std::ranges::fill(blank.values.subspan(gate, gate), kShut);
}

void fill_gate_sums(const Blank& blank) {
  if (blank.name == "input" || blank.name == "weight0") fill_short(blank);
  fill_gates(blank);
}

constexpr std::string_view kFunctions =
    "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh "
    "acosh atanh sqrt rsqrt pow hypot erf erfc erfinv lgamma digamma sigmoid logit gelu silu mish "
    "elu celu softplus glu log_sigmoid_forward xlogy logaddexp special_* gelu_backward "
    "silu_backward mish_backward elu_backward softplus_backward glu_backward log_sigmoid_backward "
    "exponential log_normal";
// Box and Muller's transform. A mean is added to a product, which may be fused too.
constexpr std::string_view kNormalDraws = "normal normal_functional randn randn_like";
constexpr std::string_view kPlainSums =
    "sum nansum mean cumsum trace mse_loss nll_loss*_forward *avg_pool* max_pool*_backward "
    "embedding_dense_backward _embedding_bag* index_add index_put _index_put_impl scatter_add "
    "unfold_backward col2im *_pad*d_backward upsample_nearest*_backward";
constexpr std::string_view kSumsOfProducts =
    "mm bmm addmm baddbmm addbmm mv addmv dot vdot _softmax_backward_data";
constexpr std::string_view kFormulas =
    "add sub rsub addcmul addcdiv lerp div linspace arange var std var_mean std_mean norm "
    "linalg_vector_norm native_*_norm* _native_batch_norm* *batch_norm_backward cudnn_batch_norm "
    "_batch_norm_* _fused_rms_norm* tanh_backward sigmoid_backward hardswish* hardsigmoid* "
    "smooth_l1_loss* huber_loss* mse_loss_backward upsample_*linear* upsample_bicubic* "
    "_weight_norm_interface*";

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      {kFunctions, makeup::kFunction, {}},
      {kPlainSums, makeup::kSums, {}},
      {"_softmax _log_softmax _safe_softmax", makeup::kSums, {{kFunctionPrint, fill_two_logits}}},
      {kSumsOfProducts, makeup::kProducts, {{kSumsPrint, fill_short}, {kWholePrint, fill_whole}}},
      {"convolution convolution_backward _convolution",
       makeup::kProducts,
       {{kTilesPrint, fill_signs}, {kSumsPrint, fill_short}, {kWholePrint, fill_whole}}},
      {"_log_softmax_backward_data",
       makeup::kFormula,
       {{kFunctionPrint, fill_lone_gradient}, {kSumsPrint, fill_gradients}}},
      {kFormulas, makeup::kFormula, {}},
      {"_scaled_dot_product_*_attention _scaled_dot_product_*_attention_for_cpu",
       makeup::kMixed,
       {{kFunctionPrint, fill_faint_keys}, {kSumsPrint, fill_values}}},
      {"mkldnn_rnn_layer",
       makeup::kMixed,
       {{kFunctionPrint, fill_gates}, {kSumsPrint, fill_gate_sums}}}};
  return all;
}

}  // namespace

void fill_whole(const Blank& blank) {
  fill_with_bits(blank, grid_of(blank.tensor.format()).precision);
}

const Family* family_of(const OperatorCall& call) {
  if (estimation::is_among(call.op, kNormalDraws)) {
    const auto* mean = argument_as<double>(call, "mean");
    const bool centred =
        mean != nullptr ? *mean == 0 : find_value(call.arguments, "mean") == nullptr;
    return centred ? &families().front() : nullptr;
  }
  const auto found = std::ranges::find_if(families(), [&](const Family& family) {
    return estimation::is_among(call.op, family.patterns);
  });
  return found == families().end() ? nullptr : &*found;
}

}  // namespace samebits::causes
