#include "kernels/torch/compile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <list>
#include <set>
#include <sstream>

#include "core/installation.h"
#include "core/interrupt.h"
#include "core/process.h"
#include "kernels/torch/adapter/isa.h"
#include "kernels/torch/cache.h"

namespace samebits::pytorch {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Kind = Unavailable::Kind;

constexpr std::chrono::minutes kCompileLimit(30);
constexpr int kMostCompilers = 3;
constexpr std::size_t kQuotedBytes = 300;
constexpr const char* kGetCompiler =
    "install a C++20 compiler (GCC 11 or later), or name one in CXX";

// PyTorch's releases define NDEBUG, and some of its classes change size with it.
const Words kFlags{"-std=c++20", "-DNDEBUG", "-fPIC", "-fvisibility=hidden", "-pthread", "-pipe"};

// None of them does arithmetic, but the hook and the binding run around every operator.
const char* optimisation_of(Part part) { return part == Part::adapter ? "-O0" : "-O1"; }

// Parsing LibTorch's headers is most of the work, so files that need the same ones are compiled as
// one unit. The slowest comes first.
const std::vector<Words> kUnits{
    {"kernels/torch/adapter/adam.cpp", "kernels/torch/adapter/training.cpp",
     "kernels/torch/adapter/program.cpp"},
    {"kernels/torch/hook/values.cpp", "kernels/torch/hook/rerun.cpp",
     "kernels/torch/hook/watcher.cpp"},
    {"kernels/torch/adapter/device.cpp", "kernels/torch/adapter/functions.cpp",
     "kernels/torch/adapter/random.cpp", "kernels/torch/adapter/entry.cpp"},
    {"kernels/torch/adapter/host.cpp", "kernels/torch/adapter/system.cpp",
     "kernels/torch/adapter/describe.cpp"},
    {"core/call.cpp", "core/operator_call.cpp", "core/packet.cpp"},
    {"core/format.cpp"},
    {"core/guard.cpp"},
    {"core/float_modes.cpp", "core/serve.cpp"},
    {"core/tensor.cpp"},
    {"core/wire.cpp"},
};

const std::vector<Words> kHookUnits{
    {"kernels/torch/hook/values.cpp", "kernels/torch/hook/rerun.cpp",
     "kernels/torch/hook/watcher.cpp", "kernels/torch/hook/places.cpp",
     "kernels/torch/hook/steps.cpp", "kernels/torch/hook/switches.cpp",
     "kernels/torch/hook/reading.cpp", "kernels/torch/hook/recording.cpp",
     "kernels/torch/hook/device_fingerprint.cpp", "kernels/torch/hook/serving.cpp",
     "kernels/torch/hook/entry.cpp"},
    {"core/call.cpp", "core/format.cpp", "core/tensor.cpp", "core/operator_call.cpp",
     "core/packet.cpp", "core/float_modes.cpp", "kernels/torch/adapter/system.cpp",
     "kernels/torch/adapter/describe.cpp", "kernels/torch/hook/extensions.cpp",
     "kernels/torch/hook/frames.cpp"},
};

const std::vector<Words> kBindingUnits{
    {"kernels/torch/portable/standins.cpp", "kernels/torch/portable/registry.cpp",
     "kernels/torch/hook/frames.cpp"},
    {"kernels/torch/portable/calls.cpp", "kernels/torch/portable/resources.cpp",
     "kernels/torch/portable/recurrent.cpp", "kernels/torch/portable/routes.cpp"},
};

const std::vector<Words>& units_of(Part part) {
  if (part == Part::adapter) return kUnits;
  return part == Part::hook ? kHookUnits : kBindingUnits;
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// CXX may hold a launcher or flags too, as in "ccache g++".
Words compiler() {
  const std::string chosen = adapter::variable("CXX");
  if (chosen.find('/') != std::string::npos && access(chosen.c_str(), X_OK) == 0) return {chosen};
  Words words;
  std::istringstream text(chosen);
  for (std::string word; text >> word;) words.push_back(word);
  return words.empty() ? Words{"c++"} : words;
}

// pip keeps the headers inside the package, and conda in the environment's include/.
Words include_flags(const Installation& torch) {
  std::error_code ignored;
  const fs::path library = fs::canonical(libraries_of(torch).front(), ignored);
  for (const fs::path& root :
       {torch.package / "include", library.parent_path().parent_path() / "include",
        torch.prefix / "include"}) {
    const fs::path api = root / "torch/csrc/api/include";
    if (!root.is_absolute() || !fs::exists(api / "torch/types.h", ignored)) continue;
    Words flags{"-I", data_directory().string(), "-isystem", api.string()};
    // Naming the system's own folder again would break #include_next.
    if (!fs::equivalent(root, "/usr/include", ignored)) append(flags, {"-isystem", root.string()});
    return flags;
  }
  throw Unavailable(Kind::adapter_failed,
                    fmt::format("the PyTorch in {} has no C++ headers", torch.package.string()),
                    "reinstall torch from pip or conda, whose packages include them");
}

// A private folder in the cache, so that the finished adapter can be renamed into place.
class Scratch {
 public:
  explicit Scratch(const fs::path& parent) {
    remove_abandoned(parent);
    std::string name = (parent / "build-XXXXXX").string();
    const Leftovers leftovers;
    if (mkdtemp(name.data()) == nullptr) {
      throw fs::filesystem_error("cannot write", parent, {errno, std::generic_category()});
    }
    path_ = name;
    leftovers.paths.insert(path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    Leftovers().paths.erase(path_);
  }
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  // By age, because a lock does not reach other machines on every file system.
  static void remove_abandoned(const fs::path& parent) {
    const auto cutoff = fs::file_time_type::clock::now() - 4 * kCompileLimit;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(parent, ignored)) {
      if (entry.path().filename().string().starts_with("build-") &&
          entry.last_write_time(ignored) < cutoff) {
        fs::remove_all(entry.path(), ignored);
      }
    }
  }

  fs::path path_;
};

std::string first_error(const std::string& errors) {
  std::istringstream lines(errors);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t found = line.find("error");
    if (found != std::string::npos) return ": " + line.substr(found, kQuotedBytes);
  }
  return "";
}

struct Job {
  explicit Job(const Words& command) : words(command), process(Command{.arguments = command}) {}
  Words words;
  Process process;
};

[[noreturn]] void fail(const Job& job, const Cache& cache) {
  std::string log;
  for (const std::string& word : job.words) log += shell_word(word) + " ";
  log += "\n" + job.process.output() + job.process.errors();
  throw Unavailable(
      Kind::adapter_failed,
      fmt::format("{} did not compile: {} {}{}{}", name_of(cache.part()), job.words.front(),
                  job.process.ending(), first_error(job.process.errors()), cache.write_log(log)),
      kGetCompiler);
}

void start(std::list<Job>& jobs, const Words& command, Part part = Part::adapter) {
  try {
    jobs.emplace_back(command);
  } catch (const Error& error) {
    throw Unavailable(Kind::adapter_failed,
                      fmt::format("{} needs a compiler: {}", name_of(part), error.what()),
                      kGetCompiler);
  }
}

void run_all(const std::vector<Words>& commands, const Cache& cache) {
  const auto width = static_cast<std::size_t>(std::min(usable_cores(), kMostCompilers));
  const auto deadline = std::chrono::steady_clock::now() + kCompileLimit;
  std::list<Job> jobs;
  auto next = commands.begin();
  while (next != commands.end() || !jobs.empty()) {
    while (next != commands.end() && jobs.size() < width) start(jobs, *next++, cache.part());
    for (auto job = jobs.begin(); job != jobs.end();) {
      const bool ended = job->process.wait(std::chrono::milliseconds(20));
      if (ended ? !job->process.succeeded() : std::chrono::steady_clock::now() > deadline) {
        fail(*job, cache);
      }
      job = ended ? jobs.erase(job) : std::next(job);
    }
  }
}

// The first line of the compiler's answer. `what` completes "the compiler cannot ...".
std::string ask_compiler(const Words& arguments, std::string_view what) {
  Words command = compiler();
  append(command, arguments);
  std::list<Job> jobs;
  start(jobs, command);
  Process& process = jobs.front().process;
  if (!process.wait(std::chrono::minutes(1)) || !process.succeeded()) {
    throw Unavailable(Kind::adapter_failed,
                      fmt::format("{} cannot {}: it {}{}", command.front(), what, process.ending(),
                                  first_error(process.errors())),
                      kGetCompiler);
  }
  const std::string output = process.output();
  return output.substr(0, output.find('\n'));
}

void add_with_includes(std::set<fs::path>& files, const std::string& name) {
  constexpr std::string_view kInclude = "#include \"";
  const fs::path file = data_directory() / name;
  if (!files.insert(file).second) return;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(kInclude)) continue;
    line.erase(0, kInclude.size());
    add_with_includes(files, line.substr(0, line.find('"')));
  }
}

