// The matmul has many paths on the CPU, chosen by shape and layout. All must keep one order.
#include <gtest/gtest.h>

#include "core/hash.h"
#include "kernels/portable/operations.h"
#include "tests/kernels/native/on_cpu.h"
#include "tests/kernels/native/samples.h"
#include "tests/kernels/native/simulated_gpu.h"

namespace samebits::test {
namespace {

template <class Real>
Tensor plain_product(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = a.values();
  const std::vector<double> right = b.values();
  const std::size_t depth = a.extent(1);
  std::vector<double> out;
  for (std::size_t row = 0; row < a.extent(0); ++row) {
    for (std::size_t column = 0; column < b.extent(1); ++column) {
      portable::ProductSum<Real> sum;
      for (std::size_t k = 0; k < depth; ++k) {
        sum.add(static_cast<Real>(left[(row * depth) + k]),
                static_cast<Real>(right[(k * b.extent(1)) + column]));
        sum.carry(static_cast<portable::Index>(k + 1));
      }
      out.push_back(sum.result());
    }
  }
  return Tensor::of(a.format(), {a.shape()[0], b.shape()[1]}, out);
}

std::string hash_of(const Tensor& tensor) { return Hash().add(tensor).text(); }

std::string plain_hash(const Tensor& a, const Tensor& b) {
  return hash_of(a.format() == Format::float64 ? plain_product<double>(a, b)
                                               : plain_product<float>(a, b));
}

TEST(Products, OfAnyShapeAndLayoutHaveThePlainLoopsBits) {
  Random random("products");
  const auto size = [&] {
    constexpr std::array<std::size_t, 5> kBounds{2, 9, 40, 140, 600};
    return static_cast<std::int64_t>(1 + random.below(kBounds.at(random.below(kBounds.size()))));
  };
  const auto layout = [&] { return kLayouts.at(random.below(kLayouts.size())); };
  SimulatedGpu gpu({.blocks = 2, .threads = 7});
  portable::Draw generator;
  for (int trial = 0; trial < 400;) {
    const Shape sizes{size(), size(), size()};
    if (element_count(sizes) > 1500000) continue;
    const Format format = ++trial % 4 == 0 ? Format::float64 : Format::float32;
    const Tensor a = sample("a", format, {sizes[0], sizes[1]}, Data::ordinary, layout());
    const Tensor b = sample("b", format, {sizes[1], sizes[2]}, Data::ordinary, layout());
    const std::string expected = plain_hash(a, b);
    const Call call{"matmul", {{"a", a}, {"b", b}}};
    for (const cpu::Isa& isa : cpu::supported_isas()) {
      ASSERT_EQ(hash_of(OnCpu(isa.name, 1 + (trial % 3))(call).at("out")), expected)
          << shape_text(sizes) << " on " << isa.name;
    }
    ASSERT_EQ(hash_of(portable::run_operation(call, gpu, generator).at("out")), expected)
        << shape_text(sizes) << " from the CUDA source";
  }
}

// Random shapes seldom have whole vectors of depth, or columns that are whole pages apart.
TEST(Products, OfFewRowsAndATransposedOperandHaveThemToo) {
  for (const Format format : {Format::float32, Format::float64}) {
    for (const std::int64_t depth : {1024, 1040}) {
      const Tensor b = sample("b", format, {depth, 77}, Data::ordinary, Layout::transposed);
      for (std::int64_t rows = 1; rows <= 9; ++rows) {
        const Tensor a = sample("a", format, {rows, depth}, Data::ordinary, Layout::contiguous);
        const std::string expected = plain_hash(a, b);
        const Call call{"matmul", {{"a", a}, {"b", b}}};
        for (const cpu::Isa& isa : cpu::supported_isas()) {
          EXPECT_EQ(hash_of(OnCpu(isa.name, 1)(call).at("out")), expected)
              << rows << " x " << depth << " on " << isa.name;
        }
      }
    }
  }
}

}  // namespace
}  // namespace samebits::test
