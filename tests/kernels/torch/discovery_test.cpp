#include <future>

#include "core/process.h"
#include "kernels/torch/cache.h"
#include "tests/kernels/torch/support.h"

namespace samebits {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

// The one reason for which nothing was found.
Skip only_skip(const Discovery& found) {
  EXPECT_THAT(found.backends, IsEmpty());
  EXPECT_EQ(found.skips.size(), 2);
  EXPECT_THAT(found.skips.at(0).remedy, testing::Not(IsEmpty()));
  return found.skips.at(0);
}

TEST(TorchPython, IsTheOptionThenTheVariableThenPython3OnThePath) {
  Sandbox sandbox;
  const std::string on_path = sandbox.write("python3", "");
  sandbox.set("PATH", "/nowhere:" + sandbox.path());
  sandbox.set("SAMEBITS_PYTHON", std::nullopt);
  EXPECT_EQ(torch_python(std::nullopt), on_path);
  sandbox.set("SAMEBITS_PYTHON", "/env/python");
  EXPECT_EQ(torch_python(std::nullopt), "/env/python");
  EXPECT_EQ(torch_python("env/python"), fs::current_path() / "env/python");
}

TEST(CacheRoot, FollowsTheVariablesInOrder) {
  Sandbox sandbox;
  sandbox.set("SAMEBITS_CACHE_DIR", "/chosen");
  sandbox.set("XDG_CACHE_HOME", "/shared");
  sandbox.set("HOME", "/home/ada");
  EXPECT_EQ(pytorch::cache_root(), "/chosen");
  sandbox.set("SAMEBITS_CACHE_DIR", "");
  EXPECT_EQ(pytorch::cache_root(), "/shared/samebits");
  sandbox.set("XDG_CACHE_HOME", "relative");
  EXPECT_EQ(pytorch::cache_root(), "/home/ada/.cache/samebits");
  sandbox.set("HOME", std::nullopt);
  sandbox.set("TMPDIR", sandbox.path());
  const fs::path temporary = pytorch::cache_root();
  EXPECT_TRUE(fs::equivalent(temporary.parent_path(), sandbox.path()));
  fs::permissions(temporary, fs::perms::all);
  EXPECT_THAT(pytorch::cache_root, throws<Error>("is not a private folder"));
}

TEST(NoPython, IsAnErrorIfNamedAndOtherwiseASkip) {
  Sandbox sandbox;
  EXPECT_THAT([] { discover_torch("/no/python"); }, throws<Error>("cannot start /no/python"));
  EXPECT_THAT([] { discover_torch("true"); }, throws<Error>("does not run as Python 3"));
  EXPECT_THAT([] { discover_torch(""); }, throws<Error>("is empty"));
  sandbox.set("SAMEBITS_PYTHON", "/no/python");
  const Skip skip = only_skip(discover_torch(std::nullopt));
  EXPECT_THAT(skip.reason, HasSubstr("cannot start /no/python"));
  EXPECT_FALSE(skip.broken);
}

// An empty cache. The interpreter logs its uses, and the compiler is a script that logs its links
// and delivers the adapter which the real one has already made.
class Discovering : public WithTorch {
 protected:
  void SetUp() override {
    WithTorch::SetUp();
    if (IsSkipped() || HasFailure()) return;
    real_python = shell_word(torch_python(std::nullopt));
    deliver = "cp " + shell_word(best().worker.arguments.at(3)) + " \"$2\"";
    sandbox.set("SAMEBITS_CACHE_DIR", sandbox.path("cache"));
    sandbox.set("LOGS", sandbox.path());
    use_python("");
    use_linker(deliver);
    // The stand-in compiler cannot name a newer libstdc++, where the environment needs one.
    const Facts& needed = best().worker.environment;
    if (needed.contains("LD_PRELOAD")) sandbox.set("LD_PRELOAD", needed.at("LD_PRELOAD"));
  }

  void use_python(const std::string& flags) {
    python = sandbox.write("python", "#!/bin/sh\necho \"$2\" >> \"$LOGS/uses\"\nexec " +
                                         real_python + " " + flags + " \"$@\"\n");
    sandbox.set("SAMEBITS_PYTHON", python);
  }

  // `action` is a shell command, with the output's path as $2.
  void use_linker(const std::string& action) {
    sandbox.set("CXX", sandbox.write("c++",
                                     "#!/bin/sh\n[ \"$1\" = -shared ] || exit 0\n"
                                     "while [ \"$1\" != -o ]; do shift; done\n"
                                     "echo link >> \"$LOGS/links\"\n" +
                                         action + "\n"));
  }

  void use_fake_torch(const std::string& version, const std::string& code) {
    sandbox.write("site/torch/version.py", "__version__ = '" + version + "'\ncuda = None\n");
    sandbox.write("site/torch/__init__.py", code);
    sandbox.set("PYTHONPATH", sandbox.path("site"));
  }

  [[nodiscard]] pytorch::Cache cache() const { return pytorch::Cache(pytorch::locate(python)); }
  static bool finds_backends() { return !discover_torch(std::nullopt).backends.empty(); }

