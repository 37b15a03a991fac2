// check_functions STRIDE [NAME...] finds the worst error of each portable elementary function, on
// every STRIDE-th float32. It exits 1 if one reaches 1 ULP.
//
// The C library's double functions carry the bulk, and MPFR re-checks them on a sample.
#include <fmt/format.h>
#include <mpfr.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <future>
#include <numbers>

#include "core/format.h"
#include "kernels/cpu/runners.h"
#include "kernels/operators/catalog.h"

namespace {

using namespace samebits;
using operators::Argument;
using operators::Array;

constexpr std::uint64_t kFloats = std::uint64_t{1} << 32;
constexpr std::uint64_t kBatch = 4096;

struct Function {
  const char* name;
  // Of x. One that has no counterpart may start from the result that it judges.
  double (*truth)(double x, double got);
  int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = nullptr;
  double exponent = 0;
};

// One step of Newton's method, which squares the error.
double inverse_erf(double x, double got) {
  if (!(std::abs(x) < 1)) return std::abs(x) == 1 ? x * HUGE_VAL : NAN;
  const double y = std::isfinite(got) ? std::abs(got) : 0;
  const double excess =
      std::abs(x) < 0.5 ? std::erf(y) - std::abs(x) : (1 - std::abs(x)) - std::erfc(y);
  return std::copysign(y - (excess * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi)), x);
}

#define SAMEBITS_OF_C(name)                                                   \
  Function {                                                                  \
    #name, [](double x, double /*got*/) { return std::name(x); }, mpfr_##name \
  }

const std::array kFunctions{
    SAMEBITS_OF_C(exp),
    SAMEBITS_OF_C(exp2),
    SAMEBITS_OF_C(expm1),
    SAMEBITS_OF_C(log),
    SAMEBITS_OF_C(log2),
    SAMEBITS_OF_C(log10),
    SAMEBITS_OF_C(log1p),
    SAMEBITS_OF_C(sin),
    SAMEBITS_OF_C(cos),
    SAMEBITS_OF_C(tan),
    SAMEBITS_OF_C(asin),
    SAMEBITS_OF_C(acos),
    SAMEBITS_OF_C(atan),
    SAMEBITS_OF_C(sinh),
    SAMEBITS_OF_C(cosh),
    SAMEBITS_OF_C(tanh),
    SAMEBITS_OF_C(asinh),
    SAMEBITS_OF_C(acosh),
    SAMEBITS_OF_C(atanh),
    SAMEBITS_OF_C(erf),
    SAMEBITS_OF_C(erfc),
    SAMEBITS_OF_C(sqrt),
    Function{"rsqrt", [](double x, double /*got*/) { return 1 / std::sqrt(x); }},
    Function{"sigmoid", [](double x, double /*got*/) { return 1 / (1 + std::exp(-x)); }},
    Function{"erfinv", inverse_erf},
    Function{"pow", [](double x, double /*got*/) { return std::pow(x, -1.75); }, nullptr, -1.75},
};

class OneThread final : public operators::Device {
 public:
  // The operator itself, so that its choice of formula and constants is checked too.
  void apply(const Function& function, std::span<float> in, std::span<float> out) {
    const auto array_of = [](std::span<float> values) {
      return Array{.data = values.data(),
                   .handle = 0,
                   .shape = operators::dims_of({std::ssize(values)}),
                   .strides = operators::dims_of({1})};
    };
    const Array x = array_of(in);
    const Array y = array_of(out);
    const std::array arguments{
        Argument{.name = "self", .kind = Argument::Kind::array, .arrays = &x},
        Argument{.name = "exponent", .kind = Argument::Kind::real, .real = function.exponent}};
    const std::string name = std::string("aten::") + function.name;
    operators::Reply reply;
    operators::run({operators::plan_for({name.c_str(), ""}).kernel, arguments.data(), 2, &y}, *this,
                   reply);
  }

  void run(const portable::Task& task) override { cpu::run_task(task, loops_, {}); }

 private:
  void allocate(Array& /*array*/) override { unexpected(); }
  void upload(Array& /*array*/, const void* /*from*/) override { unexpected(); }
  void download(const Array& /*array*/, void* /*to*/, std::size_t /*bytes*/) override {
    unexpected();
  }
  portable::Draw draw() override { unexpected(); }
  [[noreturn]] static void unexpected() { throw Error("a function needed more than one task"); }

