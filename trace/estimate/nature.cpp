#include "trace/estimate/nature.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/glob.h"

namespace samebits::estimation {
namespace {

constexpr std::string_view kMoving =
    "cat stack _stack _chunk_cat flip roll rot90 repeat repeat_interleave tril triu diag_embed "
    "block_diag constant_pad_nd *_pad1d *_pad2d *_pad3d im2col pixel_*shuffle *channel_shuffle "
    "clone index _unsafe_index index_select take gather embedding masked_select masked_fill "
    "index_fill *_scatter narrow_copy where fill zero eye complex";
constexpr std::string_view kSelecting =
    "sort topk kthvalue median nanmedian mode cummax cummin max min";
constexpr std::string_view kComparing =
    "amax amin aminmax argmax argmin maximum minimum fmax fmin clamp clamp_min clamp_max relu eq "
    "ne lt le gt ge equal isin isinf isnan isneginf isposinf logical_* all any nonzero* "
    "count_nonzero unique* _unique* searchsorted bucketize heaviside nan_to_num neg sign signbit "
    "copysign floor ceil trunc frac fmod remainder";
constexpr std::string_view kPlacing =
    "index_put _index_put_impl _unsafe_index_put put scatter index_copy max_unpool*";
constexpr std::string_view kRelative =
    "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh "
    "acosh atanh sqrt rsqrt reciprocal pow hypot erfc abs mul div ldexp i0 special_i0e special_i1* "
    "special_erfcx special_*modified_bessel_*";
constexpr std::string_view kRelativeInModulus = "mul div reciprocal abs sqrt rsqrt exp";
constexpr std::string_view kResampling = "*upsample_* *grid_sampler*";
constexpr std::string_view kDistances = "_euclidean_dist _cdist_forward";
// Transforms, factorisations, what may use a fast convolution, and sequences that cross zero.
constexpr std::string_view kNormwise =
    "*fft* *linalg_* *cholesky* triangular_solve geqrf ormqr *conv* *attention* _transformer_* "
    "mkldnn_rnn_layer* linspace arange range *_window affine_grid_generator";
constexpr std::string_view kComponentwiseLinalg = "linalg_vector_norm linalg_cross linalg__powsum";

// Roles by position. Later results have the last one.
struct Roles {
  std::string_view patterns;
  std::array<Role, 3> roles;
};

constexpr std::array<Roles, 7> kRoles{{
    {"_linalg_svd", {Role::free, Role::unique, Role::free}},
    {"_linalg_eigh linalg_lstsq", {Role::unique, Role::free, Role::free}},
    {"*linalg_eig *linalg_eigvals", {Role::free, Role::free, Role::free}},
    {"_linalg_slogdet", {Role::unique, Role::unique, Role::scratch}},
    {"_linalg_det _linalg_solve_ex _ctc_loss _embedding_bag* log_sigmoid_forward "
     "native_batch_norm _native_batch_norm_legit* _batch_norm_*_update _scaled_dot_product_*_cpu",
     {Role::unique, Role::scratch, Role::scratch}},
    {"*max_pool2d *max_pool3d *max_pool*_with_indices", {Role::unique, Role::free, Role::free}},
    {kSelecting, {Role::unique, Role::position, Role::scratch}},
}};

struct Obstacle {
  std::string_view patterns;
  std::string_view reason;
};

constexpr std::array<Obstacle, 3> kObstacles{{
    {"as_strided* _reshape_alias_copy view_copy nextafter hash_tensor _philox_*",
     "its result depends on how its operands are stored"},
    {"*mkldnn* *cudnn* *miopen* *fbgemm* _nnpack* _triton* _cslt* *sparse* *nested* *jagged* "
     "quantize* dequantize *_int4pack* *_int8pack* _dyn_quant* _mixed_dtypes_linear _scaled_mm* "
     "*_grouped_mm* _*_attention_forward* _*_attention_backward",
     "it belongs to a library or a storage format that has no float64"},
    {"from_file _test_* _foobar", "it is not a function of its arguments"},
}};

bool is_set(const OperatorCall& call, const Ref& flag) {
  const auto* value = argument_as<bool>(call, flag);
  return value != nullptr && *value;
}

bool has_complex_operand(const OperatorCall& call) {
  bool found = false;
  for_each_operand(call.arguments,
                   [&](const Ref&, const Operand& operand) { found = found || operand.complex; });
  return found;
}

// True also where it is hard to tell: for a negative index, or several index tensors of which none
// keeps the places apart by itself.
bool may_repeat_a_place(const OperatorCall& call) {
  std::size_t count = 0;
  std::size_t distinct = 0;
  for_each_operand(call.arguments, [&](const Ref& ref, const Operand& operand) {
    if (!ref.name.starts_with("ind")) return;
    ++count;
    std::vector<double> places = operand.tensor.values();
    std::ranges::sort(places);
    const bool is_mask = size_of(operand.tensor.format()) == 1;
    const bool apart = std::ranges::adjacent_find(places) == places.end();
    if (is_mask || places.empty() || (apart && places.front() >= 0)) ++distinct;
  });
  return distinct < count;
}

Accuracy accuracy_of(const OperatorCall& call) {
  const Operator& op = call.op;
  if (is_among(op, kMoving) || is_among(op, kSelecting) || is_among(op, kComparing)) {
    return Accuracy::exact;
  }
  if (is_among(op, kPlacing)) {
    const bool adds = is_set(call, "accumulate") || find_value(call.arguments, "reduce") != nullptr;
    return adds ? Accuracy::absolute : Accuracy::exact;
  }
  if (is_among(op, "round") && find_value(call.arguments, "decimals") == nullptr) {
    return Accuracy::exact;
  }
  if (is_among(op, has_complex_operand(call) ? kRelativeInModulus : kRelative)) {
    return Accuracy::relative;
  }
  if (is_among(op, "*upsample_nearest*") || is_among(op, kComponentwiseLinalg)) {
    return Accuracy::absolute;
  }
  const bool normwise =
      is_among(op, kNormwise) || is_among(op, kResampling) || is_among(op, kDistances);
  return normwise ? Accuracy::normwise : Accuracy::absolute;
}

bool is_broadcast(const Tensor& tensor) {
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.extent(dim) > 1 && tensor.strides()[dim] == 0) return tensor.size() > 0;
  }
  return false;
}

}  // namespace