Words unit_command(Words command, const Words& unit, const fs::path& object) {
  for (const std::string& file : unit) {
    append(command,
           {&file == &unit.back() ? "-c" : "-include", (data_directory() / file).string()});
  }
  append(command, {"-o", object.string()});
  return command;
}

}  // namespace

void compile_adapter(const Installation& torch, bool cxx11_abi, const Cache& cache) {
  Words compile = compiler();
  append(compile, kFlags);
  compile.emplace_back(optimisation_of(cache.part()));
  compile.push_back(fmt::format("-D_GLIBCXX_USE_CXX11_ABI={:d}", cxx11_abi));
  append(compile, include_flags(torch));
  fmt::print(stderr, "Compiling {} for torch {} (once; about a minute)...\n", name_of(cache.part()),
             torch.version);

  const Scratch scratch(cache.folder());
  const fs::path product = scratch.path() / cache.adapter().filename();
  Words link = compiler();
  append(link, {"-shared", "-pthread", "-s", "-o", product.string()});
  std::vector<Words> commands;
  for (const Words& unit : units_of(cache.part())) {
    const fs::path object = scratch.path() / fmt::format("{}.o", commands.size());
    commands.push_back(unit_command(compile, unit, object));
    link.push_back(object.string());
  }
  // No run path: Python has loaded these by the time it loads the adapter.
  for (const fs::path& library : libraries_of(torch)) link.push_back(library.string());
  if (cache.part() != Part::adapter) link.push_back(data_directory() / "../../lib/libsamebits.so");
  link.emplace_back("-ldl");

  run_all(commands, cache);
  run_all({link}, cache);
  fsync(Descriptor(open(product.c_str(), O_RDONLY | O_CLOEXEC)).number());
  fs::rename(product, cache.adapter());
}

std::string compile_recipe(Part part) {
  return fmt::format("{} {} {}", kFlags, optimisation_of(part), units_of(part));
}

std::vector<fs::path> sources_of(Part part) {
  std::set<fs::path> files;
  for (const Words& unit : units_of(part)) {
    for (const std::string& file : unit) add_with_includes(files, file);
  }
  return {files.begin(), files.end()};
}

std::vector<fs::path> libraries_of(const Installation& torch) {
  return {torch.package / "lib/libtorch_cpu.so", torch.package / "lib/libc10.so"};
}

std::string compiler_version() {
  ask_compiler({kFlags.front(), "-fsyntax-only", "-include", "span", "-x", "c++", "/dev/null"},
               "compile C++20");
  return ask_compiler({"--version"}, "give its version");
}

std::optional<fs::path> compilers_runtime() {
  try {
    const fs::path path = ask_compiler({"-print-file-name=libstdc++.so.6"}, "name its libstdc++");
    // A compiler that does not find the file repeats its name.
    if (path.is_absolute()) return fs::weakly_canonical(path);
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace samebits::pytorch
