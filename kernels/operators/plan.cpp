// What becomes of each of PyTorch's operators. One that is named nowhere is a gap.
#include <algorithm>
#include <string>

#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

using Treatment = Plan::Treatment;

// They move, compare, select, convert, or multiply by a loss scale. IEEE 754 leaves no choice about
// the result.
constexpr std::string_view kExact =
    " _amp_foreach_non_finite_check_and_unscale_ _amp_update_scale_"
    " _assert_async _chunk_cat _conj_physical _copy_from _copy_from_and_resize _cummax_helper"
    " _cummin_helper _efficientzerotensor _is_all_true _is_any_true _lazy_clone"
    " _local_scalar_dense _new_zeros_with_same_feature_meta _pack_padded_sequence _pin_memory"
    " _resize_output _stack _to_copy _unique _unique2 _unsafe_view abs adaptive_max_pool2d"
    " adaptive_max_pool3d all any argmax argmin bucketize cat ceil channel_shuffle clone complex"
    " conj_physical copy copysign count_nonzero empty empty_like empty_permuted empty_strided eq"
    " eye fill flip floor frac from_file full full_like gather ge gt heaviside im2col index"
    " index_fill index_select isin isinf isnan isneginf isposinf le lift logical_and logical_not"
    " logical_or logical_xor lt masked_fill masked_scatter masked_select max.dim max.dim_max"
    " max_pool2d_with_indices max_pool3d_with_indices median. median.out min.dim min.dim_min"
    " nan_to_num narrow_copy native_channel_shuffle ne neg new_empty new_empty_strided new_full"
    " new_ones new_zeros nextafter nonzero nonzero_static ones ones_like pixel_shuffle"
    " pixel_unshuffle record_stream reflection_pad1d reflection_pad2d reflection_pad3d repeat"
    " repeat_interleave replication_pad1d replication_pad2d replication_pad3d resize resize_as"
    " roll rot90 round. round.out scalar_tensor searchsorted set sgn shallow_copy_data sign"
    " signbit split_copy split_with_sizes_copy stack take tril tril_indices triu triu_indices"
    " trunc unbind_copy unique_consecutive unique_dim unique_dim_consecutive unsafe_split"
    " unsafe_split_with_sizes where zero zeros zeros_like ";

// They do all their arithmetic by calling other operators.
constexpr std::string_view kComposite =
    " _euclidean_dist _fused_adam _fused_adamw _fused_sgd _index_put_impl _masked_scale"
    " _native_batch_norm_legit_functional _native_batch_norm_legit_no_training _trilinear"
    " _unsafe_index _unsafe_index_put _unsafe_masked_index _unsafe_masked_index_put_accumulate"
    " affine_grid_generator arange. arange.out arange.start arange.start_step as_strided_scatter"
    " bartlett_window blackman_window block_diag constant_pad_nd cummax cummin deg2rad diag_embed"
    " diagonal_backward diagonal_scatter dist embedding embedding_renorm fft_fftfreq fft_rfftfreq"
    " hamming_window hann_window index_put linear linspace. linspace.Scalar_Tensor"
    " linspace.Scalar_Tensor_out linspace.Tensor_Scalar linspace.Tensor_Scalar_out"
    " linspace.Tensor_Tensor linspace.Tensor_Tensor_out log_softmax masked_scatter_backward"
    " normal.float_float normal.float_float_out normal_functional rad2deg rand rand_like randint"
    " randint_like randn randn_like randperm. randperm.generator randperm.out select_backward"
    " select_scatter slice_backward slice_scatter soft_margin_loss soft_margin_loss_backward"
    " softmax sort. sort.values ";

// Which of equal values they point at depends on the device.
constexpr std::string_view kAmbiguous = " kthvalue median mode nanmedian ";

bool is_among(std::string_view names, const std::string& name) {
  return names.find(" " + name + " ") != std::string_view::npos;
}

std::optional<Plan> listed_as(const std::string& name, const Signature& signature) {
  if (is_among(kExact, name)) return Plan{Treatment::untouched};
  if (is_among(kComposite, name) || name.starts_with("_foreach_")) {
    // Another release may have given it a kernel that computes by itself.
    if (signature.cpu_kernel || !signature.composite) return Plan{Treatment::integers};
    return Plan{signature.cuda_kernel ? Treatment::composite : Treatment::untouched};
  }
  if (is_among(kAmbiguous, name)) return Plan{Treatment::gap};
  const auto found = std::ranges::find(kernels(), name, &Kernel::name);
  if (found == kernels().end()) return std::nullopt;
  return Plan{Treatment::kernel, static_cast<int>(found - kernels().begin())};
}

// The order of a collective's sum belongs to its library.
Plan plan_outside_aten(std::string_view space, const std::string& name) {
  const bool collective = space.find("c10d") != std::string_view::npos;
  const bool harmless = space == "profiler" || space.ends_with("prims") ||
                        (collective && name.find("reduce") == std::string::npos);
  return {harmless ? Treatment::untouched : Treatment::integers};
}

}  // namespace

Plan plan_for(const Signature& signature) {
  const std::string_view full = signature.name;
  const std::string_view space = full.substr(0, full.find("::"));
  const std::string name(full.substr(std::min(space.size() + 2, full.size())));
  if (signature.decomposes) return {Treatment::untouched};
  if (space != "aten") return plan_outside_aten(space, name);
  if (!signature.computes) return {Treatment::untouched};
  const std::string plain =
      name.ends_with('_') && !name.ends_with("__") ? name.substr(0, name.size() - 1) : name;
  for (const std::string& key :
       {name + "." + signature.overload, name, plain + "." + signature.overload, plain}) {
    if (const std::optional<Plan> plan = listed_as(key, signature)) return *plan;
  }
  return {signature.random ? Treatment::gap : Treatment::integers};
}

}  // namespace samebits::operators
