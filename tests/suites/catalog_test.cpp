#include "suites/catalog.h"

#include <gmock/gmock.h>

#include <set>

#include "core/error.h"
#include "suites/procedures/procedure.h"
#include "suites/selection.h"

namespace samebits {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::ThrowsMessage;

TEST(Catalog, NamesAreUniqueAndNeedNoQuoting) {
  std::set<std::string> ids;
  for (const Case& c : catalog()) {
    const std::string id = c.id();
    ASSERT_TRUE(ids.insert(id).second) << id;
    ASSERT_EQ(id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_/=,.-"), std::string::npos)
        << id;
  }
}

TEST(Catalog, TheDefaultRunCoversEveryKindForEveryReduction) {
  for (const char* operation : {"sum", "mean", "var", "norm", "cumsum", "logsumexp", "softmax",
                                "dot", "matmul", "scatter_add", "adam", "adamw"}) {
    for (const char* format : {"float64", "float32", "bfloat16", "float16"}) {
      std::set<std::string_view> seen;
      for (const Case& c : select_cases({.operations = {operation}, .formats = {format}})) {
        seen.insert({name_of(c.data), name_of(c.layout)});
      }
      EXPECT_THAT(seen, IsSupersetOf({"ordinary", "cancelling", "wide", "subnormal", "nonfinite",
                                      "contiguous", "sliced", "misaligned"}))
          << operation << " " << format;
      EXPECT_EQ(seen.contains("transposed"), std::string_view(operation) != "dot")
          << operation << " " << format;
    }
  }
}

// Reports are compared by case name, so a name must keep its inputs on every machine and in every
// release. If this changes on purpose, raise kSuiteVersion.
TEST(Catalog, InputsKeepTheirBits) {
  Hash kernels;
  Hash programs;
  for (const Case& c : select_cases({})) {
    if (c.operation == kKnownAnswers) continue;  // their answers pin their inputs too
    const bool is_program =
        c.suite() == "layers" || (c.is_training() && c.operation != "train_mlp");
    (is_program ? programs : kernels).add(c.id()).add(prepare(c)->input_hash());
  }
  EXPECT_EQ(kernels.text(), "056554049152608b");
  EXPECT_EQ(programs.text(), "8f0e828b6d79b188");
}

TEST(Selection, AWholeNameIsFoundInAnyTierAndAPatternIsNot) {
  EXPECT_EQ(select_cases({.cases = {"sum/float16/wide/127/sliced"}}).size(), 1);
  EXPECT_THAT([] { select_cases({.cases = {"sum/*/127/*"}}); },
              ThrowsMessage<Error>(HasSubstr("--full")));
}

TEST(Selection, AFilterThatMatchesNothingIsAnError) {
  EXPECT_THAT([] { select_cases({.suites = {"adams"}}); },
              ThrowsMessage<Error>(HasSubstr("reductions")));
  EXPECT_THROW(select_cases({.suites = {"adam"}, .operations = {"sum"}}), Error);
  EXPECT_THROW(select_cases({.cases = {"sum/*", "nothing"}}), Error);
  const Discovery found{
      .backends = {{.name = "a/1", .family = "a"}, {.name = "b/1", .family = "b"}}};
  EXPECT_EQ(select_backends({.backends = {"a"}}, found).size(), 1);
  EXPECT_THAT([&] { select_backends({.backends = {"c*"}}, found); },
              ThrowsMessage<Error>(HasSubstr("b/1")));
}

}  // namespace
}  // namespace samebits
