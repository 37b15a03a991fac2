#include "trace/handling.h"

#include <set>

#include "trace/aten/bindings.h"

namespace samebits {

Handling handling_of(const Operator& op) {
  // These allocate, or read one value out.
  static const std::set<std::string_view> idle{
      "aten::empty",        "aten::empty_like",        "aten::empty_strided",
      "aten::new_empty",    "aten::resize_",           "aten::set_",
      "aten::_unsafe_view", "aten::new_empty_strided", "aten::_local_scalar_dense"};
  if (op.composite) {
    return aten::binding_for(op) != nullptr ? Handling::judge_and_look : Handling::look_inside;
  }
  if (op.view || idle.contains(op.name)) return Handling::ignore;
  return op.name.starts_with("aten::") ? Handling::judge : Handling::look_inside;
}

}  // namespace samebits
