// Which of PyTorch's operators have a rule.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "trace/aten/binder.h"

namespace samebits::aten {

using Bind = std::function<void(Binder&)>;
// By the name of an operator's plain form, such as "aten::add". That entry also serves every
// overload and, unless it has an entry of its own, the in-place "aten::add_".
using Bindings = std::map<std::string, Bind, std::less<>>;

// Null if it has no rule.
const Bind* binding_for(const Operator& op);

void add_pooling_bindings(Bindings& bindings);
void add_product_bindings(Bindings& bindings);
void add_convolution_bindings(Bindings& bindings);
void add_attention_bindings(Bindings& bindings);

void add_optimizer_bindings(Bindings& bindings);
void add_grad_scaler_bindings(Bindings& bindings);
void add_draw_bindings(Bindings& bindings);

}  // namespace samebits::aten
