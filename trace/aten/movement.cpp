#include "trace/aten/movement.h"

#include <set>

namespace samebits::aten {

bool only_moves_data(const Operator& op) {
  // The scatters and index_put are left out, since some of their forms add.
  // clang-format off
  static const std::set<std::string_view> names{
      "_foreach_clone", "_foreach_copy", "_foreach_zero", "_reshape_copy", "_to_copy",
      "_unsafe_index", "cat", "channel_shuffle", "clone", "constant_pad_nd", "copy", "diag_embed",
      "diagonal_backward", "embedding", "eye", "fill", "flip", "full", "full_like", "gather",
      "im2col", "index", "index_copy", "index_fill", "index_select", "lift_fresh_copy",
      "masked_fill", "masked_scatter", "masked_select", "new_full", "new_ones", "new_zeros", "ones",
      "ones_like", "pixel_shuffle", "pixel_unshuffle", "reflection_pad1d", "reflection_pad2d",
      "reflection_pad3d", "repeat", "replication_pad1d", "replication_pad2d", "replication_pad3d",
      "roll", "rot90", "scalar_tensor", "select_backward", "select_scatter", "slice_backward",
      "slice_scatter", "stack", "take", "tril", "triu", "where", "zero", "zeros", "zeros_like"};
  // clang-format on
  constexpr std::string_view kPrefix = "aten::";
  std::string_view name = op.name;
  if (!name.starts_with(kPrefix)) return false;
  name.remove_prefix(kPrefix.size());
  if (name.ends_with('_')) name.remove_suffix(1);
  return names.contains(name);
}

}  // namespace samebits::aten