  cpu::Loops loops_ = cpu::loops_for("");
};

// In float32's units at the truth. Infinity counts as 2^128, and a zero must have the right sign.
double ulps_between(double got, double truth) {
  if (std::isnan(got) || std::isnan(truth))
    return std::isnan(got) == std::isnan(truth) ? 0 : HUGE_VAL;
  if (truth == 0 && std::signbit(got) != std::signbit(truth)) return HUGE_VAL;
  const auto limited = [](double x) { return std::clamp(x, -0x1p128, 0x1p128); };
  return std::abs(limited(got) - limited(truth)) / kFloat32.ulp(truth);
}

void recheck(const Function& function, float x) {
  if (function.exact == nullptr) return;
  mpfr_t value;
  mpfr_init2(value, 53);
  mpfr_set_flt(value, x, MPFR_RNDN);
  function.exact(value, value, MPFR_RNDN);
  const double exact = mpfr_get_d(value, MPFR_RNDN);
  mpfr_clear(value);
  // Errors are printed to six decimals, so the truth must be good to the last of them.
  if (ulps_between(function.truth(x, 0), exact) > 1e-6)
    throw Error(fmt::format("the C library's {}({:a}) disagrees with MPFR", function.name, x));
}

struct Worst {
  double ulps = 0;
  float at = 0;
  std::uint64_t misrounded = 0;

  void add(const Worst& other) {
    misrounded += other.misrounded;
    if (other.ulps > ulps) *this = {other.ulps, other.at, misrounded};
  }
};

Worst worst_among(const Function& function, std::span<float> in, OneThread& device) {
  std::vector<float> out(in.size());
  device.apply(function, in, out);
  Worst worst;
  for (std::size_t i = 0; i < in.size(); ++i) {
    const double ulps = ulps_between(out[i], function.truth(in[i], out[i]));
    worst.add({ulps, in[i], ulps > 0.5 && std::isfinite(out[i]) ? 1U : 0U});
  }
  return worst;
}

Worst worst_of(const Function& function, std::uint64_t stride) {
  std::atomic<std::uint64_t> next = 0;
  const auto work = [&] {
    OneThread device;
    std::vector<float> in{0, -0.0F, 1, -1, HUGE_VALF, -HUGE_VALF, NAN};
    Worst worst = worst_among(function, in, device);
    for (std::uint64_t first = 0; (first = next.fetch_add(kBatch * stride)) < kFloats;) {
      in.clear();
      for (std::uint64_t bits = first; bits < kFloats && in.size() < kBatch; bits += stride)
        in.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
      worst.add(worst_among(function, in, device));
      if (first % (std::uint64_t{1} << 18) < kBatch * stride) recheck(function, in.back());
    }
    return worst;
  };
  std::vector<std::future<Worst>> parts(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::future<Worst>& part : parts) part = std::async(std::launch::async, work);
  Worst worst;
  for (std::future<Worst>& part : parts) worst.add(part.get());
  recheck(function, worst.at);
  return worst;
}

int check(std::span<char*> words) {
  const std::uint64_t stride = words.empty() ? 0 : std::strtoull(words[0], nullptr, 10);
  if (stride == 0 || stride >= kFloats) throw Error("usage: check_functions STRIDE [NAME...]");
  std::vector<Function> chosen;
  for (const std::string_view name : words.subspan(1)) {
    const auto* const found = std::ranges::find(kFunctions, name, &Function::name);
    if (found == kFunctions.end()) throw Error(fmt::format("there is no function '{}'", name));
    chosen.push_back(*found);
  }
  if (chosen.empty()) chosen.assign(kFunctions.begin(), kFunctions.end());
  int status = 0;
  for (const Function& function : chosen) {
    const Worst worst = worst_of(function, stride);
    fmt::print("{:8} {:.6f} ULP at {:<16a} {} of {} not the nearest{}\n", function.name, worst.ulps,
               worst.at, worst.misrounded, portable::pieces(kFloats, stride),
               worst.ulps < 1 ? "" : "  MISSED");
    std::fflush(stdout);
    if (worst.ulps >= 1) status = 1;
  }
  return status;
}

}  // namespace

int main(int count, char** words) {
  try {
    return check({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
