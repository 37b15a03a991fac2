// Scaled dot-product attention: the fused kernels, and the composite that chooses among them.
#include <cmath>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/bindings.h"

namespace samebits::aten {
namespace {

// Of a longer sequence, the composite has about so many queries judged in each head.
constexpr std::int64_t kCompositeQueries = 16;

// How one kernel differs from the others.
struct AttentionKernel {
  const char* mask;
  const char* grad = "grad_out";
  bool causal_from_the_end = false;  // the last query sees the last key
  bool splits_float32 = false;
};

// The way from PyTorch's batch x heads x positions x depth, or the end of that, to the rule's
// shapes.
class AttentionLayout {
 public:
  // Only every `step`th query is kept, counted from the last.
  explicit AttentionLayout(const Binder& binder, std::int64_t step = 1) : step_(step) {
    const Shape q = padded(binder.tensor("query").shape());
    const Shape k = padded(binder.tensor("key").shape());
    const Shape v = padded(binder.tensor("value").shape());
    batch_ = std::max({q[0], k[0], v[0]});
    key_heads_ = std::max(k[1], v[1]);
    heads_ = std::max(q[1], key_heads_);
    queries_ = q[2];
    keys_ = k[2];
    if (std::min({q[0], q[1], k[0], k[1], v[0], v[1]}) == 0 || heads_ % key_heads_ != 0 ||
        (k[1] != v[1] && std::min(k[1], v[1]) != 1)) {
      throw Unsupported("the heads of the queries, keys and values do not pair up");
    }
  }

  [[nodiscard]] Route by_key(Ref ref) const {
    return {.ref = std::move(ref), .view = [*this](const Tensor& tensor) {
              return broadcast(tensor, {batch_, key_heads_, keys_, tensor.shape().back()});
            }};
  }

  [[nodiscard]] Route by_query(Ref ref) const {
    return {.ref = std::move(ref), .view = [*this](const Tensor& tensor) {
              return rows_of(tensor, tensor.shape().back());
            }};
  }

  [[nodiscard]] Route mask(Ref ref) const {
    return {.ref = std::move(ref),
            .view = [*this](const Tensor& tensor) { return rows_of(tensor, keys_); }};
  }

  // CUDA's kernels pad the queries, or add a last dimension of one.
  [[nodiscard]] Route statistic(Ref ref) const {
    return {.ref = std::move(ref),
            .shape = Shape{batch_, key_heads_, heads_ / key_heads_, queries_},
            .view = [queries = static_cast<std::size_t>(queries_)](const Tensor& tensor) {
              return narrowed(tensor, 2, 0, queries);
            }};
  }

  [[nodiscard]] Tensor last_keys(bool from_the_end) const {
    std::vector<double> last;
    for (std::int64_t query = first_query(); query < queries_; query += step_) {
      last.push_back(static_cast<double>(query + (from_the_end ? keys_ - queries_ : 0)));
    }
    return Tensor::of(Format::int64, {std::ssize(last)}, last);
  }

 private:
  static Shape padded(Shape shape) {
    if (shape.size() > 4) throw Unsupported("the batch has several dimensions");
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    return shape;
  }

  [[nodiscard]] std::int64_t first_query() const {
    return queries_ == 0 ? 0 : (queries_ - 1) % step_;
  }

  [[nodiscard]] Tensor rows_of(const Tensor& tensor, std::int64_t width) const {
    const Tensor all = broadcast(tensor, {batch_, heads_, queries_, width});
    const Shape& stride = all.strides();
    const std::int64_t group = heads_ / key_heads_;
    return all.view({batch_, key_heads_, group, (queries_ + step_ - 1) / step_, width},
                    {stride[0], stride[1] * group, stride[1], stride[2] * step_, stride[3]},
                    all.offset() + (first_query() * stride[2]));
  }

