// Made-up runs on a CPU and a GPU, whose hashes follow from their inputs and their kernels.
#include <gmock/gmock.h>

#include "diff/part_comparison.h"
#include "tests/diff/made_trace.h"

namespace samebits::diff {
namespace {

using record::CallPrint;
using record::Phase;
using record::Role;
using record::Step;
using testing::ElementsAre;

struct MadeUpRun : MadeTrace {
  // It reads the latest value. Calls with one `rounding` other than 0 round alike; 0 is a copy.
  CallPrint& call(Phase phase, record::Text operation, record::Text within, record::Text module,
                  std::uint64_t rounding) {
    Step& step = steps.back();
    const auto first = static_cast<std::uint32_t>(step.tensors.size());
    step.tensors.push_back({.hash = value, .form = "float32 4", .descent = {.learned = true}});
    if (rounding != 0) value = (value * 0x9e3779b97f4a7c15) + rounding;
    step.tensors.push_back({.hash = value, .form = "float32 4", .descent = {.learned = true}});
    step.judgements.push_back({.verdict = Verdict::rounding});
    return step.calls.emplace_back(CallPrint{.operation = operation,
                                             .within = phase == Phase::backward ? "" : within,
                                             .phase = phase,
                                             .moves = rounding == 0,
                                             .device = device,
                                             .source = {"train.py", 7},
                                             .module = module,
                                             .backward = phase == Phase::backward ? within : "",
                                             .first_tensor = first,
                                             .input_count = 1,
                                             .output_count = 1,
                                             .judgement = step.judgements.size() - 1});
  }

  void train(int count, const std::function<void(MadeUpRun&, int)>& calls) {
    for (int number = 1; number <= count; ++number) {
      steps.push_back({.number = number});
      const std::uint64_t before = value;
      calls(*this, number);
      steps.back().items = {
          {.role = Role::parameter, .name = "w", .before = {{before}}, .after = {{value}}},
          {.role = Role::gradient, .name = "w", .before = {{value}}}};
    }
  }

