#include "trace/aten/bindings.h"

#include "trace/aten/layers.h"
#include "trace/aten/pointwise/bindings.h"

namespace samebits::aten {
namespace {

Bindings all_bindings() {
  Bindings bindings;
  add_pooling_bindings(bindings);
  add_attention_bindings(bindings);
  add_convolution_bindings(bindings);
  add_pointwise_bindings(bindings);
  add_product_bindings(bindings);
  add_reduction_bindings(bindings);
  add_extreme_bindings(bindings);
  add_optimizer_bindings(bindings);
  add_grad_scaler_bindings(bindings);
  add_draw_bindings(bindings);
  add_normalisation_bindings(bindings);
  add_loss_bindings(bindings);
  return bindings;
}

}  // namespace

const Bind* binding_for(const Operator& op) {
  static const Bindings bindings = all_bindings();
  auto found = bindings.find(op.name);
  if (found == bindings.end() && op.name.ends_with('_')) {
    found = bindings.find(std::string_view(op.name).substr(0, op.name.size() - 1));
  }
  return found == bindings.end() ? nullptr : &found->second;
}

}  // namespace samebits::aten