  Sandbox sandbox;
  std::string real_python;
  std::string python;
  std::string deliver;
};

TEST_F(Discovering, NoTorchOrAnOldOneIsAnErrorIfNamedAndOtherwiseASkip) {
  use_python("-I -S");
  EXPECT_THAT([&] { discover_torch(python); }, throws<Error>("has no PyTorch"));
  EXPECT_FALSE(only_skip(discover_torch(std::nullopt)).broken);
  use_python("");
  use_fake_torch("2.5.1+cpu", "");
  EXPECT_THAT([&] { discover_torch(python); }, throws<Error>("2.5.1+cpu, which is too old"));
  EXPECT_FALSE(only_skip(discover_torch(std::nullopt)).broken);
}

TEST_F(Discovering, ATorchThatFailsToImportIsBroken) {
  use_fake_torch("2.10.0", "raise ImportError('libmkl is gone')");
  const Skip skip = only_skip(discover_torch(std::nullopt));
  EXPECT_TRUE(skip.broken);
  EXPECT_THAT(skip.reason, HasSubstr("libmkl is gone (see " + cache().log().string()));
  EXPECT_THAT([&] { discover_torch(python); }, throws<Error>("libmkl is gone"));
}

TEST_F(Discovering, TheCurrentFolderCannotHideTorch) {
  sandbox.write("torch/__init__.py", "raise SystemExit(1)");
  const fs::path before = fs::current_path();
  fs::current_path(sandbox.path());
  EXPECT_NO_THROW(EXPECT_NE(pytorch::locate(python).package, sandbox.path("torch")));
  fs::current_path(before);
}

TEST_F(Discovering, AnotherBuildOfTorchGetsAnotherFolder) {
  use_fake_torch("2.10.0", "");
  const fs::path first = cache().folder();
  EXPECT_EQ(cache().folder(), first);
  sandbox.write("site/torch/lib/libtorch_cpu.so", "rebuilt");
  const fs::path rebuilt = cache().folder();
  EXPECT_NE(rebuilt, first);
  use_fake_torch("2.10.0+cu130", "");
  EXPECT_NE(cache().folder(), rebuilt);
}

TEST_F(Discovering, CompilesOnceThenNeitherCompilesNorImports) {
  testing::internal::CaptureStderr();
  const Discovery first = discover_torch(std::nullopt);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("Compiling the LibTorch adapter"));
  ASSERT_EQ(first.backends.size(), real_discovery().backends.size());
  sandbox.write("uses", "");
  const Discovery second = discover_torch(std::nullopt);
  EXPECT_EQ(second.backends.back().worker, first.backends.back().worker);
  EXPECT_EQ(second.skips, first.skips);
  EXPECT_EQ(sandbox.read("links"), "link\n");
  const std::string uses = sandbox.read("uses");
  EXPECT_EQ(uses == "locate\n", !cache().gpu_may_be_in_reach()) << uses;

  sandbox.set("ATEN_CPU_CAPABILITY", "default");
  for (const BackendSpec& spec : discover_torch(std::nullopt).backends) {
    EXPECT_THAT(spec.name, testing::ContainsRegex("^torch-cpu/default/|^torch-cuda/"));
  }
  EXPECT_EQ(sandbox.read("links"), "link\n");
}

TEST_F(Discovering, AHomeThatCannotBeWrittenGivesWayToTheTemporaryFolder) {
  sandbox.set("SAMEBITS_CACHE_DIR", std::nullopt);
  sandbox.set("XDG_CACHE_HOME", std::nullopt);
  sandbox.set("HOME", python);  // a file, which not even root can write under
  sandbox.set("TMPDIR", sandbox.path());
  EXPECT_TRUE(finds_backends());
  EXPECT_THAT(cache().adapter().string(), testing::StartsWith(sandbox.path("samebits-cache-")));
}

TEST_F(Discovering, TwoRunsAtOnceCompileOnce) {
  use_linker("sleep 1; " + deliver);
  std::future<bool> other = std::async(std::launch::async, finds_backends);
  EXPECT_TRUE(finds_backends());
  EXPECT_TRUE(other.get());
  EXPECT_EQ(sandbox.read("links"), "link\n");
}

TEST_F(Discovering, AnInterruptedBuildLeavesNoAdapter) {
  use_linker("echo half > \"$2\"; echo 'ld: error: disk full' >&2; exit 1");
  const Skip skip = only_skip(discover_torch(python));
  EXPECT_TRUE(skip.broken);
  EXPECT_THAT(skip.reason, HasSubstr("error: disk full (see " + cache().log().string()));
  EXPECT_THAT(sandbox.read(cache().log()), HasSubstr("ld: error: disk full"));
  EXPECT_FALSE(fs::exists(cache().adapter()));
}

TEST_F(Discovering, AnAdapterThatDoesNotLoadIsBrokenAndIsReplacedNextTime) {
  use_linker("echo junk > \"$2\"");
  const Skip skip = only_skip(discover_torch(std::nullopt));
  EXPECT_TRUE(skip.broken);
  EXPECT_THAT(skip.reason, HasSubstr("does not load"));
  use_linker(deliver);
  EXPECT_TRUE(finds_backends());
  fs::resize_file(cache().adapter(), 5000);
  EXPECT_TRUE(finds_backends());
  EXPECT_EQ(sandbox.read("links"), "link\nlink\nlink\n");
}

TEST_F(Discovering, AMissingCompilerOrAnUnusableCacheIsNamed) {
  sandbox.set("CXX", "no-such-compiler -O1");
  EXPECT_THAT(only_skip(discover_torch(python)).reason, HasSubstr("cannot start no-such-compiler"));
  sandbox.set("SAMEBITS_CACHE_DIR", python);  // a file
  const Skip skip = only_skip(discover_torch(python));
  EXPECT_TRUE(skip.broken);
  EXPECT_THAT(skip.reason, HasSubstr("cannot write to " + python));
}

}  // namespace
}  // namespace samebits
