// One call of an element-wise operator: all of it, or one position in the lists of its _foreach_
// form.
#pragma once

#include "trace/aten/bindings.h"

namespace samebits::aten::pointwise {

// An argument that is a tensor or a number.
struct Term {
  Tensor tensor;           // a number has no dimensions, and its widest format
  std::optional<Ref> ref;  // absent for a number, and for an element of a tensor of scalars
  bool is_number = false;  // it then takes no part in choosing a floating-point format
};

// The names that one operand has in the overloads of an operator.
using Names = std::vector<const char*>;

struct Item {
  Binder& binder;
  std::optional<std::size_t> position;

  // Nothing if it is None, or this overload has none of the names.
  [[nodiscard]] std::optional<Term> find(const Names& names) const;
  [[nodiscard]] Term term(const char* name) const;
  [[nodiscard]] Ref result() const { return {binder.result().name, position}; }
};

// Binds the operator, such as "add", and its _foreach_ form.
void bind_items(Bindings& bindings, const std::string& name,
                const std::function<void(const Item&)>& bind);

// The floating-point format that PyTorch's promotion gives, with float32 as the default.
Format promoted_float(std::span<const Term> terms);

}  // namespace samebits::aten::pointwise
