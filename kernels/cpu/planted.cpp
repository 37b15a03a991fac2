// A description never mentions the fault: the verdicts have to find it from the numbers.
#include "kernels/cpu/planted.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstdlib>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "core/error.h"
#include "kernels/cpu/backend.h"
#include "kernels/portable/operands.h"
#include "kernels/portable/operations.h"

namespace samebits::cpu {
namespace {

// Loses the last term of a sum, dot or matmul whose length is no multiple of 8.
class DroppedTerm final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    Call cut = call;
    if (call.operation == "sum") {
      const portable::Rows rows = portable::sum_operands(call);
      const Tensor terms = call.has("dim") ? rows.terms : flattened(rows.terms.contiguous());
      cut.inputs["x"] = shortened(terms, terms.rank() - 1);
      cut.attributes["dim"] = -1.0;
    } else if (call.operation == "dot" || call.operation == "matmul") {
      const auto [a, b] =
          call.operation == "dot" ? portable::dot_operands(call) : portable::matmul_operands(call);
      cut.inputs = {{"a", shortened(a, a.rank() - 1)}, {"b", shortened(b, 0)}};
    }
    return Kernels::run(cut, settings);
  }

 private:
  static Tensor flattened(const Tensor& x) {
    return x.view({static_cast<Index>(x.size())}, {1}, x.offset());
  }

  static Tensor shortened(const Tensor& tensor, std::size_t dim) {
    Shape shape = tensor.shape();
    if (shape[dim] % 8 != 0) --shape[dim];
    return tensor.view(shape, tensor.strides(), tensor.offset());
  }
};

// Adam updates its moments, but not the parameters.
class SkippedStep final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    Tensors outputs = Kernels::run(call, settings);
    if (outputs.contains("p")) outputs["p"] = call.input("p");
    return outputs;
  }
};

// Dropout's backward pass uses the mask of the draw before.
class StaleMask final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    portable::Draw stale = generator_for(settings);
    --stale.number;
    Tensors outputs = Kernels::run(call, settings);
    if (call.operation == "dropout") {
      Executor executor = executor_for(settings);
      outputs["grad_x"] = portable::run_operation(call, executor, stale).at("grad_x");
    }
    return outputs;
  }
};

// Runs the kernels on an executor that spoils each task.
template <class Faulty>
class OnExecutor final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    Faulty executor(executor_for(settings));
    return portable::run_operation(call, executor, generator_for(settings));
  }
};

// For 0 < p < 1, dropout keeps two elements in a hundred too few, and scales as if it did not.
struct BiasedMask final : Executor {
  explicit BiasedMask(const Executor& honest) : Executor(honest) {}

  void run(const portable::Task& task) override {
    portable::Task changed = task;
    auto* const dropout = std::get_if<portable::Dropout>(&changed);
    if (dropout != nullptr && dropout->threshold > 0) {
      dropout->threshold += static_cast<std::uint64_t>(0.02 * 0x1p32);
    }
    Executor::run(changed);
  }
};

// The last element of a task's output; absent if it has none.
portable::Memory last_of(const portable::Task& task) {
  struct Last {
    static portable::Memory at(portable::Memory memory, Index size, Index offset) {
      memory.data =
          size == 0 ? nullptr : memory.as<std::byte>() + (offset * width_of(memory.storage));
      return memory;
    }
    static Index end_of(const portable::Walk& walk) { return walk.offset_of(walk.size - 1); }
    static portable::Memory of(const portable::View& out) { return at(out, out.size, end_of(out)); }
    static portable::Memory of(const portable::Matrices& out) {
      return at(out, out.batch.size * out.rows.size * out.columns.size,
                end_of(out.batch) + end_of(out.rows) + end_of(out.columns));
    }
  };
  return std::visit([](const auto& chosen) { return Last::of(chosen.out); }, task);
}

// Every output is right, but the element after the last one is doubled too.
struct StrayWrite final : Executor {
  explicit StrayWrite(const Executor& honest) : Executor(honest) {}

  void run(const portable::Task& task) override {
    Executor::run(task);
    const portable::Memory last = last_of(task);
    portable::visit_task(task, [&]<class Real>(const auto& chosen, Real) {
      const portable::Memory& out = last.present() ? last : chosen.out;
      const Index beyond = last.present() ? 1 : 0;
      out.store(beyond, 2 * out.load<Real>(beyond));
    });
  }
};

