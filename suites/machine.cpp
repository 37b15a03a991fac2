#include "suites/machine.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>

#include "core/glob.h"
#include "core/process.h"
#include "reference/numbers/mpfr.h"

namespace samebits {
namespace {

// Reports get shared, so this lists variables by name or narrow prefix: a wider net would catch
// tokens and licence keys.
constexpr std::array kVariables{"ATEN_CPU_CAPABILITY",
                                "BLIS_NUM_THREADS",
                                "CUBLAS_EMULAT*",
                                "CUBLAS_WORKSPACE_CONFIG",
                                "CUDA_VISIBLE_DEVICES",
                                "DNNL_DEFAULT_FPMATH_MODE",
                                "DNNL_MAX_CPU_ISA",
                                "GLIBC_TUNABLES",
                                "LD_PRELOAD",
                                "MKL_CBWR",
                                "MKL_DEBUG_CPU_TYPE",
                                "MKL_DYNAMIC",
                                "MKL_ENABLE_INSTRUCTIONS",
                                "MKL_NUM_THREADS",
                                "MKL_THREADING_LAYER",
                                "MKL_VML_MODE",
                                "NVIDIA_TF32_OVERRIDE",
                                "OMP_DYNAMIC",
                                "OMP_NUM_THREADS",
                                "OMP_THREAD_LIMIT",
                                "ONEDNN_CPU_ISA_HINTS",
                                "ONEDNN_DEFAULT_FPMATH_MODE",
                                "ONEDNN_MAX_CPU_ISA",
                                "OPENBLAS_CORETYPE",
                                "OPENBLAS_L2_SIZE",
                                "OPENBLAS_NUM_THREADS",
                                "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
                                "TORCH_BLAS_PREFER_*",
                                "TORCH_MKLDNN_MATMUL_*"};

// The value of the first line like "KEY <separator> value", without quotes.
std::string field_in(const char* file, std::string_view key, char separator) {
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) {
    const std::size_t split = line.find_first_not_of(" \t", key.size());
    if (!line.starts_with(key) || split == std::string::npos || line[split] != separator) continue;
    const std::size_t start = line.find_first_not_of(" \"", split + 1);
    if (start != std::string::npos)
      return line.substr(start, line.find_last_not_of(" \"") + 1 - start);
  }
  return "";
}

std::string cpu_field(std::string_view key) { return field_in("/proc/cpuinfo", key, ':'); }

// Arm's kernels give numbers where x86's give a name.
std::string cpu_name() {
  if (std::string name = cpu_field("model name"); !name.empty()) return name;
  return fmt::format("Arm implementer {} part {}", cpu_field("CPU implementer"),
                     cpu_field("CPU part"));
}

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

std::string host_name() { return system_names().nodename; }

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", parts);
}

Facts machine_facts() {
  const utsname system = system_names();
  Facts facts{{"architecture", system.machine},
              {"cores", std::to_string(usable_cores())},
              {"cpu", cpu_name()},
              {"cpu_model", cpu_field("model")},
              {"glibc", gnu_get_libc_version()},
              {"kernel", system.release},
              {"microcode", cpu_field("microcode")},
              {"mpfr", mpfr_get_version()},
              {"os", field_in("/etc/os-release", "PRETTY_NAME", '=')}};
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

Facts arithmetic_environment() {
  Facts set;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const std::string_view name = text.substr(0, text.find('='));
    if (name.size() < text.size() && std::ranges::any_of(kVariables, [&](const char* glob) {
          return matches_glob(glob, name);
        })) {
      set.emplace(name, text.substr(name.size() + 1));
    }
  }
  return set;
}

}  // namespace samebits
