// Known answers: products, convolutions, norms, losses, scatters and pooling. Any change here
// changes them.
#include "suites/answers/script.h"

namespace samebits::answers {
namespace {

const Named kAllGradients{"output_mask", List{true, true, true}};

Value like(Script& s, const Value& model) { return s.reals(shape_of(model), Data::ordinary); }

Value each(std::size_t count, std::int64_t value) { return ints(Shape(count, value)); }

struct Convolution {
  Shape input;
  Shape weight;
  Shape stride;
  std::int64_t padding = 0;
  std::int64_t dilation = 1;
  std::int64_t groups = 1;
  bool transposed = false;
};

void run_interpolation(Script& s, const std::string& name, std::size_t space,
                       const Arguments& options) {
  Shape from{2, 2, 5, 6, 7};
  Shape to{8, 4, 9};
  from.resize(2 + space);
  to.resize(space);
  const Arguments sizes = Arguments{{"output_size", ints(to)}} + options;
  const Value y = s.call(name, Arguments{{"self", s.reals(from)}} + sizes)[0];
  s.call(name + "_backward",
         Arguments{{"grad_output", like(s, y)}, {"input_size", ints(from)}} + sizes);
}

void run_image_resizing(Script& s) {
  const Named corners{"align_corners", false};
  for (const char* name :
       {"upsample_bicubic2d", "_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"}) {
    run_interpolation(s, name, 2, {corners});
    s.call(name, {{"self", s.indices({1, 3, 9, 7}, 256, Format::uint8)},
                  {"output_size", ints({4, 11})},
                  corners});
  }
}

void run_resampling(Script& s, std::size_t space) {
  const std::string ending = std::to_string(space) + "d";
  run_interpolation(s, "upsample_nearest" + ending, space, {});
  run_interpolation(s, "_upsample_nearest_exact" + ending, space, {});
  constexpr std::array kLinear{"upsample_linear", "upsample_bilinear", "upsample_trilinear"};
  run_interpolation(s, kLinear.at(space - 1) + ending, space, {{"align_corners", space == 3}});
  if (space == 2) run_image_resizing(s);
  Shape shape(2 + space, 4);
  const Named x{"self", s.reals(shape)};
  std::fill(shape.begin() + 2, shape.end(), 8);
  for (const char* name : {"reflection_pad", "replication_pad"}) {
    s.call(name + ending + "_backward",
           {{"grad_output", s.reals(shape)}, x, {"padding", each(2 * space, 2)}});
  }
}

void run_windows(Script& s, std::size_t space) {
  const std::string ending = std::to_string(space) + "d";
  const Named x{"self", s.reals(space == 2 ? Shape{2, 3, 10, 9} : Shape{2, 2, 5, 6, 7})};
  const Arguments window{
      {"kernel_size", each(space, 3)}, {"stride", each(space, 2)}, {"padding", each(space, 1)}};
  for (const bool ragged : {false, true}) {
    const Arguments options =
        window + Arguments{{"ceil_mode", ragged}, {"count_include_pad", !ragged}};
    const Value y = s.call("avg_pool" + ending, Arguments{x} + options)[0];
    s.call("avg_pool" + ending + "_backward", Arguments{{"grad_output", like(s, y)}, x} + options);
  }
  const Arguments adaptive{x, {"output_size", each(space, 4)}};
  s.call("adaptive_avg_pool" + ending + ".out", adaptive);
  const Named g{"grad_output", like(s, s.call("_adaptive_avg_pool" + ending, adaptive)[0])};
  s.call("_adaptive_avg_pool" + ending + "_backward", {g, x});
  // Any indices will do, and these meet often.
  const Named indices{"indices", s.indices(shape_of(g.value), 11)};
  s.call("adaptive_max_pool" + ending + "_backward", {g, x, indices});
  s.call("max_pool" + ending + "_with_indices_backward",
         Arguments{g, x} + window +
             Arguments{{"dilation", each(space, 1)}, {"ceil_mode", false}, indices});
}

}  // namespace

void run_products(Script& s) {
  // Tiles with ragged edges, few rows, few columns, and several chains.
  for (const Shape& sizes :
       {Shape{53, 70, 83}, Shape{1, 528, 70}, Shape{7, 300, 48}, Shape{37, 260, 1}}) {
    s.call("mm", {{"self", s.reals({sizes[0], sizes[1]})},
                  {"mat2", s.reals({sizes[1], sizes[2]}, Data::ordinary)}});
  }
  const Named addend{"self", s.reals({17})};
  const Arguments scales{{"beta", 0.7}, {"alpha", -1.3}};
  const Arguments batches{{"batch1", s.reals({3, 9, 33})},
                          {"batch2", s.reals({3, 33, 17}, Data::ordinary)}};
  s.call("bmm", {{"self", batches[0].value}, {"mat2", batches[1].value}});
  for (const char* name : {"baddbmm", "addbmm"}) s.call(name, Arguments{addend} + batches + scales);
  s.call("addmm", {addend,
                   {"mat1", s.reals({9, 33})},
                   {"mat2", s.reals({33, 17}, Data::ordinary)},
                   {"beta", 1},
                   {"alpha", 1}});
  const Value matrix = s.reals({17, 33});
  const Value vector = s.reals({33}, Data::ordinary);
  s.call("mv", {{"self", matrix}, {"vec", vector}});
  s.call("addmv", Arguments{addend, {"mat", matrix}, {"vec", vector}} + scales);
  s.call("addr", Arguments{addend, {"vec1", vector}, {"vec2", s.reals({17})}} + scales);
  s.call("dot", {{"self", s.reals({2051})}, {"tensor", s.reals({2051}, Data::ordinary)}});
  s.call("vdot", {{"self", vector}, {"other", s.reals({33})}});
}

void run_convolutions(Script& s) {
  const std::vector<Convolution> all{{{3, 5, 9, 19}, {7, 5, 3, 3}, {1, 1}, 1},
                                     {{2, 6, 11, 10}, {4, 3, 3, 2}, {2, 3}, 2, 2, 2},
                                     {{2, 4, 8, 8}, {4, 1, 3, 3}, {2, 2}, 1, 1, 4},
                                     {{2, 31, 21}, {3, 31, 9}, {1}},
                                     {{1, 2, 4, 5, 6}, {3, 2, 2, 3, 1}, {1, 2, 2}, 1},
                                     {{2, 4, 5, 6}, {4, 3, 4, 3}, {2, 2}, 1, 1, 2, true}};
  for (const Convolution& form : all) {
    const std::size_t space = form.stride.size();
    const std::int64_t channels = form.transposed ? form.weight[1] * form.groups : form.weight[0];
    const Arguments operands{{"input", s.reals(form.input)},
                             {"weight", s.reals(form.weight, Data::ordinary)}};
    const Arguments options{{"stride", ints(form.stride)},
                            {"padding", each(space, form.padding)},
                            {"dilation", each(space, form.dilation)},
                            {"transposed", form.transposed},
                            {"output_padding", each(space, form.transposed ? 1 : 0)},
                            {"groups", form.groups}};
    const Value y = s.call(space == 1 ? "_convolution" : "convolution",
                           operands + Arguments{{"bias", s.reals({channels})}} + options)[0];
    s.call("convolution_backward", Arguments{{"grad_output", like(s, y)}} + operands +
                                       Arguments{{"bias_sizes", ints({channels})}} + options +
                                       Arguments{kAllGradients});
  }
}

void run_norms(Script& s) {
  const Shape shape{5, 6, 7, 35};
  const Named x{"input", s.reals(shape)};
  const Named g{"grad_out", s.reals(shape, Data::ordinary)};
  const Named eps{"eps", 1e-5};
  const auto parameters = [&](std::int64_t count) {
    return Arguments{{"weight", s.reals({count}, Data::ordinary)},
                     {"bias", s.reals({count}, Data::ordinary)}};
  };

  const Arguments layer = Arguments{x, {"normalized_shape", ints({35})}} + parameters(35);
  List y = s.call("native_layer_norm", layer + Arguments{eps});
  s.call("native_layer_norm_backward",
         Arguments{g} + layer + Arguments{{"mean", y[1]}, {"rstd", y[2]}, kAllGradients});

  const Arguments channel = parameters(6);
  const Arguments groups{{"N", 5}, {"C", 6}, {"HxW", 245}, {"group", 2}};
  y = s.call("native_group_norm", Arguments{x} + channel + groups + Arguments{eps});
  s.call("native_group_norm_backward", Arguments{g, x, {"mean", y[1]}, {"rstd", y[2]}, channel[0]} +
                                           groups + Arguments{kAllGradients});

  const Arguments running{{"running_mean", s.reals({6}, Data::ordinary)},
                          {"running_var", s.fractions({6})}};
  for (const bool training : {true, false}) {
    y = s.call(training ? "native_batch_norm" : "_native_batch_norm_legit",
               Arguments{x} + channel + running +
                   Arguments{{"training", training}, {"momentum", 0.1}, eps},
               {"running_mean", "running_var"});
    s.call("native_batch_norm_backward", Arguments{g, x, channel[0]} + running +
                                             Arguments{{"save_mean", y[1]},
                                                       {"save_invstd", y[2]},
                                                       {"train", training},
                                                       eps,
                                                       kAllGradients});
  }
}

void run_losses(Script& s) {
  const Shape shape{33, 37};
  const Arguments pair{{"self", s.reals(shape)}, {"target", s.reals(shape, Data::ordinary)}};
  const Arguments chances{
      {"self", s.fractions(shape)}, {"target", s.fractions(shape)}, {"weight", s.fractions({37})}};
  for (const int pooling : {0, 1, 2}) {
    const Named reduction{"reduction", pooling};
    const auto both = [&](const std::string& name, const Arguments& arguments) {
      s.call(name + "_backward",
             Arguments{{"grad_output", like(s, s.call(name, arguments)[0])}} + arguments);
    };
    both("mse_loss", pair + Arguments{reduction});
    both("huber_loss", pair + Arguments{reduction, {"delta", 0.7}});
    both("smooth_l1_loss", pair + Arguments{reduction, {"beta", 0.5 * pooling}});
    both("binary_cross_entropy", chances + Arguments{reduction});
    s.call("binary_cross_entropy_with_logits",
           {pair[0], chances[1], chances[2], {"pos_weight", s.fractions({37})}, reduction});
    for (const bool images : {false, true}) {
      const std::string name = images ? "nll_loss2d" : "nll_loss";
      const Arguments labelled{{"self", s.reals(images ? Shape{3, 7, 4, 5} : Shape{45, 7})},
                               {"target", s.indices(images ? Shape{3, 4, 5} : Shape{45}, 7)},
                               {"weight", images ? s.fractions({7}) : Value()},
                               reduction,
                               {"ignore_index", 2}};
      const List y = s.call(name + "_forward", labelled);
      s.call(name + "_backward", Arguments{{"grad_output", like(s, y[0])}} + labelled +
                                     Arguments{{"total_weight", y[1]}});
    }
  }
}

void run_scatters(Script& s) {
  const Named table{"self", s.reals({9, 19})};
  const Value rows = s.reals({60, 19});
  const Value tokens = s.indices({60}, 8);
  for (const bool scaled : {false, true}) {
    s.call("embedding_dense_backward", {{"grad_output", rows},
                                        {"indices", tokens},
                                        {"num_weights", 9},
                                        {"padding_idx", 3},
                                        {"scale_grad_by_freq", scaled}});
  }
  s.call("embedding_renorm_", {table, {"indices", tokens}, {"max_norm", 4.0}, {"norm_type", 2.0}});
  s.call("index_add_", {table, {"dim", 0}, {"index", tokens}, {"source", rows}, {"alpha", 0.3}});
  const Arguments scattered{table, {"dim", 0}, {"index", s.indices({50, 17}, 9)}, {"src", rows}};
  s.call("scatter_add", scattered);
  s.call("scatter.reduce", scattered + Arguments{{"reduce", std::string("add")}});
  s.call("scatter_reduce.two",
         scattered + Arguments{{"reduce", std::string("mean")}, {"include_self", false}});
  s.call("put_",
         {table, {"index", s.indices({60, 19}, 171)}, {"source", rows}, {"accumulate", true}});
  s.call("_index_put_impl_",
         {table, {"indices", List{tokens}}, {"values", rows}, {"accumulate", true}});
  s.call("_index_put_impl_", {{"self", s.reals({8, 19, 3})},
                              {"indices", List{tokens, Value(), s.indices({60}, 3)}},
                              {"values", rows},
                              {"accumulate", true}});
  s.call("unfold_backward", {{"grad_in", s.reals({5, 6, 4})},
                             {"input_sizes", ints({13, 6})},
                             {"dim", 0},
                             {"size", 4},
                             {"step", 2}});
  s.call("col2im", {{"self", s.reals({2, 18, 20})},
                    {"output_size", ints({8, 9})},
                    {"kernel_size", each(2, 3)},
                    {"dilation", each(2, 1)},
                    {"padding", each(2, 1)},
                    {"stride", each(2, 2)}});
}

void run_pooling(Script& s) {
  for (const std::size_t space : {2, 3}) run_windows(s, space);
  for (const std::size_t space : {1, 2, 3}) run_resampling(s, space);
}

}  // namespace samebits::answers