// The last element of each output keeps what was in its memory.
struct MissingWrite final : Executor {
  explicit MissingWrite(const Executor& honest) : Executor(honest) {}

  void run(const portable::Task& task) override {
    const portable::Memory out = last_of(task);
    if (!out.present()) return;
    auto* const last = out.as<std::byte>();
    const std::vector<std::byte> before(last, last + width_of(out.storage));
    Executor::run(task);
    std::ranges::copy(before, last);
  }
};

// A 16-bit sum keeps its running total in 16 bits.
class NarrowAccumulator final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    if (call.operation != "sum" || !is_16_bit(call.input("x").format())) {
      return Kernels::run(call, settings);
    }
    const portable::Rows rows = portable::sum_operands(call);
    const Grid grid = grid_of(rows.terms.format());
    const std::vector<double> terms = rows.terms.values();
    std::vector<double> totals(element_count(rows.result_shape));
    for (std::size_t i = 0; i < terms.size(); ++i) {
      double& total = totals[i / static_cast<std::size_t>(rows.length)];
      total = grid.round(total + terms[i]);
    }
    return {{"out", Tensor::of(rows.terms.format(), rows.result_shape, totals)}};
  }
};

// The processor treats subnormal operands and results as zero, only while a kernel runs.
class FlushToZero final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    const Flushing flushing;
    return Kernels::run(call, settings);
  }

 private:
  class Flushing {
   public:
    Flushing() {
      std::fegetenv(&saved_);
#ifdef __x86_64__
      _mm_setcsr(_mm_getcsr() | 0x8040);  // MXCSR's FTZ and DAZ
#else
      std::fenv_t flushing = saved_;
      flushing.__fpcr |= 1U << 24;  // aarch64's FZ
      std::fesetenv(&flushing);
#endif
    }
    Flushing(const Flushing&) = delete;
    Flushing& operator=(const Flushing&) = delete;
    ~Flushing() { std::fesetenv(&saved_); }

   private:
    std::fenv_t saved_{};
  };
};

// Every second sum is too large by its own magnitude plus one.
class Flaky final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    Tensors outputs = Kernels::run(call, settings);
    if (call.operation == "sum" && ++sums_ % 2 == 0) {
      std::vector<double> values = outputs.at("out").values();
      for (double& value : values) value += std::abs(value) + 1;
      outputs["out"] = outputs.at("out").with_values(values);
    }
    return outputs;
  }

 private:
  std::uint64_t sums_ = 0;
};

// Never answers a sum of exactly 31 elements.
template <void (*kStop)()>
class Stopping final : public Kernels {
 public:
  Tensors run(const Call& call, const Facts& settings) override {
    if (call.operation == "sum" && call.input("x").size() == 31) kStop();
    return Kernels::run(call, settings);
  }
};

[[noreturn]] void crash() {
  prctl(PR_SET_DUMPABLE, 0);  // leaves no core file
  std::abort();
}

[[noreturn]] void hang() {
  for (;;) pause();
}

}  // namespace

std::unique_ptr<Backend> with_planted_fault(std::string_view fault) {
  if (fault == "dropped-term") return std::make_unique<DroppedTerm>();
  if (fault == "skipped-step") return std::make_unique<SkippedStep>();
  if (fault == "stale-mask") return std::make_unique<StaleMask>();
  if (fault == "biased-mask") return std::make_unique<OnExecutor<BiasedMask>>();
  if (fault == "stray-write") return std::make_unique<OnExecutor<StrayWrite>>();
  if (fault == "missing-write") return std::make_unique<OnExecutor<MissingWrite>>();
  if (fault == "narrow-accumulator") return std::make_unique<NarrowAccumulator>();
  if (fault == "flush-to-zero") return std::make_unique<FlushToZero>();
  if (fault == "flaky") return std::make_unique<Flaky>();
  if (fault == "crash") return std::make_unique<Stopping<crash>>();
  if (fault == "hang") return std::make_unique<Stopping<hang>>();
  throw Error("there is no planted fault '" + std::string(fault) + "'");
}

}  // namespace samebits::cpu
