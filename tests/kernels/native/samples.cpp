#include "tests/kernels/native/samples.h"

#include <cmath>

#include "core/hash.h"
#include "suites/answers/script.h"

namespace samebits::test {
namespace {

constexpr std::array kData{Data::ordinary, Data::cancelling, Data::wide, Data::subnormal,
                           Data::nonfinite};

Tensor magnitudes(const Tensor& tensor) {
  std::vector<double> values = tensor.values();
  for (double& value : values) value = std::abs(value);
  return tensor.with_values(values);
}

class Calls {
 public:
  Calls(Format format, Layout layout) : format_(format), layout_(layout) {
    for (const Data data : kData) {
      data_ = data;
      add_sums();
      add_products();
      add_draws();
      add_steps();
    }
    // Three passes of a sum, and two groups of chains.
    data_ = Data::ordinary;
    calls_.push_back({"sum", {{"x", make("x", {(1 << 20) + 1031})}}});
    add_matmul(1, 65536 + 300, 2);
  }

  [[nodiscard]] const std::vector<Call>& all() const { return calls_; }

 private:
  [[nodiscard]] Tensor make(std::string_view name, const Shape& shape) const {
    return sample(name, format_, shape, data_, layout_);
  }

  void add_sums() {
    for (const std::int64_t n : {0, 1, 31, 32, 33, 1023, 1024, 1025, 9001}) {
      calls_.push_back({"sum", {{"x", make("x", {n})}}});
      calls_.push_back({"dot", {{"a", make("a", {n})}, {"b", make("b", {n})}}});
    }
    for (const Shape& shape : {Shape{9, 1031}, Shape{3, 5, 7}, Shape{0, 4}}) {
      const Tensor x = make("x", shape);
      calls_.push_back({"sum", {{"x", x}}});
      for (const double dim : {0, 1}) calls_.push_back({"sum", {{"x", x}}, {{"dim", dim}}});
    }
  }

  void add_matmul(std::int64_t m, std::int64_t k, std::int64_t n) {
    calls_.push_back({"matmul", {{"a", make("a", {m, k})}, {"b", make("b", {k, n})}}});
  }

  void add_products() {
    add_matmul(0, 3, 2);
    add_matmul(2, 0, 3);
    add_matmul(1, 1, 1);
    add_matmul(65, 5, 67);
    add_matmul(2, 256, 3);
    add_matmul(3, 515, 17);
  }

  void add_draws() {
    for (const Shape& shape : {Shape{0}, Shape{5}, Shape{33, 67}}) {
      for (const double p : {0.0, 0.3, 1.0}) {
        Call call = dropout_call(make("x", shape), p);
        call.inputs["grad_out"] = make("grad_out", shape);
        calls_.push_back(call);
        call.attributes["inplace"] = 1.0;
        calls_.push_back(call);
      }
      calls_.push_back({"uniform", {{"x", make("x", shape)}}, {{"low", -0.7}, {"high", 3.0}}});
    }
  }

  void add_steps() {
    for (const Shape& shape : {Shape{0}, Shape{33, 67}}) {
      Call call = adam_call(format_, shape, data_, layout_);
      calls_.push_back(call);
      call.inputs["v_max"] = magnitudes(make("v_max", shape));
      call.attributes["weight_decay"] = 0.1;
      call.attributes["step"] = 1000.0;
      calls_.push_back(call);
      call.operation = "adamw";
      calls_.push_back(call);
    }
  }

  Format format_;
  Layout layout_;
  Data data_ = Data::ordinary;
  std::vector<Call> calls_;
};

const std::vector<Call>& sample_calls(Format format, Layout layout) {
  static std::map<std::pair<Format, Layout>, Calls> made;
  return made.try_emplace({format, layout}, format, layout).first->second.all();
}

template <class Answer>
Answers by_family(Answer answer) {
  Answers all;
  for (const answers::Family& family : answers::families()) {
    for (const Data data : answers::kData)
      all[std::string(family.name) + "/" + std::string(name_of(data))] = answer(family, data);
  }
  return all;
}

}  // namespace

Tensor sample(std::string_view name, Format format, const Shape& shape, Data data, Layout layout) {
  Random random(std::string(name) + shape_text(shape));
  const Tensor dense =
      Tensor::of(format, shape, make_values(data, format, 1, element_count(shape), random));
  return layout == Layout::transposed && shape.size() < 2 ? dense : laid_out(dense, layout);
}

Tensor filled(Format format, const Shape& shape, double value) {
  return Tensor::of(format, shape, std::vector<double>(element_count(shape), value));
}

Call dropout_call(const Tensor& x, double p) {
  return {"dropout", {{"x", x}, {"grad_out", x}}, {{"p", p}, {"training", 1.0}}};
}

Call adam_call(Format format, const Shape& shape, Data data, Layout layout) {
  return {"adam",
          {{"p", sample("p", format, shape, data, layout)},
           {"g", sample("g", format, shape, data, layout)},
           {"m", sample("m", format, shape, data, layout)},
           {"v", magnitudes(sample("v", format, shape, data, layout))}},
          {{"step", 3.0},
           {"lr", 1e-3},
           {"beta1", 0.9},
           {"beta2", 0.999},
           {"eps", 1e-8},
           {"weight_decay", 0.0},
           {"path", "fused"}}};
}

Answers answers_of(const Run& run, Layout layout) {
  std::map<std::string, Hash> hashes;
  for (const Format format : kFloatFormats) {
    run({"seed", {}, {{"seed", 0x1p40 + 7}}});
    for (const Call& call : sample_calls(format, layout)) {
      hashes[call.operation + "/" + std::string(name_of(format))].add(run(call));
    }
  }
  Answers answers;
  for (const auto& [name, hash] : hashes) answers[name] = hash.text();
  return answers;
}

Answers operator_answers_of(const Run& run, Layout layout) {
  return by_family([&](const answers::Family& family, Data data) {
    answers::Script script(family.name, data, layout, run);
    family.run(script);
    return script.answer();
  });
}

Answers known_operator_answers() {
  return by_family([](const answers::Family& family, Data data) {
    return answers::known_answer(family.name, data);
  });
}

}  // namespace samebits::test
