#include "suites/catalog.h"

#include <algorithm>
#include <map>

#include "suites/answers/script.h"
#include "suites/layers/layers.h"

namespace samebits {
namespace {

constexpr std::int64_t kMillion = 1048573;  // the last prime below 2^20
constexpr std::int64_t kLongest = std::int64_t{1} << 24;

struct Form {
  Shape shape;
  Attributes options;
};
using Forms = std::vector<Form>;

// The full selection is every combination of these. The default one takes each of `forms` once in
// each format, while data and layout take turns.
struct Family {
  std::string operation;
  std::vector<Data> data;
  Forms forms;
  Forms full_forms;
};

const std::vector<Data> kEveryData{Data::ordinary, Data::cancelling, Data::wide, Data::subnormal,
                                   Data::nonfinite};

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Forms vectors(const Shape& lengths, const Attributes& options = {}) {
  Forms forms;
  for (const std::int64_t length : lengths) forms.push_back({{length}, options});
  return forms;
}

Form along(Shape shape, double dim) { return {std::move(shape), {{"dim", dim}}}; }

std::vector<Layout> layouts_for(const Shape& shape) {
  if (element_count(shape) == 0) return {Layout::contiguous};
  std::vector<Layout> layouts{Layout::contiguous, Layout::sliced, Layout::misaligned};
  if (shape.size() > 1) layouts.push_back(Layout::transposed);
  return layouts;
}

class Catalog {
 public:
  void add(const Case& c) {
    const auto [place, is_new] = places_.try_emplace(c.id(), cases_.size());
    if (is_new) cases_.push_back(c);
    cases_[place->second].tier = std::min(cases_[place->second].tier, c.tier);
  }

  // Sibling families pass different offsets, so that together they cover more combinations.
  void add(const Family& family, std::size_t offset = 0) {
    for (const Format format : kFloatFormats) {
      std::size_t turn = offset++;
      for (const Form& form : family.forms) {
        const std::vector<Layout> layouts = layouts_for(form.shape);
        const bool empty = element_count(form.shape) == 0;
        // Quick runs take every third small case; which ones shifts with the format.
        const bool quick = turn % 3 == 0 && element_count(form.shape) < 20000;
        add({family.operation, format,
             empty ? Data::ordinary : family.data[turn % family.data.size()], form.shape,
             layouts[(turn + (turn / family.data.size())) % layouts.size()], form.options,
             quick ? Tier::quick : Tier::standard});
        ++turn;
      }
      for (const Form& form : joined(family.forms, family.full_forms)) {
        add_combinations(family, format, form);
      }
    }
  }

  std::vector<Case> take() {
    std::map<std::string, std::size_t> order;
    for (const Case& c : cases_) order.try_emplace(c.operation, order.size());
    std::ranges::stable_sort(cases_, {}, [&](const Case& c) { return order[c.operation]; });
    return std::move(cases_);
  }

 private:
  void add_combinations(const Family& family, Format format, const Form& form) {
    for (const Data data : family.data) {
      if (element_count(form.shape) == 0 && data != Data::ordinary) continue;
      for (const Layout layout : layouts_for(form.shape)) {
        add({family.operation, format, data, form.shape, layout, form.options});
      }
    }
  }

