#include "kernels/torch/portable/routes.h"

#include <ATen/ops/_safe_softmax.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/full.h>
#include <ATen/ops/native_dropout.h>
#include <ATen/ops/norm_except_dim.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/searchsorted.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/torch/portable/recurrent.h"

namespace samebits::binding {
namespace {

using at::Tensor;
using Given = at::ArrayRef<c10::IValue>;

constexpr double kHidden = -std::numeric_limits<double>::infinity();

Tensor tensor_or_none(const c10::IValue& value) {
  return value.isNone() ? Tensor() : value.toTensor();
}

// An empty list of results leaves the call to PyTorch.
template <std::size_t kArguments, std::vector<Tensor> (*kCompute)(Given)>
bool replaced_by(Stack& stack) {
  std::vector<Tensor> results = kCompute(torch::jit::last(stack, kArguments));
  if (results.empty()) return false;
  torch::jit::drop(stack, kArguments);
  for (Tensor& result : results) stack.emplace_back(std::move(result));
  return true;
}

template <bool kInPlace>
std::vector<Tensor> dropout(Given given) {
  const Tensor& x = given[0].toTensor();
  const double p = given[1].toDouble();
  TORCH_CHECK(p >= 0 && p <= 1, "dropout probability has to be between 0 and 1, but got ", p);
  if (p == 0 || !given[2].toBool() || x.sym_numel() == 0) return {x};
  // A copy back into x would add a zero to the gradient, and so lose the sign of its zeros.
  const Tensor dropped = std::get<0>(at::native_dropout(kInPlace ? at::ones_like(x) : x, p, true));
  return {kInPlace ? x.mul_(dropped) : dropped};
}

Tensor for_each_query_head(const Tensor& x, const Tensor& query) {
  TORCH_CHECK(x.size(-3) > 0 && query.size(-3) % x.size(-3) == 0,
              "the heads of key and value must divide those of the query");
  return x.size(-3) == query.size(-3) ? x : x.repeat_interleave(query.size(-3) / x.size(-3), -3);
}

// softmax((query * scale) key^T + mask), dropout, and the product with the values.
std::vector<Tensor> attention(Given given) {
  const Tensor& query = given[0].toTensor();
  const bool grouped = given[7].toBool();
  const Tensor key =
      grouped ? for_each_query_head(given[1].toTensor(), query) : given[1].toTensor();
  const Tensor value =
      grouped ? for_each_query_head(given[2].toTensor(), query) : given[2].toTensor();
  Tensor mask = tensor_or_none(given[3]);
  TORCH_CHECK(query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2,
              "query, key and value must have at least 2 dimensions");
  if (given[5].toBool()) {
    const Tensor causal =
        at::full({query.size(-2), key.size(-2)}, kHidden, query.options()).triu_(1);
    TORCH_CHECK(!mask.defined(), "attn_mask must not be set when is_causal=True");
    mask = causal;
  } else if (mask.defined() && mask.scalar_type() == at::kBool) {
    mask = at::full(mask.sizes(), kHidden, query.options()).masked_fill_(mask, 0);
  }
  TORCH_CHECK(!mask.defined() || mask.is_floating_point(),
              "attn_mask must be bool or floating point");
  const double scale =
      given[6].isNone() ? 1 / std::sqrt(static_cast<double>(query.size(-1))) : given[6].toDouble();
  Tensor scores = query.mul(scale).matmul(key.transpose(-2, -1));
  if (mask.defined()) scores.add_(mask);
  const double p = given[4].toDouble();
  const Tensor out = at::dropout(at::_safe_softmax(scores, -1), p, true).matmul(value);
  // PyTorch's fused kernels keep the heads together where the query does, and programs rely on it.
  const bool heads_together = p == 0 && out.dim() == 4 && query.dim() == 4 &&
                              query.stride(1) < query.stride(2) &&
                              query.stride(2) <= query.stride(0);
  return {heads_together ? out.transpose(1, 2).contiguous().transpose(1, 2) : out};
}

std::vector<Tensor> rms_norm(Given given) {
  const Tensor& input = given[0].toTensor();
  const std::vector<std::int64_t> shape = given[1].toIntVector();
  const auto count = std::ssize(shape);
  const Tensor weight = tensor_or_none(given[2]);
  TORCH_CHECK(count > 0 && count <= input.dim() &&
                  input.sizes().slice(input.dim() - count) == at::IntArrayRef(shape) &&
                  (!weight.defined() || weight.sizes() == at::IntArrayRef(shape)),
              "rms_norm: the input and the weight must end in the size ", at::IntArrayRef(shape));
  const bool wide = input.scalar_type() == at::kDouble;
  const Tensor x = input.to(c10::promoteTypes(input.scalar_type(), at::kFloat));
  const double least =
      wide ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  std::vector<std::int64_t> dims(shape.size());
  std::iota(dims.begin(), dims.end(), -count);
  const Tensor normalised =
      x.mul(x.mul(x).mean(dims, true).add(given[3].isNone() ? least : given[3].toDouble()).rsqrt());
  const Tensor out = weight.defined() ? normalised.mul(weight) : normalised;
  return {out.type_as(input).contiguous(input.suggest_memory_format())};
}

std::vector<Tensor> weight_norm(Given given) {
  const Tensor& direction = given[0].toTensor();
  return {
      direction.mul(given[1].toTensor().div(at::norm_except_dim(direction, 2, given[2].toInt())))};
}

// Sums and means. The results after the first serve PyTorch's own backward pass only.
std::vector<Tensor> embedding_bag(Given given) {
  constexpr std::int64_t kMean = 1;
  const std::int64_t mode = given[4].toInt();
  const Tensor& table = given[0].toTensor();
  const Tensor& tokens = given[1].toTensor();
  const Tensor& starts = given[2].toTensor();
  if (mode > kMean || tokens.dim() != 1 || starts.dim() != 1 || starts.size(0) == 0) return {};
  const bool padded = given.size() > 8 && !given[8].isNone();
  const std::int64_t padding = padded ? c10::maybe_wrap_dim(given[8].toInt(), table.size(0)) : -1;
  const Tensor ignored = tokens.eq(padding);
  Tensor rows = at::embedding(table, tokens, padding, given[3].toBool(), given[5].toBool());
  if (const Tensor weights = tensor_or_none(given[6]); weights.defined())
    rows = rows.mul(weights.unsqueeze(1));
  const Tensor bags = at::searchsorted(starts.slice(0, 1).contiguous(),
                                       at::arange(tokens.size(0), starts.options()), false, true);
  Tensor out = table.new_zeros({starts.size(0), table.size(1)})
                   .index_add(0, bags, rows.masked_fill(ignored.unsqueeze(1), 0));
  const Tensor sizes =
      bags.new_zeros({starts.size(0)}).index_add(0, bags, ignored.logical_not().to(at::kLong));
  if (mode == kMean) out = out.div(sizes.clamp_min(1).unsqueeze(1));
  return {given[7].toBool() ? out.slice(0, 0, -1) : out, bags, sizes, sizes.new_empty({0})};
}

// Of equal values, the first wins. `values` and `indices` may follow the five arguments.
std::vector<Tensor> top(Given given) {
  const Tensor& x = given[0].toTensor();
  const std::int64_t count = given[1].toInt();
  const std::int64_t dim = c10::maybe_wrap_dim(given[2].toInt(), x.dim());
  TORCH_CHECK(count >= 0 && count <= (x.dim() == 0 ? 1 : x.size(dim)),
              "selected index k out of range");
  const auto [values, indices] = x.sort(true, dim, given[3].toBool());
  std::vector results{values, indices};
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (x.dim() > 0)
      results[i] = results[i].narrow(dim, 0, count).clone(at::MemoryFormat::Contiguous);
    if (given.size() == 5) continue;
    deliver(results[i], given[5 + i].toTensor());
    results[i] = given[5 + i].toTensor();
  }
  return results;
}

template <std::vector<Tensor> (*kCompute)(Cell, Given), Cell kCell>
std::vector<Tensor> with_cell(Given given) {
  return kCompute(kCell, given);
}

// `stable` is the second argument.
template <std::size_t kArguments>
bool stably(Stack& stack) {
  torch::jit::peek(stack, 1, kArguments) = true;
  return false;
}

}  // namespace

