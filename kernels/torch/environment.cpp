#include "kernels/torch/environment.h"

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <sstream>
#include <utility>

#include "core/files.h"
#include "core/installation.h"
#include "core/process.h"

namespace samebits::pytorch {
namespace {

namespace fs = std::filesystem;
using Kind = Unavailable::Kind;

constexpr std::string_view kMark = "samebits:";
constexpr std::pair kOldestVersion{2, 6};
constexpr const char* kInstall =
    "install torch 2.6 or later there, or name another Python with --python";
// Importing a CUDA build from a cold network file system can take minutes.
constexpr std::chrono::minutes kAnswerLimit(10);
constexpr std::size_t kQuotedBytes = 300;

std::string last_line(const std::string& text) {
  const std::size_t end = text.find_last_not_of(" \n");
  if (end == std::string::npos) return "";
  const std::size_t start = text.rfind('\n', end) + 1;
  return ": " + text.substr(start, std::min(end + 1 - start, kQuotedBytes));
}

// The string that a line of torch/version.py gives to `name`; empty for None.
std::string assigned_text(const std::string& source, std::string_view name) {
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of(" :=")) != name) continue;
    const std::size_t open = line.find_first_of("'\"");
    if (open == std::string::npos) return "";
    return line.substr(open + 1, line.find(line[open], open + 1) - open - 1);
  }
  return "";
}

std::pair<int, int> major_and_minor(const std::string& version) {
  std::pair<int, int> numbers{0, 0};
  const char* end = version.data() + version.size();
  const char* dot = std::from_chars(version.data(), end, numbers.first).ptr;
  if (dot != end) std::from_chars(dot + 1, end, numbers.second);
  return numbers;
}

Facts ask_location(const std::string& python) {
  Answer answer;
  try {
    answer = ask(script_command(python, {"locate"}));
  } catch (const Unavailable&) {
    throw;
  } catch (const Error& error) {
    throw Unavailable(Kind::absent, error.what(),
                      "name a Python that has torch 2.6 or later with --python");
  }
  if (answer.failure || !answer.facts.contains("prefix")) {
    throw Unavailable(Kind::absent,
                      fmt::format("{} does not run as Python 3: it {}", python,
                                  answer.failure.value_or("gave no answer")),
                      "name a Python that has torch 2.6 or later with --python");
  }
  return answer.facts;
}

}  // namespace

Installation locate(const std::string& python) {
  const Facts location = ask_location(python);
  if (!location.contains("module")) {
    throw Unavailable(Kind::absent, python + " has no PyTorch", kInstall);
  }
  return installation_at(fs::absolute(fact(location, "module")), python, fact(location, "prefix"));
}

Installation installation_at(const fs::path& module, const std::string& python,
                             const fs::path& prefix) {
  const fs::path package = module.parent_path();
  std::string source;
  try {
    source = read_file(package / "version.py", std::size_t{1} << 20);
  } catch (const Error& error) {
    throw Unavailable(
        Kind::import_failed,
        fmt::format("{} takes {} for PyTorch, but {}", python, module.string(), error.what()),
        "reinstall torch, or take what hides it off PYTHONPATH");
  }
  const std::string version = assigned_text(source, "__version__");
  if (major_and_minor(version) < kOldestVersion) {
    throw Unavailable(Kind::absent,
                      fmt::format("{} has PyTorch {}, which is too old", python, version),
                      kInstall);
  }
  return {.python = python,
          .prefix = prefix,
          .package = package,
          .version = version,
          .cuda = assigned_text(source, "cuda")};
}

Command script_command(const std::string& python, const std::vector<std::string>& arguments,
                       const Facts& environment) {
  // A script named by its path has its own folder on sys.path, not the current one.
  const fs::path script = data_directory() / "kernels/torch/worker.py";
  if (std::error_code ignored; !fs::exists(script, ignored)) {
    throw Unavailable(Kind::adapter_failed, script.string() + " is missing",
                      "build or install samebits again");
  }
  Command command{.arguments = {python, script.string()}, .environment = environment};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

Answer ask(const Command& command) {
  Process process(command);
  process.wait(kAnswerLimit);
  Answer answer{.facts = facts_in(process.output()), .errors = process.errors()};
  if (!process.succeeded()) answer.failure = process.ending() + last_line(answer.errors);
  return answer;
}

std::string facts_text(const Facts& facts) {
  std::string text;
  for (const auto& [key, value] : facts) text += fmt::format("{}{}={}\n", kMark, key, value);
  return text;
}

Facts facts_in(std::string_view text) {
  Facts facts;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t equals = line.find('=');
    if (!line.starts_with(kMark) || equals == std::string::npos) continue;
    facts[line.substr(kMark.size(), equals - kMark.size())] = line.substr(equals + 1);
  }
  return facts;
}

std::string fact(const Facts& facts, std::string_view key) {
  const auto found = facts.find(key);
  return found == facts.end() ? "" : found->second;
}

}  // namespace samebits::pytorch
