// The matmul family.
#include <cmath>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/bindings.h"

namespace samebits::aten {
namespace {

const Tensor& float_result(const Binder& binder) {
  const Tensor& out = binder.result_tensor(binder.result());
  if (!is_float(out.format()) || is_8_bit_float(out.format())) {
    throw Unsupported("the result is not in a floating-point format of 16 bits or more");
  }
  return out;
}

double finite_factor(double factor) {
  if (!std::isfinite(factor)) throw Unsupported("a factor is not finite");
  return factor;
}

// a.b, or beta * self + alpha * a.b if the operator has those. `shape` is the result's as a matrix.
Check& check_product(Binder& binder, const Route& a, const Route& b,
                     const std::optional<Shape>& shape = std::nullopt) {
  const Tensor& out = float_result(binder);
  Check& check = binder.check("matmul").input("a", a).input("b", b);
  check.output("out", {binder.result(), shape});
  check.attribute("output", std::string(name_of(out.format())));
  if (!binder.has("beta")) return check;
  const auto spread = [own = out.shape()](const Tensor& c) { return broadcast(c, own); };
  // With a beta of zero, `self` is not read and need not fit.
  if (binder.number("beta") != 0) check.input("c", {"self", shape, spread});
  return check.attribute("alpha", finite_factor(binder.number("alpha")))
      .attribute("beta", finite_factor(binder.number("beta")));
}

Bind matrix_by_matrix(const char* a, const char* b) {
  return [=](Binder& binder) { check_product(binder, {a}, {b}); };
}

Route as_column(const Binder& binder, const char* vector) {
  return {vector, Shape{binder.tensor(vector).shape().at(0), 1}};
}

// ATen's gemv and addr take alpha and beta in the tensors' own format.
Bind matrix_by_vector(const char* matrix) {
  return [=](Binder& binder) {
    const Shape shape{binder.tensor(matrix).shape().at(0), 1};
    check_product(binder, {matrix}, as_column(binder, "vec"), shape)
        .attribute("stored_factors", 1.0);
  };
}

void bind_addr(Binder& binder) {
  for (const char* name : {"self", "vec1", "vec2"}) {
    if (binder.tensor(name).format() != float_result(binder).format()) {
      throw Unsupported("the operands are converted first");
    }
  }
  const Route row{"vec2", Shape{1, binder.tensor("vec2").shape().at(0)}};
  check_product(binder, as_column(binder, "vec1"), row).attribute("stored_factors", 1.0);
}

// One product, whose sums run through the whole batch.
void bind_addbmm(Binder& binder) {
  const Shape& left = binder.tensor("batch1").shape();
  const std::int64_t depth = left.at(0) * left.at(2);
  check_product(binder,
                {"batch1", Shape{left[1], depth}, [](const Tensor& a) { return a.transposed(); }},
                {"batch2", Shape{depth, binder.tensor("batch2").shape().at(2)}});
}

Bind vector_by_vector(const char* other) {
  return [=](Binder& binder) {
    float_result(binder);
    binder.check("dot").input("a", {"self"}).input("b", {other}).output("out", {binder.result()});
  };
}

// `number` takes only a scale for a whole tensor, not one for each row or block.
void bind_scaled_mm(Binder& binder) {
  if (binder.has("scale_result") || binder.flag("use_fast_accum")) {
    throw Unsupported("the result is scaled, or its sums may be narrow");
  }
  const double alpha = finite_factor(binder.number("scale_a") * binder.number("scale_b"));
  check_product(binder, {"self"}, {"mat2"})
      .optional_input("bias", {"bias", Shape{binder.tensor("mat2").shape().at(1)}})
      .attribute("alpha", alpha);
}

}  // namespace

void add_product_bindings(Bindings& bindings) {
  bindings["aten::mm"] = bindings["aten::bmm"] = matrix_by_matrix("self", "mat2");
  bindings["aten::addmm"] = matrix_by_matrix("mat1", "mat2");
  bindings["aten::baddbmm"] = matrix_by_matrix("batch1", "batch2");
  bindings["aten::addbmm"] = bind_addbmm;
  bindings["aten::mv"] = matrix_by_vector("self");
  bindings["aten::addmv"] = matrix_by_vector("mat");
  bindings["aten::addr"] = bind_addr;
  bindings["aten::dot"] = vector_by_vector("tensor");
  bindings["aten::vdot"] = vector_by_vector("other");
  bindings["aten::_scaled_mm"] = bind_scaled_mm;
}

}  // namespace samebits::aten