std::span<const Route> routes() {
  static constexpr std::array kRoutes{
      Route{"aten::dropout", "", replaced_by<3, dropout<false>>},
      Route{"aten::dropout_", "", replaced_by<3, dropout<true>>},
      Route{"aten::scaled_dot_product_attention", "", replaced_by<8, attention>},
      Route{"aten::rms_norm", "", replaced_by<4, rms_norm>},
      Route{"aten::_weight_norm", "", replaced_by<3, weight_norm>},
      Route{"aten::embedding_bag", "", replaced_by<8, embedding_bag>},
      Route{"aten::embedding_bag", "padding_idx", replaced_by<9, embedding_bag>},
      Route{"aten::rnn_tanh", "input", replaced_by<9, with_cell<padded_layers, Cell::tanh>>},
      Route{"aten::rnn_tanh", "data", replaced_by<9, with_cell<packed_layers, Cell::tanh>>},
      Route{"aten::rnn_relu", "input", replaced_by<9, with_cell<padded_layers, Cell::relu>>},
      Route{"aten::rnn_relu", "data", replaced_by<9, with_cell<packed_layers, Cell::relu>>},
      Route{"aten::gru", "input", replaced_by<9, with_cell<padded_layers, Cell::gru>>},
      Route{"aten::gru", "data", replaced_by<9, with_cell<packed_layers, Cell::gru>>},
      Route{"aten::lstm", "input", replaced_by<9, with_cell<padded_layers, Cell::lstm>>},
      Route{"aten::lstm", "data", replaced_by<9, with_cell<packed_layers, Cell::lstm>>},
      Route{"aten::gru_cell", "", replaced_by<6, with_cell<one_cell, Cell::gru>>},
      Route{"aten::lstm_cell", "", replaced_by<6, with_cell<one_cell, Cell::lstm>>},
      Route{"aten::topk", "", replaced_by<5, top>},
      Route{"aten::topk", "values", replaced_by<7, top>},
      Route{"aten::sort", "stable", stably<4>},
      Route{"aten::sort", "values_stable", stably<6>},
  };
  return kRoutes;
}

}  // namespace samebits::binding
