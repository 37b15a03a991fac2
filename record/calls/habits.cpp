#include "record/calls/habits.h"

#include <algorithm>

#include "core/calls_abi.h"
#include "core/hash.h"
#include "trace/aten/movement.h"
#include "trace/estimate/nature.h"
#include "trace/handling.h"

namespace samebits::record {
namespace {

using estimation::is_among;

constexpr std::string_view kOverwriting =
    "copy fill zero uniform normal bernoulli random exponential geometric cauchy log_normal";
// The format shows in the results.
constexpr std::string_view kIgnoredSlots =
    "device pin_memory non_blocking layout memory_format dtype generator foreach capturable";
constexpr std::string_view kShownNumbers =
    "p dropout_p eps momentum label_smoothing scale beta1 beta2 weight_decay dampening";
constexpr std::string_view kScratchSlots =
    "philox_seed philox_offset rng_state unused debug_attn_mask cum_seq_q cum_seq_k reserve";

// From this result on, a kernel may leave gaps or padding, or write nothing.
struct Workspace {
  std::string_view patterns;
  std::ptrdiff_t first;
};
constexpr std::array<Workspace, 2> kWorkspaces{{
    {"*ctc_loss _embedding_bag _embedding_bag_forward_only log_sigmoid_forward _linalg_det "
     "_batch_norm_no_update _scaled_dot_product_efficient_attention _efficient_attention_forward "
     "_scaled_dot_product_cudnn_attention _cudnn_attention_forward",
     1},
    {"mkldnn_rnn_layer _cudnn_rnn miopen_rnn cudnn_batch_norm _batch_norm_with_update*", 3},
}};

bool is_word_of(std::string_view words, const std::string& word) {
  return (" " + std::string(words) + " ").find(" " + word + " ") != std::string::npos;
}

Effect effect_of(const Operator& op) {
  if (op.name == calls::kFunction) return Effect::applies;
  if (op.name.starts_with("c10d::") || op.name.starts_with("_c10d_functional")) {
    return Effect::exchanges;
  }
  if (!op.name.starts_with("aten::")) {
    return op.name.starts_with("profiler::") ? Effect::nothing : Effect::computes;
  }
  if (is_among(op, "empty* new_empty*")) return Effect::allocates;
  if (is_among(op, "lift_fresh")) return Effect::lifts;
  if (is_among(op, "set") && op.overload.starts_with("source_Storage")) return Effect::receives;
  if (is_among(op, "clone _to_copy copy _pin_memory _lazy_clone")) return Effect::copies;
  return handling_of(op) == Handling::ignore ? Effect::nothing : Effect::computes;
}

Use use_of_result(const Operator& op, const std::string& name, std::ptrdiff_t position) {
  const bool is_workspace = std::ranges::any_of(kWorkspaces, [&](const Workspace& workspace) {
    return position >= workspace.first && is_among(op, workspace.patterns);
  });
  return is_workspace || is_word_of(kScratchSlots, name) ? Use::scratch : Use::overwritten;
}

Use use_of_argument(const Operator& op, const std::string& name, int traits) {
  if (is_word_of(kIgnoredSlots, name)) return Use::ignored;
  if (name == "noise" && is_among(op, "rrelu_with_noise")) return Use::scratch;  // out of training
  if ((traits & calls::kOut) != 0) return Use::overwritten;
  if ((traits & calls::kChanged) != 0) {
    if (std::ranges::count(op.written, name) == 0) return Use::statistics;
    return name == "self" && is_among(op, kOverwriting) ? Use::overwritten : Use::updated;
  }
  if (name == "self" && is_among(op, "*_like new_* set")) return Use::shape;
  // A foreach step with Nesterov's momentum overwrites it.
  return name == "grad" && op.name == "torch.optim.SGD" ? Use::spoilt : Use::read;
}

}  // namespace

Habits::Habits(const Operator& op)
    : op(op),
      full_name(op.full_name()),
      name_hash(Hash().add(op.name).value()),
      effect(effect_of(op)),
      moves(effect == Effect::copies || aten::only_moves_data(op)),
      is_layer(is_among(op, "*mm convolution embedding *rnn* _transformer_*")) {}

void Habits::add_slot(std::string slot_name, int traits) {
  const bool returned = (traits & calls::kReturned) != 0;
  const Use use =
      returned ? use_of_result(op, slot_name, std::ranges::count(slots, true, &Slot::returned))
               : use_of_argument(op, slot_name, traits);
  const bool shown = (traits & calls::kScalar) == 0 || is_word_of(kShownNumbers, slot_name);
  slots.push_back({std::move(slot_name), use, returned, shown});
}

}  // namespace samebits::record