bool is_among(const Operator& op, std::string_view patterns) {
  std::string_view name = op.name;
  for (const std::string_view prefix : {"aten::", "_foreach_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name.ends_with('_')) name.remove_suffix(1);
  for (std::size_t start = 0; start < patterns.size();) {
    const std::size_t end = std::min(patterns.find(' ', start), patterns.size());
    if (matches_glob(patterns.substr(start, end - start), name)) return true;
    start = end + 1;
  }
  return false;
}

Nature nature_of(const OperatorCall& call) {
  const Accuracy accuracy = accuracy_of(call);
  return {
      .accuracy = accuracy,
      .resamples = is_among(call.op, kResampling),
      .is_root = is_among(call.op, kDistances),
      .stays_wide = is_among(call.op, "prod cumprod *upsample_* grid_sampler_2d grid_sampler_3d") &&
                    argument_as<Symbol>(call, "dtype") == nullptr,
      .races =
          accuracy == Accuracy::exact && is_among(call.op, kPlacing) && may_repeat_a_place(call)};
}

Role role_of(const OperatorCall& call, const Results& results, std::size_t n) {
  if (results[n].name.starts_with("running_")) return Role::unique;
  const auto* wanted = argument_as<bool>(call, {"output_mask", n});
  if (wanted != nullptr && !*wanted) return Role::scratch;
  // A stable sort says which of a tie comes first.
  if (is_set(call, "stable")) return Role::unique;
  const auto* sorted = argument_as<bool>(call, "sorted");
  if (sorted != nullptr && !*sorted && (n == 0 || !is_among(call.op, "topk"))) return Role::free;
  for (const auto& [patterns, roles] : kRoles) {
    if (is_among(call.op, patterns)) return roles.at(std::min(n, roles.size() - 1));
  }
  return Role::unique;
}

std::optional<std::string> obstacle_to_rerun(const OperatorCall& call) {
  if (!call.op.name.starts_with("aten::")) return "it is not one of PyTorch's own operators";
  const auto* dropout = argument_as<double>(call, "dropout_p");
  if (call.op.random && (dropout == nullptr || *dropout != 0)) return "it draws random numbers";
  for (const auto& [patterns, reason] : kObstacles) {
    if (is_among(call.op, patterns)) return std::string(reason);
  }
  const auto* order = argument_as<double>(call, "p");
  if (is_among(call.op, "*dist_backward") && order != nullptr && std::isinf(*order)) {
    return "it looks for differences that equal a rounded distance";
  }
  std::optional<std::string> found;
  for_each_operand(call.arguments, [&](const Ref& ref, const Operand& operand) {
    if (is_8_bit_float(operand.tensor.format())) found = "it reads 8-bit floats";
    if (std::ranges::count(call.op.written, ref.name) > 0 && is_broadcast(operand.tensor)) {
      found = "it writes to elements that share their memory";
    }
  });
  return found;
}

bool is_read(const OperatorCall& call, const Ref& argument) {
  return argument.name == "self" || std::ranges::count(call.op.written, argument.name) == 0;
}

}  // namespace samebits::estimation
