// Each loss is a formula for one element, and then a sum.
#include <algorithm>

#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

// ATen's numbers.
enum class Pooled : std::uint8_t { none, mean, sum };

Pooled pooling_of(const Context& c) { return static_cast<Pooled>(c.integer("reduction")); }

void give_loss(Context& c, const Array& each, const Input& count) {
  if (pooling_of(c) == Pooled::none) return c.give(each);
  const Array total = sum_of_all(c, each);
  c.give(pooling_of(c) == Pooled::mean ? map(c, Formula::divide, {total, count}) : total);
}

void give_loss(Context& c, Formula formula, Inputs inputs) {
  const Array each = map(c, formula, inputs);
  give_loss(c, each, static_cast<double>(size_of(each)));
}

// What the mean leaves of each element's gradient.
double share_of(const Context& c) {
  return pooling_of(c) == Pooled::mean ? 1 / static_cast<double>(size_of(c.array("self"))) : 1;
}

void huber(Context& c, double delta, double divisor) {
  require(delta > 0, "the loss needs a positive bound, but got {}", delta);
  give_loss(c, Formula::huber, {c.array("self"), c.array("target"), delta, divisor});
}

void smooth_l1(Context& c) {
  const double beta = c.real("beta");
  if (beta != 0) return huber(c, beta, beta);
  give_loss(c, Formula::absolute,
            {map(c, Formula::add, {c.array("self"), c.array("target"), -1.0})});
}

void smooth_l1_backward(Context& c) {
  const double beta = c.real("beta");
  const Array& g = c.array("grad_output");
  if (beta == 0)
    return give_map(c, Formula::sign_backward,
                    {g, c.array("self"), c.array("target"), share_of(c)});
  give_map(c, Formula::huber_backward,
           {g, c.array("self"), c.array("target"), beta, share_of(c) / beta});
}

void require_probabilities(Context& c, std::string_view name) {
  const std::vector<double> values = c.read_reals(c.array(name));
  require(std::ranges::all_of(values, [](double p) { return p >= 0 && p <= 1; }),
          "all elements of '{}' must be between 0 and 1", name);
}

void binary_entropy(Context& c) {
  require_probabilities(c, "self");
  require_probabilities(c, "target");
  give_loss(c, Formula::binary_entropy,
            {c.array("self"), c.array("target"), c.input_or("weight", 1)});
}

// The labels of `self`, which is classes, batch x classes, or batch x classes x space.
struct Labels {
  Entries places;  // from a label's place in `self` to its own; the ignored have none
  Array weights;   // zero for the ignored

  explicit Labels(Context& c) {
    const Array& x = c.reals("self");
    const Array& target = c.array("target");
    require(rank_of(x) > 0, "the input must have a dimension of classes");
    const int class_dim = rank_of(x) == 1 ? 0 : 1;
    const Dims shape = joined(part_of(x.shape, 0, class_dim), part_of(x.shape, class_dim + 1));
    if (target.shape != shape && (rank_of(x) > 1 || size_of(target) != 1)) {
      throw Error(fmt::format("an input of size {} needs a target of size {}, but got {}",
                              text_of(x.shape), text_of(shape), text_of(target.shape)));
    }
    const Index classes = x.shape[class_dim];
    const Index space = product_of(part_of(x.shape, class_dim + 1));
    const std::vector<Index> labels = c.read_indices(target);
    const bool weighted = c.has("weight");
    const Index ignored = c.integer("ignore_index");
    Entries chosen;
    for (Index i = 0; i < std::ssize(labels); ++i) {
      const Index label = labels[static_cast<std::size_t>(i)];
      if (label == ignored) continue;
      if (label < 0 || label >= classes)
        throw BadIndex(fmt::format("Target {} is out of bounds.", label));
      places.add(i, (((i / space * classes) + label) * space) + (i % space));
      chosen.add(i, weighted ? label : 0);
    }
    const Array table = weighted ? reshaped(dense(c, c.reals("weight")), dims_of({classes}))
                                 : filled(c, dims_of({1}), 1);
    weights = reshaped(mixed(c, table, 0, std::ssize(labels), chosen), shape);
  }
};

void likelihood(Context& c) {
  const Labels labels(c);
  const Array picked =
      mixed(c, flat(dense(c, c.array("self"))), 0, size_of(labels.weights), labels.places);
  const Array each = map(c, Formula::add_product,
                         {0.0, reshaped(picked, labels.weights.shape), labels.weights, -1.0});
  const bool counts = pooling_of(c) != Pooled::none || rank_of(each) == 0;
  const Array total_weight = counts ? sum_of_all(c, labels.weights) : filled(c, {}, 0);
  give_loss(c, each, total_weight);
  c.give(total_weight);
}

void likelihood_backward(Context& c) {
  Labels labels(c);
  const Array& x = c.array("self");
  Array g = c.array("grad_output");
  if (size_of(g) == 1) g = reshaped(g, {});
  if (pooling_of(c) == Pooled::mean) g = map(c, Formula::divide, {g, c.array("total_weight")});
  map_to(c, labels.weights, Formula::multiply_three, {labels.weights, g, -1.0});
  std::swap(labels.places.targets, labels.places.sources);
  c.give(reshaped(mixed(c, flat(labels.weights), 0, size_of(x), labels.places), x.shape));
}

}  // namespace

Kernels loss_kernels() {
  constexpr Typing kTyping = Typing::floating;
  return {
      {"nll_loss_forward", Typing::uniform, likelihood},
      {"nll_loss2d_forward", Typing::uniform, likelihood},
      {"nll_loss_backward", Typing::uniform, likelihood_backward},
      {"nll_loss2d_backward", Typing::uniform, likelihood_backward},
      {"mse_loss", kTyping,
       [](Context& c) {
         give_loss(c, Formula::squared_error, {c.array("self"), c.array("target")});
       }},
      {"mse_loss_backward", kTyping,
       [](Context& c) {
         give_map(c, Formula::error_backward,
                  {c.array("grad_output"), c.array("self"), c.array("target"), 2 * share_of(c)});
       }},
      {"huber_loss", kTyping, [](Context& c) { huber(c, c.real("delta"), 1); }},
      {"huber_loss_backward", kTyping,
       [](Context& c) {
         give_map(c, Formula::huber_backward,
                  {c.array("grad_output"), c.array("self"), c.array("target"), c.real("delta"),
                   share_of(c)});
       }},
      {"smooth_l1_loss", kTyping, smooth_l1},
      {"smooth_l1_loss_backward", kTyping, smooth_l1_backward},
      {"binary_cross_entropy", kTyping, binary_entropy},
      {"binary_cross_entropy_backward", kTyping,
       [](Context& c) {
         give_map(c, Formula::binary_entropy_backward,
                  {c.array("grad_output"), c.array("self"), c.array("target"),
                   c.input_or("weight", 1), share_of(c)});
       }},
      {"binary_cross_entropy_with_logits", kTyping,
       [](Context& c) {
         give_loss(c, Formula::logit_entropy,
                   {c.array("self"), c.array("target"), c.input_or("weight", 1),
                    c.input_or("pos_weight", 1)});
       }},
  };
}

}  // namespace samebits::operators