  std::vector<Case> cases_;
  std::map<std::string, std::size_t> places_;
};

// Around SIMD widths, unrolled loops, CUDA warps and blocks, and ATen's 32,768-element grain.
const Shape kLengths{0, 1, 7, 16, 31, 33, 257, 1021, 4099, 65537};
const Shape kMoreLengths{2, 15, 17, 64, 127, 256, 4096, 32768};

void add_lane_operations(Catalog& catalog) {
  const Forms matrices{along({33, 257}, 1), along({257, 33}, 0), along({3, 4099}, 1),
                       along({1021, 5}, 0), along({3, 31, 17}, 1)};
  const Forms more_matrices{along({0, 7}, 0), along({0, 7}, 1), along({64, 1}, 1),
                            along({64, 64}, 0)};
  const std::vector<std::pair<std::string, std::vector<Data>>> operations{
      {"sum", {Data::stepped}},    {"mean", {}},       {"var", {Data::offset}},
      {"norm", {Data::constant}},  {"cumsum", {}},     {"logsumexp", {Data::offset}},
      {"softmax", {Data::offset}}, {"scatter_add", {}}};
  for (const auto& [operation, more_data] : operations) {
    const bool needs_dim =
        operation == "cumsum" || operation == "softmax" || operation == "scatter_add";
    const Attributes whole = needs_dim ? Attributes{{"dim", 0.0}} : Attributes{};
    Forms forms = joined(vectors(kLengths, whole), matrices);
    if (!needs_dim) forms.push_back({{67, 129}, {}});
    catalog.add(Family{operation, joined(kEveryData, more_data), forms,
                       joined(vectors(kMoreLengths, whole), more_matrices)});
    catalog.add(Case{operation,
                     Format::float32,
                     Data::ordinary,
                     {4099},
                     Layout::contiguous,
                     whole,
                     Tier::quick});
  }
}

void add_products(Catalog& catalog) {
  catalog.add(Family{"dot", kEveryData, vectors(kLengths), vectors(kMoreLengths)});
  const Forms forms{{{1, 1, 1}},    {{3, 0, 5}},    {{7, 31, 5}},   {{16, 16, 16}}, {{33, 65, 17}},
                    {{1, 257, 33}}, {{33, 257, 1}}, {{5, 4099, 7}}, {{64, 128, 48}}};
  catalog.add(Family{"matmul", kEveryData, forms, {{{0, 3, 5}}, {{2, 32768, 3}}, {{67, 131, 61}}}});
  catalog.add(Case{.operation = "dot", .shape = {4099}, .tier = Tier::quick});
  catalog.add(Case{.operation = "matmul", .shape = {33, 65, 17}, .tier = Tier::quick});
  catalog.add(Case{.operation = "matmul", .shape = {256, 512, 256}, .tier = Tier::standard});
  for (const Format format : kFloatFormats) {
    catalog.add(Case{.operation = "matmul", .format = format, .shape = {512, 512, 512}});
  }
}

// The longest cases cost seconds each, so they come in one layout and few kinds of data.
void add_long_reductions(Catalog& catalog) {
  const auto add = [&](const char* operation, Format format, Data data, std::int64_t length,
                       Tier tier) {
    Case c{operation, format, data, {length}, Layout::contiguous, {}, tier};
    if (c.operation == "cumsum" || c.operation == "softmax") c.options = {{"dim", 0.0}};
    catalog.add(c);
  };
  add("sum", Format::float32, Data::ordinary, kLongest, Tier::standard);
  add("sum", Format::float16, Data::stepped, 65537, Tier::standard);
  add("norm", Format::float32, Data::constant, kMillion, Tier::standard);
  for (const char* operation : {"mean", "var", "dot"}) {
    add(operation, Format::float32, Data::ordinary, kMillion, Tier::standard);
  }
  for (const Format format : kFloatFormats) {
    for (const Data data : {Data::ordinary, Data::cancelling, Data::constant}) {
      for (const char* operation : {"sum", "mean", "norm", "dot"}) {
        add(operation, format, data, kLongest, Tier::full);
      }
      for (const char* operation :
           {"sum", "mean", "norm", "dot", "var", "cumsum", "logsumexp", "softmax"}) {
        add(operation, format, data, kMillion, Tier::full);
      }
    }
  }
}

void add_random(Catalog& catalog) {
  Forms forms;
  Forms more;
  for (const double inplace : {0.0, 1.0}) {
    const auto form = [&](Shape shape, double p, double training = 1) {
      return Form{std::move(shape), {{"p", p}, {"inplace", inplace}, {"training", training}}};
    };
    forms = joined(forms, {form({65537}, 0.1), form({31}, 0.5), form({257}, 0), form({257}, 1),
                           form({257}, 0.5, 0), form({64, 65}, 0.5), form({0}, 0.5)});
    more = joined(more, {form({1}, 0.5), form({4096}, 0.9)});
    // Long enough for GPUs with different numbers of multiprocessors to part.
    catalog.add(Case{.operation = "dropout",
                     .shape = {1 << 20},
                     .options = form({}, 0.3).options,
                     .tier = inplace == 0 ? Tier::standard : Tier::full});
  }
  catalog.add(Family{
      "dropout", {Data::ordinary, Data::wide, Data::subnormal, Data::nonfinite}, forms, more});

  const Attributes unit{{"low", 0.0}, {"high", 1.0}};
  const Attributes centred{{"low", -0.3}, {"high", 0.3}};
  catalog.add(Family{"uniform",
                     {Data::ordinary},
                     {{{262144}, unit}, {{4099}, centred}, {{33, 65}, unit}},
                     {{{65537}, centred}, {{127}, unit}}});
  catalog.add(Family{"normal", {Data::ordinary}, {{{4099}}, {{33, 65}}}, {{{127}}}});
  for (const Format format : kFloatFormats) {
    // Enough draws for a missing tail beyond four standard deviations to show.
    catalog.add(
        Case{.operation = "normal", .format = format, .shape = {1 << 20}, .tier = Tier::standard});
  }
}

void add_adam(Catalog& catalog) {
  for (const char* operation : {"adam", "adamw"}) {
    const double decay = std::string_view(operation) == "adamw" ? 0.1 : 0;
    std::size_t sibling = 0;
    for (const char* path : {"single", "foreach", "fused", "libtorch"}) {
      const auto form = [&](Shape shape, Attributes options) {
        options.emplace("path", path);
        if (decay != 0) options.emplace("weight_decay", decay);
        return Form{std::move(shape), std::move(options)};
      };
      const Forms forms{form({1021}, {{"step", 1.0}}),
                        form({1021}, {{"step", 1000.0}, {"lr", 1e-5}}),
                        form({17, 33}, {{"step", 10.0}, {"weight_decay", 0.01}}),
                        form({257}, {{"step", 3.0}, {"amsgrad", 1.0}}),
                        form({31}, {{"step", 100000.0}}),
                        form({127}, {{"warmup", 8.0}})};
      const Forms more{form({0}, {{"step", 1.0}}), form({1}, {{"step", 2.0}})};
      catalog.add(Family{operation, joined(kEveryData, {Data::tiny}), forms, more}, sibling++);
      const auto add = [&](const Form& f, Layout layout, Tier tier) {
        catalog.add(
            Case{operation, Format::float32, Data::ordinary, f.shape, layout, f.options, tier});
      };
      add(forms[1], Layout::contiguous, Tier::quick);
      add(form({65537}, {{"step", 10.0}}), Layout::contiguous,
          decay == 0 ? Tier::standard : Tier::full);
      add(form({17, 33}, {{"step", 1.0}, {"layout_of", "g"}}), Layout::transposed, Tier::standard);
    }
  }
  for (const char* operation : {"sqrt", "exp", "log", "tanh", "erf"}) {
    catalog.add(Family{operation,
                       {Data::ordinary, Data::wide, Data::subnormal, Data::nonfinite},
                       {{{4099}}, {{1021}}, {{257}}, {{31, 33}}},
                       vectors({0, 1, 31})});
    catalog.add(Case{.operation = operation, .shape = {4099}, .tier = Tier::quick});
  }
}

void add_training(Catalog& catalog) {
  for (const Format format : kFloatFormats) {
    const auto add = [&](Shape shape, Attributes options, Tier tier) {
      catalog.add(Case{"train_mlp", format, Data::ordinary, std::move(shape), Layout::contiguous,
                       std::move(options), tier});
    };
    const Tier small = format == Format::float32 ? Tier::quick : Tier::standard;
    add({8, 32, 32}, {}, Tier::standard);
    add({6, 8, 12}, {{"mpfr", 1.0}}, small);
    add({4, 8, 12}, {{"resume_after", 2.0}}, small);
    add({1, 64, 24}, {{"parts", 4.0}}, small);
    add({24, 48, 67}, {}, Tier::full);
  }
}

void add_models(Catalog& catalog) {
  for (const char* operation : {"train_cnn", "train_transformer"}) {
    for (const Format format : {Format::float32, Format::bfloat16, Format::float16}) {
      Case c{.operation = operation, .format = format, .shape = {2, 6, 16}, .tier = Tier::standard};
      if (format != Format::float32) c.options["autocast"] = 1.0;
      catalog.add(c);
      c.shape = {6, 32, 48};
      c.tier = Tier::full;
      catalog.add(c);
    }
  }
}

// The layouts take turns, and each gives the same answer.
void add_known_answers(Catalog& catalog) {
  constexpr std::array kLayouts{Layout::contiguous, Layout::transposed, Layout::sliced,
                                Layout::channels_last};
  std::size_t first = 0;
  for (const answers::Family& family : answers::families()) {
    for (std::size_t turn = first++; const Data data : answers::kData) {
      const Layout usual =
          data == Data::ordinary ? Layout::contiguous : kLayouts[++turn % kLayouts.size()];
      const Tier tier = data == Data::ordinary ? Tier::quick : Tier::standard;
      for (const Layout layout : kLayouts) {
        catalog.add(Case{kKnownAnswers,
                         Format::float32,
                         data,
                         {},
                         layout,
                         {{"of", std::string(family.name)}},
                         layout == usual ? tier : Tier::full});
      }
    }
  }
}

}  // namespace

const std::vector<Case>& catalog() {
  static const std::vector<Case> cases = [] {
    Catalog all;
    add_lane_operations(all);
    add_products(all);
    add_long_reductions(all);
    add_random(all);
    add_adam(all);
    for (const Case& c : layer_cases()) all.add(c);
    add_training(all);
    add_models(all);
    add_known_answers(all);
    return all.take();
  }();
  return cases;
}

}  // namespace samebits
