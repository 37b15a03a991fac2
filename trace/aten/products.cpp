// The matmul family.
#include "core/error.h"
#include "core/views.h"
#include "trace/aten/bindings.h"

namespace samebits::aten {
namespace {

// beta * self + alpha * a.b, or a.b alone if `a` is self.
Bind matrix_product(const char* a, const char* b) {
  return [=](Binder& binder) {
    const Tensor& out = binder.result_tensor(binder.result());
    if (!is_float(out.format())) throw Unsupported("the operands are integers");
    Check& check = binder.check("matmul").input("a", {a}).input("b", {b});
    check.output("out", {binder.result()}).attribute("output", std::string(name_of(out.format())));
    if (!binder.has("beta")) return;
    const auto spread = [shape = out.shape()](const Tensor& c) { return broadcast(c, shape); };
    check.input("c", {.ref = "self", .view = spread});
    check.attribute("alpha", binder.number("alpha")).attribute("beta", binder.number("beta"));
  };
}

}  // namespace

void add_product_bindings(Bindings& bindings) {
  bindings["aten::mm"] = bindings["aten::bmm"] = matrix_product("self", "mat2");
  bindings["aten::addmm"] = matrix_product("mat1", "mat2");
  bindings["aten::baddbmm"] = matrix_product("batch1", "batch2");
}

}  // namespace samebits::aten
