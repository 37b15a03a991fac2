#include "kernels/torch/discover.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "core/files.h"
#include "core/process.h"
#include "kernels/torch/adapter/isa.h"
#include "kernels/torch/backends.h"
#include "kernels/torch/cache.h"
#include "kernels/torch/compile.h"
#include "kernels/torch/environment.h"

namespace samebits {
namespace {

namespace fs = std::filesystem;
using pytorch::Answer;
using pytorch::Cache;
using pytorch::fact;
using pytorch::Installation;
using pytorch::Unavailable;
using Kind = Unavailable::Kind;

Facts preloading(const std::string& runtime) {
  if (runtime.empty()) return {};
  const std::string users = adapter::variable("LD_PRELOAD");
  return {{"LD_PRELOAD", users.empty() ? runtime : users + ":" + runtime}};
}

// Imports torch, and loads the adapter if there is one.
Answer inspect(const Installation& torch, const Cache& cache, const std::string& runtime = "") {
  std::vector<std::string> arguments{"inspect"};
  if (!cache.adapter_stamp().empty()) arguments.push_back(cache.adapter().string());
  Answer answer =
      pytorch::ask(pytorch::script_command(torch.python, arguments, preloading(runtime)));
  if (!answer.facts.contains("cuda")) {
    throw Unavailable(
        Kind::import_failed,
        fmt::format("{} cannot import PyTorch {}: it {}{}", torch.python, torch.version,
                    answer.failure.value_or("gave no answer"), cache.write_log(answer.errors)),
        "repair or reinstall torch in that environment");
  }
  if (!runtime.empty()) answer.facts["runtime"] = runtime;
  return answer;
}

// An environment may bring an older libstdc++ than the compiler's, as conda's often do. The newer
// one serves both, provided that it is loaded first.
Answer inspect_with_fitting_runtime(const Installation& torch, const Cache& cache) {
  Answer answer = inspect(torch, cache);
  const std::string outcome = fact(answer.facts, "adapter");
  if (outcome.find("GLIBCXX_") == std::string::npos &&
      outcome.find("CXXABI_") == std::string::npos) {
    return answer;
  }
  const std::optional<fs::path> runtime = pytorch::compilers_runtime();
  return runtime ? inspect(torch, cache, runtime->string()) : answer;
}

bool adapter_loads(const Answer& answer) { return fact(answer.facts, "adapter") == "loads"; }

// A cached adapter that does not load is compiled afresh: it may be damaged, or another machine's.
Facts prepare(const Installation& torch, const Cache& cache) {
  const std::string stamp = cache.adapter_stamp();
  Answer answer = inspect_with_fitting_runtime(torch, cache);
  if (!adapter_loads(answer)) {
    const auto lock = cache.lock();
    const bool replaced_meanwhile = cache.adapter_stamp() != stamp;
    if (!replaced_meanwhile) compile_adapter(torch, fact(answer.facts, "cxx11_abi") == "1", cache);
    answer = inspect_with_fitting_runtime(torch, cache);
  }
  if (!adapter_loads(answer)) {
    const std::string why =
        answer.failure ? "Python " + *answer.failure : fact(answer.facts, "adapter");
    throw Unavailable(Kind::adapter_failed,
                      fmt::format("the LibTorch adapter does not load: {}{}", why,
                                  cache.write_log(why + "\n" + answer.errors)),
                      "name in CXX a compiler that suits that environment, such as its own");
  }
  if (answer.failure) {
    // Only trying the GPUs comes after loading the adapter, and it must not cost the CPU's
    // backends.
    answer.facts.erase("devices");
    answer.facts["cuda.error"] = "Python " + *answer.failure;
  } else {
    cache.remember(answer.facts);
  }
  return answer.facts;
}

Installation installation_for_hook(const std::string& python) {
  if (std::error_code ignored; !fs::is_directory(python, ignored)) return pytorch::locate(python);
  // PREFIX/lib/python3.N/site-packages/torch
  const fs::path package = fs::absolute(python);
  return pytorch::installation_at(package / "__init__.py", "the program", package / "../../../..");
}

// Found without an import: only the older ABI spells this function's std::string as `Ss`.
bool has_cxx11_abi(const Installation& torch) {
  const std::string c10 = read_file(libraries_of(torch).back(), std::size_t{1} << 30);
  return c10.find("_ZN3c106detail14torchCheckFailEPKcS2_jRKSs") == std::string::npos;
}

}  // namespace

Discovery discover_torch_in(const std::string& python) {
  const Installation torch = pytorch::locate(python);
  try {
    const Cache cache(torch);
    const std::optional<Facts> recalled = cache.recall();
    const Facts facts = recalled ? *recalled : prepare(torch, cache);
    const Command serve = pytorch::script_command(python, {"serve", cache.adapter().string()},
                                                  preloading(fact(facts, "runtime")));
    return pytorch::backends_from(facts, serve, usable_cores());
  } catch (const Unavailable&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw Unavailable(Kind::adapter_failed,
                      std::string("cannot prepare the LibTorch adapter: ") + error.what(),
                      "check that path, or set SAMEBITS_CACHE_DIR to another folder");
  }
}

fs::path prepare_part(const std::string& python, pytorch::Part part) {
  try {
    const Installation torch = installation_for_hook(python);
    const Cache cache(torch, part);
    if (!cache.adapter_stamp().empty()) return cache.adapter();
    const auto lock = cache.lock();
    if (cache.adapter_stamp().empty()) compile_adapter(torch, has_cxx11_abi(torch), cache);
    return cache.adapter();
  } catch (const Unavailable& cause) {
    const bool absent = cause.kind() == Kind::absent;
    throw Error(fmt::format(
        "{}; {}", cause.what(),
        absent ? fmt::format("{} needs torch 2.6 or later", name_of(part)) : cause.remedy()));
  }
}

std::string torch_python(const std::optional<std::string>& python) {
  if (python && python->empty()) throw Error("the name of the Python to test is empty");
  const std::string preferred = adapter::variable("SAMEBITS_PYTHON");
  std::string name = python.value_or(preferred.empty() ? "python3" : preferred);
  if (name.find('/') != std::string::npos) return fs::absolute(name).string();
  std::istringstream folders(adapter::variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path candidate = fs::path(folder) / name;
    std::error_code ignored;
    if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) {
      return fs::absolute(candidate).string();
    }
  }
  return name;
}

Discovery discover_torch(const std::optional<std::string>& python) {
  try {
    return discover_torch_in(torch_python(python));
  } catch (const Unavailable& cause) {
    if (python && cause.kind() != Kind::adapter_failed) {
      throw Error(fmt::format("{}; {}", cause.what(), cause.remedy()));
    }
    Discovery found;
    for (const char* family : {pytorch::kCpuFamily, pytorch::kCudaFamily}) {
      found.skips.push_back({.family = family,
                             .reason = cause.what(),
                             .remedy = cause.remedy(),
                             .broken = cause.kind() != Kind::absent});
    }
    return found;
  }
}

std::vector<fs::path> torch_cublas_folders(const std::optional<std::string>& python) {
  try {
    const Installation torch = pytorch::locate(torch_python(python));
    if (torch.cuda.empty()) return {};
    const fs::path nvidia = torch.package.parent_path() / "nvidia";
    // pip's from CUDA 13 on, pip's before that, wheels that hold their own, and conda's.
    return {nvidia / ("cu" + torch.cuda.substr(0, torch.cuda.find('.'))) / "lib",
            nvidia / "cublas/lib", torch.package / "lib", torch.prefix / "lib"};
  } catch (const Unavailable&) {
    return {};
  }
}

}  // namespace samebits