  record::Text device = "cpu";
  std::vector<Step> steps;
  std::uint64_t value = 1;
};

Outcome compared(MadeUpRun a, MadeUpRun b) {
  a.with({}, a.steps);
  b.with({}, b.steps);
  return compare_parts({Side{&a, a.parts.data()}, Side{&b, b.parts.data()}});
}

// "rounding aten::mm 1"
std::vector<std::string> roots_of(const Outcome& outcome) {
  std::vector<std::string> roots;
  roots.reserve(outcome.differences.size());
  for (const Difference& root : outcome.differences) {
    const std::string word = root.cause.empty() ? std::string(name_of(root.verdict)) : root.cause;
    roots.push_back(word + " " + root.operation + " " +
                    std::to_string(root.spots.at(root.blamed).step));
  }
  return roots;
}

void step_on_cpu(MadeUpRun& run, int /*number*/) {
  run.call(Phase::forward, "aten::native_batch_norm", "aten::batch_norm", "norm", 1);
  run.call(Phase::forward, "aten::mkldnn_rnn_layer", "aten::lstm", "rnn", 1);
  run.call(Phase::forward, "aten::mkldnn_rnn_layer", "aten::lstm", "rnn", 1);
  run.call(Phase::forward, "aten::mse_loss", "aten::mse_loss", "", 1);
  run.call(Phase::backward, "aten::mse_loss_backward", "MseLossBackward0", "", 1);
  run.call(Phase::backward, "aten::mkldnn_rnn_layer_backward", "MkldnnRnnLayerBackward0", "rnn", 1);
  run.call(Phase::backward, "aten::native_batch_norm_backward", "NativeBatchNormBackward0", "norm",
           1);
  run.call(Phase::forward, "aten::linalg_vector_norm", "aten::linalg_vector_norm", "", 1);
  run.call(Phase::forward, "aten::mul_.Tensor", "aten::mul_", "", 1);
  run.steps.back().tensors.back().name = "w.grad";
  run.call(Phase::optimizer, "aten::addcdiv_", "aten::addcdiv_", "", 1);
}

MadeUpRun on_gpu(const std::function<void(MadeUpRun&, int)>& more = [](MadeUpRun&, int) {}) {
  MadeUpRun made;
  made.device = "cuda:0";
  made.train(5, [&](MadeUpRun& run, int number) {
    run.call(Phase::forward, "aten::_to_copy", "aten::to", "", 0);
    run.call(Phase::forward, "aten::cudnn_batch_norm", "aten::batch_norm", "norm", 2);
    run.call(Phase::forward, "aten::_cudnn_rnn", "aten::lstm", "rnn", 2);
    run.call(Phase::forward, "aten::mse_loss", "aten::mse_loss", "", 2);
    more(run, number);
    run.call(Phase::backward, "aten::mse_loss_backward", "MseLossBackward0", "", 2);
    run.call(Phase::backward, "aten::_cudnn_rnn_backward", "CudnnRnnBackward0", "rnn", 2);
    run.call(Phase::backward, "aten::cudnn_batch_norm_backward", "CudnnBatchNormBackward0", "norm",
             2);
    run.call(Phase::forward, "aten::_foreach_norm.Scalar", "aten::_foreach_norm", "", 2);
    run.call(Phase::forward, "aten::_foreach_mul_.Tensor", "aten::_foreach_mul_", "", 2);
    run.steps.back().tensors.back().name = "w.grad";
    run.call(Phase::optimizer, "aten::_foreach_addcdiv_", "aten::_foreach_addcdiv_", "", 2);
  });
  return made;
}

MadeUpRun on_cpu() {
  MadeUpRun run;
  run.train(5, step_on_cpu);
  return run;
}

TEST(OtherDevices, DifferByRoundingAtTheFirstOtherKernel) {
  EXPECT_THAT(roots_of(compared(on_cpu(), on_gpu())),
              ElementsAre("rounding aten::native_batch_norm 1"));
  EXPECT_THAT(roots_of(compared(on_gpu(), on_cpu())),
              ElementsAre("rounding aten::cudnn_batch_norm 1"));
}

TEST(OtherDevices, HideNoFaultOfALaterKernel) {
  MadeUpRun gpu = on_gpu();
  gpu.steps[3].judgements[*gpu.steps[3].calls[5].judgement].verdict = Verdict::bug;
  EXPECT_THAT(roots_of(compared(on_cpu(), gpu)),
              ElementsAre("rounding aten::native_batch_norm 1", "bug aten::_cudnn_rnn_backward 4"));
}

TEST(OtherDevices, AreUnprovenWhereAKernelWasNotJudged) {
  MadeUpRun gpu = on_gpu();
  gpu.file = "on gpu.trace";
  gpu.heading.command = {"python", "it's.py"};
  gpu.heading.environment = {{"OMP_NUM_THREADS", "2"}};
  gpu.steps[0].calls[1].judgement.reset();
  const Outcome outcome = compared(on_cpu(), gpu);
  EXPECT_EQ(outcome.verdict(), Verdict::unproven);
  EXPECT_THAT(outcome.differences.front().commands,
              ElementsAre("env OMP_NUM_THREADS=2 samebits record -o 'on gpu.trace' --judge 1 -- "
                          "python 'it'\\''s.py'"));
}

TEST(OtherDevices, HideNoTermThatOneLossHasFromALaterStepOn) {
  const MadeUpRun gpu = on_gpu([](MadeUpRun& run, int number) {
    if (number < 3) return;
    run.call(Phase::forward, "aten::pow", "aten::pow", "", 2);
    run.call(Phase::backward, "aten::mul", "PowBackward0", "", 2);
  });
  EXPECT_THAT(roots_of(compared(on_cpu(), gpu)),
              ElementsAre("rounding aten::native_batch_norm 1", "program aten::pow 3"));
}

// A step that clips in the steps that are marked, or takes a further layer in them.
MadeUpRun branching(std::uint64_t rounding, std::string_view marks, bool clips) {
  MadeUpRun made;
  made.train(static_cast<int>(marks.size()), [&](MadeUpRun& run, int number) {
    const bool branches = marks[number - 1] == 'x';
    run.call(Phase::forward, "aten::mm", "aten::linear", "fc", rounding);
    if (branches && !clips) {
      run.call(Phase::forward, "aten::tanh", "aten::tanh", "expert", 1);
      run.call(Phase::backward, "aten::tanh_backward", "TanhBackward0", "expert", 1);
    }
    run.call(Phase::backward, "aten::mm", "MmBackward0", "fc", rounding);
    if (branches && clips) {
      run.call(Phase::forward, "aten::mul_", "aten::mul_", "", 1);
      run.steps.back().tensors.back().name = "w.grad";
    }
    run.call(Phase::optimizer, "aten::add_", "aten::add_", "", 1);
  });
  return made;
}

TEST(Branches, MayFollowValuesThatHaveDrifted) {
  EXPECT_THAT(roots_of(compared(branching(1, "xxxxx", true), branching(2, "x....", true))),
              ElementsAre("rounding aten::mm 1"));
  EXPECT_THAT(roots_of(compared(branching(1, "xx.xx", false), branching(2, "x.x.x", false))),
              ElementsAre("rounding aten::mm 1"));
}

TEST(Branches, AreAChangedProgramOnEqualValuesOrIfTheyLast) {
  EXPECT_THAT(roots_of(compared(branching(1, "xx", true), branching(1, "x.", true))),
              ElementsAre("program aten::mul_ 2"));
  EXPECT_THAT(roots_of(compared(branching(1, "xxxxx", false), branching(2, "x....", false))),
              ElementsAre("rounding aten::mm 1", "program aten::tanh 2"));
}

// Two layers, with whatever `between` adds.
MadeUpRun layers(std::uint64_t rounding, const std::function<void(MadeUpRun&)>& between) {
  MadeUpRun made;
  made.train(3, [&](MadeUpRun& run, int /*number*/) {
    run.call(Phase::forward, "aten::mm", "aten::linear", "fc", rounding);
    run.call(Phase::forward, "aten::tanh", "aten::tanh", "act", 1);
    between(run);
    run.call(Phase::backward, "aten::tanh_backward", "TanhBackward0", "act", 1);
    run.call(Phase::backward, "aten::mm", "MmBackward0", "out", 1);
  });
  return made;
}

CallPrint& last_layer(MadeUpRun& run) {
  return run.call(Phase::forward, "aten::addmm", "aten::linear", "out", 1);
}

TEST(Rounding, HidesNoCallThatHasNoBackwardCall) {
  const MadeUpRun adding = layers(2, [](MadeUpRun& run) {
    run.call(Phase::forward, "aten::add", "aten::add", "", 1);
    last_layer(run);
  });
  EXPECT_THAT(roots_of(compared(layers(1, last_layer), adding)),
              ElementsAre("rounding aten::mm 1", "program aten::add 1"));
  const MadeUpRun logging = layers(2, [](MadeUpRun& run) {
    const std::uint64_t value = run.value;
    run.call(Phase::forward, "aten::add", "aten::add", "", 1);
    run.value = value;
    last_layer(run);
  });
  EXPECT_THAT(roots_of(compared(layers(1, last_layer), logging)),
              ElementsAre("rounding aten::mm 1"));
}

TEST(Rounding, HidesNoValuesThatWereWrittenUnseen) {
  const auto unseen = [](MadeUpRun& run) {
    const std::uint32_t input = last_layer(run).first_tensor;
    run.steps.back().tensors[input].descent.outside = true;
  };
  EXPECT_THAT(roots_of(compared(layers(1, last_layer), layers(2, unseen))),
              ElementsAre("rounding aten::mm 1", "unproven aten::addmm 1"));
  const Outcome on_both = compared(layers(1, unseen), layers(2, unseen));
  EXPECT_EQ(on_both.verdict(), Verdict::rounding);
  EXPECT_THAT(on_both.unread, ElementsAre(testing::HasSubstr("train.py:7")));

  MadeUpRun scaled = layers(2, last_layer);
  scaled.steps[1].items[1].descent.outside = true;
  EXPECT_THAT(roots_of(compared(layers(1, last_layer), scaled)),
              ElementsAre("rounding aten::mm 1", "unproven  2"));
}

TEST(Rounding, HidesNoConstantOfTheProgramsOwnBackwardPassOrOptimizer) {
  const auto roots_with = [](Phase phase, record::Text node) {
    const auto passing = [&](std::uint64_t number) {
      return layers(number, [&](MadeUpRun& run) {
        run.call(phase, "aten::mul", node, "", number).arguments = (2 * number) + 1;
      });
    };
    return roots_of(compared(passing(1), passing(2)));
  };
  const auto found = ElementsAre("rounding aten::mm 1", "program aten::mul 1");
  EXPECT_THAT(roots_with(Phase::backward, "SquareBackward"), found);
  EXPECT_THAT(roots_with(Phase::optimizer, "aten::mul"), found);
  EXPECT_THAT(roots_with(Phase::backward, "MeanBackward0"), ElementsAre("rounding aten::mm 1"));
}

TEST(Rounding, NamesACallThatNoRuleCouldDecide) {
  const auto undecided = [](MadeUpRun& run) {
    last_layer(run);
    run.steps.back().judgements.back().verdict = Verdict::unproven;
  };
  const Outcome outcome = compared(layers(1, undecided), layers(2, undecided));
  EXPECT_THAT(outcome.unread, ElementsAre(testing::HasSubstr("aten::addmm")));
  EXPECT_EQ(outcome.compared.front().judged_calls, outcome.compared.front().calls - 3);
}

TEST(Layouts, MayRestrideAResult) {
  const MadeUpRun restriding = layers(2, [](MadeUpRun& run) {
    last_layer(run);
    run.call(Phase::backward, "aten::new_zeros", "AsStridedBackward1", "pool", 0);
  });
  EXPECT_THAT(roots_of(compared(layers(1, last_layer), restriding)),
              ElementsAre("rounding aten::mm 1"));
}

// Its dropout takes `taken` from the generator.
MadeUpRun dropping(std::uint64_t taken) {
  MadeUpRun made;
  made.train(3, [&](MadeUpRun& run, int number) {
    const std::uint64_t before = 100 + (taken * static_cast<std::uint64_t>(number - 1));
    run.call(Phase::forward, "aten::native_dropout", "aten::dropout", "drop", taken).draw = {
        "torch", before, before + taken};
    run.call(Phase::backward, "aten::mul", "NativeDropoutBackward0", "drop", 1);
  });
  return made;
}

TEST(Draws, ByAnotherMethodExplainTheGeneratorsLaterStates) {
  const Outcome outcome = compared(dropping(1), dropping(64));
  EXPECT_THAT(roots_of(outcome), ElementsAre("math-library aten::native_dropout 1"));
  EXPECT_EQ(outcome.verdict(), Verdict::rounding);
  EXPECT_THAT(outcome.unread, ElementsAre(testing::HasSubstr("PyTorch's generator after")));
}

}  // namespace
}  // namespace samebits::diff
