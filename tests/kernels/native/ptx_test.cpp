// The PTX of our CUDA kernels may hold only instructions whose result IEEE 754 fixes.
#include <gmock/gmock.h>

#include <fstream>
#include <regex>
#include <set>

namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

struct Instructions {
  std::set<std::string> sound;
  std::set<std::string> unsound;
};

// The assembler never contracts an operation that names its rounding (PTX ISA, "add").
bool is_sound(const std::string& instruction, const std::string& function) {
  static const std::regex kExact(
      R"((add|sub|mul|div|rcp|sqrt)\.rn\.f(32|64))"
      R"(|(abs|neg|copysign|min|max|mov|selp)\.f(32|64))"
      R"(|(ld|st)(\.(global|local|shared|param|const|nc|v2|v4))*\.f(32|64))"
      R"(|setp\.(eq|ne|lt|le|gt|ge|num|nan)u?\.f(32|64))"
      R"(|cvt(\.rn|\.rzi)?\.[fsu][0-9]+\.[fsu][0-9]+)");
  static const std::regex kFused(R"(fma\.rn\.f(32|64))");
  if (std::regex_match(instruction, kFused)) return function.find("Matmul") != std::string::npos;
  return std::regex_match(instruction, kExact);
}

// Those that touch a floating-point number. The sum by atomics promises nothing.
Instructions instructions_in(const char* file) {
  const std::regex floating(R"(^\s*(?:@\S+\s+)?([a-z][a-z0-9.:]*\.b?f(?:16|32|64)[a-z0-9.]*)\s)");
  Instructions found;
  std::ifstream lines(file);
  std::string function;
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(".entry ") != std::string::npos || line.find(".func ") != std::string::npos)
      function = line;
    if (function.find("AtomicSum") != std::string::npos) continue;
    if (std::regex_search(line, match, floating))
      (is_sound(match[1], function) ? found.sound : found.unsound).insert(match[1]);
  }
  return found;
}

TEST(Ptx, HasNothingApproximateFlushingOrContractible) {
  const Instructions found = instructions_in(BUILT_PTX);
  EXPECT_THAT(found.unsound, IsEmpty());
  EXPECT_THAT(found.sound, IsSupersetOf({"add.rn.f32", "mul.rn.f64", "fma.rn.f32", "div.rn.f32",
                                         "sqrt.rn.f32", "cvt.rn.f32.f64"}));
}

TEST(Ptx, EachOfThoseIsFoundUnderFastMath) {
  const Instructions found = instructions_in(CARELESS_PTX);
  for (const char* kind : {"approx", "ftz", "^mul.f64", "^fma.rn.f64"})
    EXPECT_THAT(found.unsound, Contains(ContainsRegex(kind)));
}

}  // namespace
