#include "portable/devices.h"

#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <optional>

#include "core/environment.h"
#include "kernels/cpu/runners.h"
#include "kernels/cuda/module.h"
#include "kernels/operators/catalog.h"
#include "portable/scopes.h"

namespace samebits::portable {
namespace {

using operators::Services;
using Outcome = operators::Reply::Outcome;

// PyTorch keeps the cause.
struct Unserved : std::exception {};

// The default environment while it lives, at next to no cost where the thread has that already.
class PlainArithmetic {
 public:
  PlainArithmetic() {
#ifdef __x86_64__
    const bool plain = (__builtin_ia32_stmxcsr() & ~0x3fU) == 0x1f80;  // without its flags
#else
    std::fenv_t now{};
    std::fegetenv(&now);
    const bool plain = now.__fpcr == 0;
#endif
    if (!plain) environment_.emplace();
  }

 private:
  std::optional<DefaultEnvironment> environment_;
};

class Lent : public operators::Device {
 public:
  explicit Lent(const Services& services) : services_(services) {}

  void allocate(operators::Array& array) override {
    if (!services_.allocate(services_.context, &array)) throw Unserved{};
  }

  void upload(operators::Array& array, const void* from) override {
    allocate(array);
    const auto bytes = static_cast<std::size_t>(size_of(array) * width_of(array.storage));
    if (bytes > 0) copy(array.data, from, bytes);
  }

  void download(const operators::Array& array, void* to, std::size_t bytes) override {
    copy(to, array.data, bytes);
  }

  Draw draw() override {
    Draw draw;
    if (!services_.draw(services_.context, &draw.seed, &draw.number)) throw Unserved{};
    return draw;
  }

 protected:
  [[nodiscard]] const Services& services() const { return services_; }

 private:
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

  const Services& services_;
};

class Cpu final : public Lent {
 public:
  using Lent::Lent;

  void run(const Task& task) override {
    // Waking a thread takes about as long as this many additions.
    constexpr Index kGrain = 16384;
    cpu::run_task(
        task, current_loops(),
        {.size = services().threads, .grain = kGrain, .run = on_threads, .own = &services()});
  }

 private:
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }

  // PyTorch's team is woken whole, and those beyond `wanted` go back to sleep.
  static void on_threads(const cpu::Team& team, cpu::Team::Job job, void* context, int wanted) {
    std::atomic<bool> failed = false;
    auto work = [&](int thread, int threads) {
      const PlainArithmetic plain;
      try {
        if (thread < wanted) job(context, thread, std::min(threads, wanted));
      } catch (const std::bad_alloc&) {
        failed = true;
      }
    };
    static_cast<const Services*>(team.own)->on_threads(
        [](void* own, int thread, int threads) {
          (*static_cast<decltype(work)*>(own))(thread, threads);
        },
        &work);
    if (failed) throw std::bad_alloc();
  }
};

// Loaded on the first call for a GPU, so that no other run needs CUDA.
const cuda::Module& cuda_module() {
  static const cuda::Module* const loaded = []() -> const cuda::Module* {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&serve), &self);
    const auto file = std::filesystem::path(self.dli_fname).parent_path() /
                      "../libexec/samebits/libsamebits-cuda.so";
    if (!std::filesystem::exists(file)) return nullptr;
    void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* const module = library == nullptr ? nullptr : dlsym(library, "samebits_cuda_module");
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the text for each thread
    if (module == nullptr) throw Error(std::string("cannot load the CUDA kernels: ") + dlerror());
    return static_cast<const cuda::Module*>(module);
  }();
  if (loaded == nullptr)
    throw Unsupported("CUDA, since samebits was built without it (see samebits doctor)");
  return *loaded;
}

class Gpu final : public Lent {
 public:
  using Lent::Lent;

  void run(const Task& task) override { check(module_.run(place_, task)); }

 private:
  void copy(void* to, const void* from, std::size_t bytes) override {
    check(module_.copy(place_, to, from, bytes));
  }

  static void check(const char* failure) {
    if (failure != nullptr) throw Error(std::string("CUDA: ") + failure);
  }

  const cuda::Module& module_ = cuda_module();
  cuda::Place place_{services().gpu, services().stream};
};

template <class Device>
void run_on(const operators::Request& request, const Services& services, operators::Reply& reply) {
  Device device(services);
  operators::run(request, device, reply);
}

}  // namespace

void serve(const operators::Request& request, const Services& services, operators::Reply& reply) {
  const auto fail = [&](Outcome outcome, const char* why) {
    thread_local std::string text;
    reply.outcome = outcome;
    reply.text = (text = why).c_str();
  };
  const PlainArithmetic plain;
  try {
    (services.gpu < 0 ? run_on<Cpu> : run_on<Gpu>)(request, services, reply);
  } catch (const Unserved&) {
    reply.outcome = Outcome::unserved;
  } catch (const Unsupported& gap) {
    fail(Outcome::gap, gap.what());
  } catch (const operators::BadIndex& error) {
    fail(Outcome::bad_index, error.what());
  } catch (const std::bad_alloc&) {
    fail(Outcome::refused, "out of memory");
  } catch (const std::exception& error) {
    fail(Outcome::refused, error.what());
  }
}

}  // namespace samebits::portable
