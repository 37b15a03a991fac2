#include "trace/handling.h"

#include "trace/aten/bindings.h"
#include "trace/estimate/nature.h"

namespace samebits {
namespace {

// They allocate, alias without saying so, read out a property or one value, or check an argument.
constexpr std::string_view kIdle =
    "empty* new_empty* _empty_* _efficientzerotensor *resize* set _unsafe_view unsafe_split* lift "
    "_lazy_clone _pin_memory record_stream _local_scalar_dense is_coalesced is_pinned is_same_size "
    "is_set_to _has_same_storage_numel dense_dim sparse_dim _nnz q_* qscheme *sym_* *assert* "
    "_is_all_true _is_any_true _linalg_check_errors _validate_* _make_dep_token _print _use_* "
    "_fused_sdp_choice _cudnn_rnn_flatten_weight _cudnn_init_dropout_state";

// These have kernels of their own that only call other operators, which have rules or are easier to
// estimate.
constexpr std::string_view kWrappers =
    "zeros ones full zeros_like ones_like full_like new_zeros new_ones new_full _new_zeros_* "
    "select_backward slice_backward diagonal_backward as_strided_scatter as_strided_copy view_copy "
    "_reshape_alias_copy lift_fresh_copy linalg_pinv";

// Each step of these can be right while the whole overflows or loses its digits. None has a step
// that autocast narrows while the result stays wide.
constexpr std::string_view kJudgedWhole =
    "cosine_similarity pairwise_distance kl_div l1_loss poisson_nll_loss cosine_embedding_loss "
    "triplet_margin_loss nanmean quantile nanquantile trapezoid cumulative_trapezoid cov corrcoef "
    "linalg_vecdot ldexp _weight_norm _trilinear _native_multi_head_attention "
    "_transformer_encoder_layer_fwd";

// Listed as composite, though on some device they compute by themselves.
constexpr std::string_view kPartlyComposite = "_fused_rms_norm fbgemm_linear_*";

// Only their out= forms need the rule: the others call an operator that has it.
constexpr std::string_view kForwarding = "adaptive_avg_pool2d adaptive_avg_pool3d";

}  // namespace

Handling handling_of(const Operator& op) {
  using estimation::is_among;
  if (op.name.starts_with("profiler::")) return Handling::ignore;
  const bool has_rule = aten::binding_for(op) != nullptr;
  if (!op.name.starts_with("aten::") && !has_rule) return Handling::look_inside;
  if (is_among(op, kIdle)) return Handling::ignore;
  if (is_among(op, kJudgedWhole)) return Handling::judge_and_look;
  // That includes the views that may copy, such as `reshape` and `to`.
  if (op.composite) {
    const bool judged = (has_rule && !is_among(op, kForwarding)) || is_among(op, kPartlyComposite);
    return judged ? Handling::judge_and_look : Handling::look_inside;
  }
  if (op.view) return Handling::ignore;
  return !has_rule && is_among(op, kWrappers) ? Handling::look_inside : Handling::judge;
}

}  // namespace samebits