  std::int64_t step_;
  std::int64_t batch_;
  std::int64_t heads_;
  std::int64_t key_heads_;
  std::int64_t queries_;
  std::int64_t keys_;
};

Check& check_scores(Binder& binder, const char* rule, const AttentionLayout& layout,
                    const AttentionKernel& kernel) {
  const Tensor& query = binder.tensor("query");
  const double scale = binder.number("scale", 1 / std::sqrt(query.shape().back()));
  if (!std::isfinite(scale)) throw Unsupported("the scale is not finite");
  if (is_8_bit_float(query.format())) throw Unsupported("the operands have 8 bits");
  Check& check = binder.check(rule).attribute("scale", scale);
  check.input("q", layout.by_query("query")).input("k", layout.by_key("key"));
  if (binder.is_tensor(kernel.mask) && binder.tensor(kernel.mask).size() > 0) {
    check.input("mask", layout.mask(kernel.mask));
  }
  if (binder.flag("is_causal")) {
    check.call.inputs["last_key"] = layout.last_keys(kernel.causal_from_the_end);
  }
  const bool splits = kernel.splits_float32 && query.format() == Format::float32;
  return check.attribute("split_operands", splits ? 1.0 : 0.0);
}

void leave_unproven(Binder& binder, const char* why) {
  binder.conclude({.verdict = Verdict::unproven, .detail = why});
}

constexpr const char* kHiddenDropout =
    "the kernel draws its own dropout mask, and does not show it";

Bind fused_forward(AttentionKernel kernel) {
  return [=](Binder& binder) {
    const AttentionLayout layout(binder);
    const bool drops = binder.flag("dropout_p");
    const bool saves = binder.number("compute_log_sumexp", 1) != 0;
    if (drops) leave_unproven(binder, kHiddenDropout);
    if (drops && !saves) return;
    Check& check = check_scores(binder, "attention", layout, kernel);
    if (!drops)
      check.input("v", layout.by_key("value")).output("out", layout.by_query(binder.result()));
    if (saves)
      check.attribute("logsumexp", 1.0).output("logsumexp", layout.statistic(binder.result(1)));
  };
}

Bind fused_backward(AttentionKernel kernel) {
  return [=](Binder& binder) {
    if (binder.flag("dropout_p")) return leave_unproven(binder, kHiddenDropout);
    const AttentionLayout layout(binder);
    check_scores(binder, "attention_backward", layout, kernel)
        .input("v", layout.by_key("value"))
        .input("grad_out", layout.by_query(kernel.grad))
        .input("saved_out", layout.by_query("out"))
        .input("saved_logsumexp", layout.statistic("logsumexp"))
        .output("grad_q", layout.by_query(binder.result(0)))
        .output("grad_k", layout.by_key(binder.result(1)))
        .output("grad_v", layout.by_key(binder.result(2)));
    if (binder.flag({"grad_input_mask", 3}))
      leave_unproven(binder, "the mask's gradient has no rule");
  };
}

// Its arithmetic is that of its inner calls, which are judged in full. What is left is how it
// passes on the mask, the scale and the heads, and a few queries of each head show that.
void bind_composite_attention(Binder& binder) {
  const Tensor& query = binder.tensor("query");
  const Tensor& out = binder.result_tensor(binder.result());
  const bool paired = query.rank() < 3 || !binder.flag("enable_gqa") ||
                      binder.tensor("key").shape().at(query.rank() - 3) ==
                          binder.tensor("value").shape().at(query.rank() - 3);
  if (binder.flag("dropout_p") || out.rank() > 4 || out.size() == 0 || !paired) return;
  const std::int64_t queries = query.shape().at(query.rank() - 2);
  const AttentionLayout layout(binder, std::max<std::int64_t>(queries / kCompositeQueries, 1));
  const bool on_gpu = find_value(binder.call().arguments, "query")->as<Operand>()->device != "cpu";
  check_scores(binder, "attention", layout, {.mask = "attn_mask", .splits_float32 = on_gpu})
      .input("v", layout.by_key("value"))
      .output("out", layout.by_query(binder.result()));
}

}  // namespace

void add_attention_bindings(Bindings& bindings) {
  const std::map<std::string, AttentionKernel> kernels{
      {"flash_attention_for_cpu", {.mask = "attn_mask"}},
      {"flash_attention", {.mask = "attn_mask", .causal_from_the_end = true}},
      {"efficient_attention", {.mask = "attn_bias", .grad = "grad_out_", .splits_float32 = true}},
      {"cudnn_attention", {.mask = "attn_bias"}}};
  for (const auto& [name, kernel] : kernels) {
    bindings["aten::_scaled_dot_product_" + name] = fused_forward(kernel);
    bindings["aten::_scaled_dot_product_" + name + "_backward"] = fused_backward(kernel);
  }
  bindings["aten::scaled_dot_product_attention"] = bind_composite_attention;
}

}  // namespace samebits::aten
