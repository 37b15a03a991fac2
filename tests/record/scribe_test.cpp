// The Scribe on made-up calls, without PyTorch.
#include "record/calls/scribe.h"

#include <gmock/gmock.h>

#include <numeric>
#include <thread>

#include "record/fingerprint.h"

namespace samebits::record {
namespace {

using calls::Datum;

struct Array {
  explicit Array(std::vector<float> values) : values(std::move(values)) {}

  // A stretch of it, or all.
  View view(std::int64_t first = 0, std::int64_t count = -1) {
    const auto size = static_cast<std::int64_t>(values.size());
    return {.storage = this,
            .memory = reinterpret_cast<const std::byte*>(values.data()),
            .bytes = size * 4,
            .offset = first,
            .shape = &extents.emplace_back(count < 0 ? size : count),
            .strides = &stride,
            .rank = 1,
            .format = Format::float32,
            .requires_grad = learned,
            .fixed = shared,
            .foreign = shared};
  }

  std::vector<float> values;
  bool learned = false;
  bool shared = false;
  std::deque<std::int64_t> extents;
  std::int64_t stride = 1;
};

int hashes_taken = 0;

const calls::Services kServices{.summarise =
                                    [](const View& view, calls::Wants wants, calls::Summary& out) {
                                      hashes_taken += wants.hash ? 1 : 0;
                                      out = summary_of(view, wants);
                                      return true;
                                    },
                                .hold = [](void*) {},
                                .is_alive = [](void*) { return true; },
                                .release = [](void*) {}};

Recorder& recorder() {
  if (Recorder::current() == nullptr) {
    const auto folder = std::filesystem::path(testing::TempDir()) / "samebits-scribe-test";
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    leave_options(folder, {.trace = folder / "trace", .working_folder = folder});
    Recorder::start(folder);
  }
  return *Recorder::current();
}

class ScribeTest : public testing::Test {
 protected:
  ScribeTest() { recorder().begin_part({}); }

  Array& array(std::vector<float> values) { return arrays_.emplace_back(std::move(values)); }

  // `self` is written if the name ends in "_", and else `result` is returned. `kernel` does it.
  TensorPrint call(
      const std::string& name, std::vector<View> inputs, const View& result,
      const std::function<void()>& kernel = [] {}, double factor = 1) {
    const bool in_place = name.ends_with('_');
    const std::uint32_t op = scribe.meet({.name = "aten::" + name, .written = {"self"}});
    if (in_place) inputs.insert(inputs.begin(), result);
    std::vector<Datum> data;
    for (const View& view : inputs) {
      const bool is_self = in_place && data.empty();
      scribe.habits_of(op).add_slot(is_self ? "self" : "other", is_self ? calls::kChanged : 0);
      data.push_back(
          {Datum::Kind::tensor, static_cast<std::uint32_t>(data.size()), 0, 0, {}, view});
    }
    scribe.habits_of(op).add_slot("alpha", calls::kScalar);
    scribe.habits_of(op).add_slot("", calls::kReturned);
    data.push_back({Datum::Kind::real, static_cast<std::uint32_t>(data.size()), 0, factor});
    const auto slot = static_cast<std::uint32_t>(in_place ? 0 : data.size());
    const bool is_idle = name == "empty" || name == "set";
    OpenCall open;
    scribe.begin(open, op,
                 {.sight = is_idle ? calls::Sight::idle : calls::Sight::whole,
                  .grad_mode = true,
                  .next_node = node,
                  .within = op,
                  .module = {module.data(), module.size()}},
                 data);
    kernel();
    scribe.end(open, std::array{Datum{Datum::Kind::tensor, slot, 0, 0, {}, result}});
    scribe.close(open);
    return is_idle ? TensorPrint() : step.tensors.back();
  }

  // As the next call would read it.
  TensorPrint read(const View& view) {
    call("neg", {view}, array({0}).view());
    return step.inputs(step.calls.back()).front();
  }

  Scribe scribe{recorder(), kServices};
  Step& step = recorder().step();
  std::string module;
  std::uint64_t node = 0;

