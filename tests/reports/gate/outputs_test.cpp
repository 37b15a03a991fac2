#include "reports/views/escapes.h"
#include "reports/views/views.h"
#include "tests/reports/gate/support.h"

namespace samebits::test {
namespace {

TEST(Markup, XmlHoldsOnlyLegalCharacters) {
  EXPECT_EQ(xml_text("<a b=\"c\">&]]>"), "&lt;a b=&quot;c&quot;&gt;&amp;]]&gt;");
  EXPECT_EQ(xml_text("\x01\xff\xef\xbf\xbf\xc3\xa9"), R"(\x01\xff\xef\xbf\xbf)"
                                                      "\xc3\xa9");
}

TEST(Markup, MarkdownMakesNoLinkTagMentionOrCell) {
  EXPECT_EQ(markdown_text("![a](b) <i> a|b `c`\n"), R"(!\[a\](b) &lt;i&gt; a&#124;b \`c\`\\x0a)");
  EXPECT_EQ(markdown_text("http://a www.b"), R"(http\://a www\.b)");
  EXPECT_EQ(markdown_text("@team #1"), "@&#8288;team #&#8288;1");
  EXPECT_EQ(markdown_text("_a_ train_mlp/float32 node-1"), R"(\_a\_ train_mlp/float32 node-1)");
}

// Every machine has its own label, settings and findings, with text that grows most when escaped.
TEST(Outputs, StayBoundedWhenAThousandMachinesFail) {
  const std::string wide(2000, '@');
  std::vector<RunRecord> before;
  std::vector<RunRecord> now;
  for (int i = 0; i < 1000; ++i) {
    const std::string name = std::to_string(i) + wide;
    before.push_back(labelled(run_with(kSound, name), name));
    Outcome faulty = judged("2", judgement(Verdict::bug, "", name));
    faulty.judgement.detail = wide;
    now.push_back(labelled(run_with(faulty, name), name));
    now.back().machine["kernel"] = i < 500 ? wide : name;
    if (i % 2 == 0) now.back().cases[0] = case_of(kSum, {{{kAvx2}, judged(name)}});
  }
  const Report baseline = report_of(std::move(before));
  const Report report = with_absent(std::move(now), {wide});
  const Gate gate = check(report, known_list(), {.baseline = &baseline});
  EXPECT_LT(check_markdown(report, gate, {.verbose = true}).size(), 1U << 20);
  const std::string xml = check_junit(report, gate, {});
  EXPECT_LT(xml.size(), 2U << 20);
  EXPECT_THAT(xml, HasSubstr(R"(<testsuites name="samebits" tests="1001" failures="501")"));
  EXPECT_LE(std::ranges::count(check_text(report, gate, {}), '\n'), 40);
}

}  // namespace
}  // namespace samebits::test
