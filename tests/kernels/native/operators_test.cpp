// The portable operators' known answers (suites/answers/), on every executor.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/packet.h"
#include "kernels/operators/catalog.h"
#include "kernels/operators/hosted.h"
#include "tests/kernels/native/on_cpu.h"
#include "tests/kernels/native/samples.h"
#include "tests/kernels/native/simulated_gpu.h"

namespace samebits::test {
namespace {

using ::testing::IsEmpty;

Run run_on(portable::Executor& executor) {
  return [&executor, generator = portable::Draw()](const Call& call) mutable {
    return operators::run_call(call, executor, generator);
  };
}

TEST(Operators, GiveTheKnownAnswersOnEveryInstructionSetThreadCountAndLayout) {
  for (const cpu::Isa& isa : cpu::supported_isas()) {
    for (const Layout layout : {Layout::contiguous, Layout::transposed, Layout::sliced,
                                Layout::misaligned, Layout::channels_last}) {
      for (const int threads : {1, 3}) {
        ASSERT_EQ(operator_answers_of(OnCpu(isa.name, threads), layout), known_operator_answers())
            << isa.name << ", " << threads << " threads, " << name_of(layout);
      }
    }
  }
}

TEST(Operators, GiveThemFromTheCudaSourceUnderAnyLaunchShape) {
  const std::vector<std::pair<Launch, Layout>> settings{
      {{.blocks = 1, .threads = 1}, Layout::sliced},
      {{.blocks = 2, .threads = 32}, Layout::channels_last},
      {{.blocks = 2, .threads = 256}, Layout::contiguous},
      {{.blocks = 7, .threads = 13, .reversed = true}, Layout::transposed},
      {{.blocks = 1, .threads = 300, .reversed = true}, Layout::misaligned}};
  for (const auto& [launch, layout] : settings) {
    SimulatedGpu gpu(launch);
    EXPECT_EQ(operator_answers_of(run_on(gpu), layout), known_operator_answers())
        << launch.blocks << " x " << launch.threads << ", " << name_of(layout);
  }
}

// As on a GPU, its memory can be touched only by tasks and copies.
class SealedGpu final : public portable::Executor {
 public:
  std::shared_ptr<std::byte> place(const Tensor& tensor) override {
    const std::size_t bytes = tensor.storage().size() + 1;
    auto* const memory = static_cast<std::byte*>(
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::ranges::copy(tensor.storage(), memory);
    blocks_[memory] = bytes;
    mprotect(memory, bytes, PROT_NONE);
    return {memory, [this, bytes](std::byte* block) {
              blocks_.erase(block);
              munmap(block, bytes);
            }};
  }

  void fetch(const std::byte* placed, const Tensor& tensor) override {
    unsealed([&] { std::copy_n(placed, tensor.storage().size(), tensor.storage().data()); });
  }

  void run(const portable::Task& task) override {
    unsealed([&] { simulate(task, {.blocks = 1, .threads = 1}); });
  }

 private:
  template <class Work>
  void unsealed(Work work) {
    for (const auto& [memory, bytes] : blocks_) mprotect(memory, bytes, PROT_READ | PROT_WRITE);
    work();
    for (const auto& [memory, bytes] : blocks_) mprotect(memory, bytes, PROT_NONE);
  }

  std::map<std::byte*, std::size_t> blocks_;
};

TEST(Operators, NeverTouchADevicesMemoryFromTheHost) {
  SealedGpu gpu;
  EXPECT_DEATH(*gpu.place(Tensor(Format::float32, {1})) = std::byte{1}, "");
  EXPECT_EQ(operator_answers_of(run_on(gpu), Layout::transposed), known_operator_answers());
}

class FormulaWatcher final : public cpu::Executor {
 public:
  FormulaWatcher() : Executor("", 1) {}

  void run(const portable::Task& task) override {
    if (const auto* const map = std::get_if<portable::Map>(&task)) formulas.insert(map->formula);
    kinds.insert(task.index());
    Executor::run(task);
  }

  std::set<portable::Formula> formulas;
  std::set<std::size_t> kinds;
};

// What the answers leave out could change unnoticed.
TEST(Operators, KnownAnswersReachEveryKernelFormulaAndTask) {
  FormulaWatcher watcher;
  const test::Run run = run_on(watcher);
  std::set<std::string_view> missed;
  for (const operators::Kernel& kernel : operators::kernels()) missed.insert(kernel.name);
  missed.erase("index_copy");  // it only has PyTorch write in order
  operator_answers_of(
      [&](const Call& call) {
        if (call.operation == "operator") {
          const Operator op = Unpacker(call.inputs).call().op;
          const int kernel = operators::plan_for({op.name.c_str(), op.overload.c_str()}).kernel;
          missed.erase(operators::kernels().at(static_cast<std::size_t>(kernel)).name);
        }
        return run(call);
      },
      Layout::transposed);
#define SAMEBITS_SEEK(name, inputs, evaluation) \
  if (!watcher.formulas.contains(portable::Formula::name)) missed.insert("formula " #name);
  SAMEBITS_FORMULAS(SAMEBITS_SEEK)
#undef SAMEBITS_SEEK
  EXPECT_THAT(missed, IsEmpty());
  EXPECT_EQ(watcher.kinds.size(), std::variant_size_v<portable::Task>);
}

TEST(Operators, DrawnIntegersAreRemaindersOfAll128Bits) {
  Random random("counts");
  for (int trial = 0; trial < 10000; ++trial) {
    const portable::Integers task{.count = std::max<std::uint64_t>(random.bits() >> trial % 64, 1)};
    const philox4x32_ctr_t words = task.draw.words(trial);
    const __uint128_t bits =
        (__uint128_t{portable::Draw::pair(words, 2)} << 64) | portable::Draw::pair(words, 0);
    ASSERT_EQ(task.remainder_of(words), static_cast<std::uint64_t>(bits % task.count));
  }
}

TEST(Operators, TheRemainderIsThatOfC) {
  Random random("remainder");
  std::vector<double> values{0.0, -0.0, 1, 3, 0x1p-1074, 0x3p-1074, 0x1.fp1023, HUGE_VAL, NAN};
  while (values.size() < 300) values.push_back(portable::double_of(random.bits()));
  while (values.size() < 400) values.push_back(100 * random.bell());
  for (const double a : values) {
    for (const double b : values) {
      const double got = portable::leftover(a, b);
      const double expected = std::fmod(a, b);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(got)
                                       : portable::bits_of(got) == portable::bits_of(expected))
          << a << " modulo " << b << " gave " << got;
    }
  }
}

}  // namespace
}  // namespace samebits::test
