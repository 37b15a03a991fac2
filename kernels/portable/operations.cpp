#include "kernels/portable/operations.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/error.h"
#include "kernels/portable/operands.h"

namespace samebits::portable {
namespace {

Tensors reduce(Executor& executor, SumPass pass, Format format, const Shape& shape) {
  const Output out(executor, format, shape);
  pass.out = out.view();
  std::vector<Output> partial;
  const auto spare = [&](Index count) {
    return partial.emplace_back(executor, accumulator_of(format), Shape{count}).view();
  };
  run_passes(pass, pass.out.size, spare, [&](const SumPass& next) { executor.run(next); });
  Tensors outputs;
  for (const Output& totals : partial) totals.checked("partial sums", outputs);
  out.deliver("out", outputs);
  return outputs;
}

Tensors sum(const Call& call, Executor& executor) {
  const Rows rows = sum_operands(call);
  const Placed terms(executor, rows.terms);
  return reduce(executor, {.terms = terms.view(), .length = rows.length}, rows.terms.format(),
                rows.result_shape);
}

Tensors dot(const Call& call, Executor& executor) {
  const Factors factors = dot_operands(call);
  const Placed a(executor, factors.a);
  const Placed b(executor, factors.b);
  return reduce(executor,
                {.terms = a.view(),
                 .factors = b.view(),
                 .length = factors.a.shape()[0],
                 .kind = Terms::products},
                factors.a.format(), {});
}

Tensors matmul(const Call& call, Executor& executor) {
  const Factors factors = matmul_operands(call);
  const Index rows = factors.a.shape()[0];
  const Index columns = factors.b.shape()[1];
  const Placed a(executor, factors.a);
  const Placed b(executor, factors.b);
  const Output out(executor, factors.a.format(), {rows, columns});
  executor.run(Matmul{.a = a.matrix(), .b = b.matrix(), .out = out.matrix()});
  return out.delivered();
}

Output apply_mask(Executor& executor, Dropout task, const Tensor& tensor, bool in_place) {
  Output out = in_place ? Output(executor, Guarded::copy_of(writable(tensor)))
                        : Output(executor, tensor.format(), tensor.shape());
  const Placed in = in_place ? Placed(out) : Placed(executor, tensor);
  task.in = in.view();
  task.out = out.view();
  executor.run(task);
  return out;
}

Tensors dropout(const Call& call, Executor& executor, Draw& generator) {
  const Tensor& grad_out = input_like(call, "grad_out", "x");
  const double p = call.number("p");
  if (std::isnan(p) || p < 0 || p > 1) {
    throw Error(fmt::format("dropout needs p in [0, 1], got {}", p));
  }
  Dropout task;  // keeps everything, unscaled
  if (call.flag("training") && p > 0) {
    task.draw = generator.take();
    task.set_rate(p);
  }
  Tensors outputs = apply_mask(executor, task, call.input("x"), call.flag("inplace")).delivered();
  apply_mask(executor, task, grad_out, false).deliver("grad_x", outputs);
  return outputs;
}

Tensors uniform(const Call& call, Executor& executor, Draw& generator) {
  const double low = call.number("low");
  const double high = call.number("high");
  if (!std::isfinite(high - low) || low > high) {
    throw Error(fmt::format("uniform needs a finite range, got {} to {}", low, high));
  }
  const Output out(executor, Guarded::blank_like(writable(call.input("x"))));
  executor.run(Uniform{.out = out.view(),
                       .draw = generator.take(),
                       .low = low,
                       .high = high,
                       .precision = grid_of(call.input("x").format()).precision});
  return out.delivered();
}

Tensors adam(const Call& call, Executor& executor) {
  if (call.has("path") && call.text("path") != "fused") {
    throw Unsupported("these kernels have one Adam, which answers to the path 'fused'");
  }
  Adam task{.scalars = adam_scalars(call)};
  const Placed g(executor, input_like(call, "g", "p"));
  task.g = g.view();

  std::map<std::string, Output> state;
  const auto updated = [&](const char* name) {
    const Output placed(executor, Guarded::copy_of(writable(input_like(call, name, "p"))));
    state.emplace(name, placed);
    return placed.view();
  };
  task.out = updated("p");
  task.m = updated("m");
  task.v = updated("v");
  if (task.scalars.amsgrad) task.v_max = updated("v_max");
  executor.run(task);

  Tensors outputs;
  for (const auto& [name, placed] : state) placed.deliver(name, outputs);
  return outputs;
}

// The state is the seed and then the draw's number, as 64-bit little-endian integers.
static_assert(std::endian::native == std::endian::little && sizeof(Draw) == 16);

Tensors save(const Draw& generator) {
  const Tensor state(Format::uint8, {sizeof generator});
  std::memcpy(state.data(), &generator, sizeof generator);
  return {{"state", state}};
}

Draw restore(const Tensor& state) {
  Draw generator;
  if (state.format() != Format::uint8 || state.size() != sizeof generator) {
    throw Error("set_generator needs the 16 bytes that get_generator gave");
  }
  std::memcpy(&generator, state.contiguous().data(), sizeof generator);
  return generator;
}

}  // namespace

Tensors run_operation(const Call& call, Executor& executor, Draw& generator) {
  const std::string& name = call.operation;
  if (name == "sum") return sum(call, executor);
  if (name == "dot") return dot(call, executor);
  if (name == "matmul") return matmul(call, executor);
  if (name == "dropout") return dropout(call, executor, generator);
  if (name == "uniform") return uniform(call, executor, generator);
  if (name == "adam" || name == "adamw") return adam(call, executor);
  if (name == "get_generator") return save(generator);
  if (name == "set_generator") {
    generator = restore(call.input("state"));
  } else if (name == "seed") {
    generator = {.seed = static_cast<std::uint64_t>(call.integer("seed"))};
  } else {
    throw Unsupported(fmt::format("no portable kernel for '{}'", name));
  }
  return {};
}

}  // namespace samebits::portable