 private:
  std::deque<Array> arrays_;
};

TEST_F(ScribeTest, ARecipeSaysHowValuesWereMadeAndNotWhatTheyAre) {
  Array& x = array({1, 2});
  const TensorPrint one = call("exp", {x.view()}, array({2.7F, 7.4F}).view());
  const TensorPrint rounded = call("exp", {x.view()}, array({2.7F, 7.3F}).view());
  EXPECT_NE(one.hash, rounded.hash);
  EXPECT_EQ(one.recipe, rounded.recipe);
  EXPECT_NE(call("exp", {array({1, 3}).view()}, array({2.7F, 7.4F}).view()).recipe, one.recipe);
  EXPECT_NE(call("exp", {x.view()}, array({2.7F, 7.4F}).view(), [] {}, 2).recipe, one.recipe);
  EXPECT_EQ(step.calls.back().options, "");
}

TEST_F(ScribeTest, ACopyKeepsTheRecipeAndAPartHasItsOwn) {
  Array& made = array({3, 4});
  const TensorPrint first = call("exp", {array({1, 2}).view()}, made.view());
  Array& copy = array({0, 0});
  EXPECT_EQ(call("copy_", {made.view()}, copy.view(), [&] { copy.values = {3, 4}; }).recipe,
            first.recipe);
  EXPECT_EQ(step.calls.back().input_count, 1);
  EXPECT_EQ(read(copy.view(0, 1)).recipe, read(made.view(0, 1)).recipe);
  EXPECT_NE(read(made.view(1, 1)).recipe, read(made.view(0, 1)).recipe);
}

TEST_F(ScribeTest, MemoryHasNoHashUntilItIsWritten) {
  Array& x = array({7, 8, 9});
  call("empty", {}, x.view());
  call("fill_", {}, x.view(0, 2));
  call("fill_", {}, x.view(1, 1));
  EXPECT_NE(read(x.view(0, 1)).hash, 0);
  EXPECT_EQ(read(x.view()).hash, 0);
  EXPECT_EQ(call("clone", {x.view()}, array({7, 8, 9}).view()).hash, 0);
  call("fill_", {}, x.view(2, 1));
  EXPECT_NE(read(x.view()).hash, 0);
}

TEST_F(ScribeTest, AHashIsTakenOnceInAStep) {
  Array& x = array({3, 4});
  call("exp", {array({1, 2}).view()}, x.view());
  hashes_taken = 0;
  const TensorPrint before = read(x.view());
  EXPECT_EQ(hashes_taken, 1);  // of the result
  scribe.complete(step);
  x.values[0] = 5;
  const TensorPrint after = read(x.view());
  EXPECT_NE(after.hash, before.hash);
  EXPECT_TRUE(after.descent.outside);
}

TEST_F(ScribeTest, MemoryThatNumPyHasIsNotTrusted) {
  Array& x = array({3, 4});
  call("exp", {array({1, 2}).view()}, x.view());
  x.shared = true;
  x.values[1] = 5;
  const TensorPrint part = read(x.view(1, 1));
  EXPECT_EQ(part.recipe, part.hash);
  x.values[1] = 6;
  EXPECT_NE(read(x.view(1, 1)).hash, part.hash);
}

TEST_F(ScribeTest, ABufferIsReadAsTheStepFoundIt) {
  Array& count = array({0});
  call("add_", {}, count.view(), [&] { count.values = {1}; });
  const std::uint64_t loaded =
      call("copy_", {array({5}).view()}, count.view(), [&] { count.values = {5}; }).hash;
  module = "norm";
  call("add_", {}, count.view(), [&] { count.values = {6}; });
  const std::uint64_t last = call("add_", {}, count.view(), [&] { count.values = {7}; }).hash;
  scribe.enter(Role::buffer, "count", count.view(), false);
  scribe.enter(Role::buffer, "count", count.view(), true);
  scribe.complete(step);
  EXPECT_EQ(step.items.at(0).before->hash, loaded);
  EXPECT_EQ(step.items.at(0).before->sketch->norm, 5);
  EXPECT_EQ(step.items.at(0).after->hash, last);
  EXPECT_EQ(step.tensors.back().name, "count");
}

TEST_F(ScribeTest, TheBatchIsWhatEnteredTheModel) {
  Array& weight = array({1, 1});
  Array& buffer = array({2, 2});
  Array& x = array({3, 4});
  Array& scaled = array({6, 8});
  Array& mask = array({0, 1});
  weight.learned = true;
  module = "net";
  call("mul", {array({9, 9}).view(), weight.view()}, array({9, 9}).view());  // an evaluation
  node = 1;
  call("mul", {x.view()}, scaled.view());
  call("bernoulli", {}, mask.view());
  call("mul", {buffer.view(), mask.view(), scaled.view(), weight.view()}, array({0, 8}).view());
  scribe.node_runs(1);
  scribe.enter(Role::buffer, "buffer", buffer.view(), false);
  scribe.complete(step);
  ASSERT_EQ(step.items.size(), 2);
  EXPECT_EQ(step.items[1].name, "batch[0]");
  EXPECT_EQ(step.items[1].before->hash, summary_of(x.view(), {}).hash);
  EXPECT_FALSE(step.items[1].before->sketch);
  EXPECT_EQ(step.samples, 2);
}

TEST_F(ScribeTest, WhatATeacherMakesComesLastInTheBatch) {
  Array& weight = array({1, 1});
  Array& guess = array({6, 8});
  Array& target = array({5, 7});
  Array& labels = array({0, 1});
  weight.learned = true;
  module = "teacher";
  call("mm", {array({3, 4}).view(), array({2, 2}).view()}, guess.view());
  module = "";
  call("softmax", {guess.view()}, target.view());
  call("mul", {target.view(), labels.view(), weight.view()}, array({0, 7}).view());
  scribe.node_runs(0);
  scribe.complete(step);
  ASSERT_EQ(step.items.size(), 2);
  EXPECT_EQ(step.items[0].before->hash, summary_of(labels.view(), {}).hash);
  EXPECT_EQ(step.items[1].before->hash, summary_of(target.view(), {}).hash);
}

TEST_F(ScribeTest, AnotherProcessRecoversTheLineageOfSharedMemory) {
  Array& sent = array({3, 4});
  sent.shared = true;
  const TensorPrint made = call("exp", {array({1, 2}).view()}, sent.view());
  Ledger other(kServices, recorder().folder() / "lineages");
  Array& received = array({3, 4});
  received.shared = true;
  Memory& memory = other.memory_of(received.view());
  other.receive(memory, received.view());
  EXPECT_EQ(other.read(memory, received.view()).lineage.recipe, made.recipe);
}

TEST(Sampler, ALongSetUpLeavesTheFirstPassesTheirShare) {
  Sampler sampler;
  const auto admitted = [&](const Options& options, std::int64_t step, Stage stage) {
    int count = 0;
    for (int i = 0; i < 10000; ++i) count += sampler.admit(options, {step, stage, 0, 0, 9}) ? 1 : 0;
    return count;
  };
  EXPECT_LT(admitted({}, 1, Stage::set_up), 5000);
  EXPECT_EQ(admitted({}, 1, Stage::backward), 10000);
  EXPECT_THAT(admitted({}, 2, Stage::backward), testing::AllOf(testing::Gt(0), testing::Lt(100)));
  EXPECT_EQ(admitted({}, 2, Stage::optimizer), 10000);
  const Options chosen{.sample = false, .judged_steps = {{4, 4}}};
  EXPECT_EQ(admitted(chosen, 3, Stage::forward), 0);
  EXPECT_EQ(admitted(chosen, 4, Stage::forward), 10000);
}

TEST(Summary, SharesAddUpToTheWhole) {
  Array all(std::vector<float>(std::size_t{3} * 70 * 1500));
  std::iota(all.values.begin(), all.values.end(), -1e5F);
  const calls::Team pair = [](calls::Job job, void* context) {
    const std::jthread other(job, context, 1, 2);
    job(context, 0, 2);
  };
  const std::vector<std::pair<Shape, Shape>> layouts{{{315000}, {1}},
                                                     {{1500, 210}, {210, 1}},
                                                     {{210, 1500}, {1, 210}},
                                                     {{3, 70, 1400}, {105000, 1500, 1}},
                                                     {{90, 3000}, {0, 2}}};
  for (const auto& [shape, strides] : layouts) {
    View view = all.view();
    view.shape = shape.data();
    view.strides = strides.data();
    view.rank = static_cast<int>(shape.size());
    const calls::Summary found = summary_of(view, {.sketch = true, .in_parallel = true}, pair);
    EXPECT_EQ(found.hash, fingerprint_of(view.format, view.memory, shape, strides));
    const Sketch whole = sketch_of(view.format, view.memory, shape, strides);
    EXPECT_NEAR(found.norm, whole.norm, whole.norm * 1e-12);
    EXPECT_THAT(found.sums,
                testing::Pointwise(testing::DoubleNear(whole.norm * 1e-12), whole.sums));
  }
}

}  // namespace
}  // namespace samebits::record
