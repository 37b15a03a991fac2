#include "diff/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "reports/machines.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

// Recorded, but of no effect on a kernel's bits. The cores act through the thread count.
constexpr std::array<std::string_view, 10> kInert{
    "cores", "cpu_model", "kernel",   "microcode",      "mpfr",
    "os",    "python",    "samebits", "PYTHONHASHSEED", "CUDA_VISIBLE_DEVICES"};

// What holds oneDNN, OpenBLAS and MKL (on Intel's processors) to each of ATen's levels.
struct Level {
  std::string_view isa;
  const char* onednn;
  const char* openblas;
  const char* mkl;
};
constexpr std::array kLevels{Level{"default", "SSE41", "Nehalem", "SSE4_2"},
                             Level{"avx2", "AVX2", "Haswell", "AVX2"},
                             Level{"avx512", "AVX512_CORE", "SkylakeX", "AVX512"}};

// The switches that a script sets, by their keys in a Description.
constexpr std::array<std::pair<std::string_view, const char*>, 10> kStatements{{
    {"mkldnn", "torch.backends.mkldnn.enabled = {}"},
    {"mkldnn_deterministic", "torch.backends.mkldnn.deterministic = {}"},
    {"deterministic", "torch.use_deterministic_algorithms({})"},
    {"cudnn", "torch.backends.cudnn.enabled = {}"},
    {"cudnn_benchmark", "torch.backends.cudnn.benchmark = {}"},
    {"cudnn_deterministic", "torch.backends.cudnn.deterministic = {}"},
    {"cudnn_tf32", "torch.backends.cudnn.allow_tf32 = {}"},
    {"matmul_tf32", "torch.backends.cuda.matmul.allow_tf32 = {}"},
    {"float16_reduced_precision_reduction",
     "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = {}"},
    {"bfloat16_reduced_precision_reduction",
     "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = {}"},
}};

bool is_inert(std::string_view name) { return std::ranges::count(kInert, name) > 0; }

int whole_number_in(const std::string& text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class Equaliser {
 public:
  explicit Equaliser(const Both<Setup>& setups)
      : setups_(setups), changes_(differing_settings(setups)) {}

  Equalising result() && {
    if (changed("device") != nullptr || changed("architecture") != nullptr) {
      const SettingChange& change = *changed(changed("device") ? "device" : "architecture");
      say("No setting gives {} and {} the same bits, since each has kernels of its own. For "
          "equal bits, use one kind of {}.",
          change.from, change.to, change.name);
      return std::move(result_);
    }
    const bool on_cpu = fact(setups_[0].device.hardware, "device") != "cuda";
    copy_variables();
    if (on_cpu) {
      choose_instruction_set();
      choose_threads();
    }
    result_.variables = variables_text(set_, unset_);
    if (!result_.variables.empty()) {
      result_.sentences.insert(
          result_.sentences.begin(),
          fmt::format("Put `{}` before {}.", result_.variables,
                      result_.on_both ? "both commands" : "B's command, to run it as A ran"));
    }
    state_switches();
    state_libraries();
    if (const SettingChange* gpu = changed("name")) {
      say("No setting makes {} and {} choose the same kernels; use one model of GPU.", gpu->from,
          gpu->to);
    } else if (on_cpu && changed("cpu") != nullptr) {
      say("Between two models of processor that is likely, not certain, to give equal bits.");
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const SettingChange* changed(std::string_view name) const {
    const auto found = std::ranges::find(changes_, name, &SettingChange::name);
    return found == changes_.end() ? nullptr : &*found;
  }
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    result_.sentences.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  void set(const std::string& name, const std::string& value) {
    set_[name] = value;
    std::erase(unset_, name);
  }

  // A script may set a variable itself, which then shows among the switches alone.
  void copy_variables() {
    for (const SettingChange& change : changes_) {
      const bool is_variable = std::ranges::none_of(change.name, [](char c) { return c >= 'a'; });
      if (!is_variable) continue;
      if (!change.from.empty()) {
        set(change.name, change.from);
      } else if (!set_.contains(change.name) && std::ranges::count(unset_, change.name) == 0) {
        unset_.push_back(change.name);
      }
    }
  }

  // One processor can do on both sides what it did in A. Two must meet at the lower level.
  void choose_instruction_set() {
    const Both<std::string> isas{fact(setups_[0].device.switches, "isa"),
                                 fact(setups_[1].device.switches, "isa")};
    if (changed("cpu") == nullptr) {
      if (changed("isa") != nullptr) set("ATEN_CPU_CAPABILITY", isas[0]);
      return;
    }
    result_.on_both = true;
    const auto* lower = std::ranges::find_if(
        kLevels, [&](const Level& level) { return std::ranges::count(isas, level.isa) > 0; });
    if (lower == kLevels.end()) return;
    set("ATEN_CPU_CAPABILITY", std::string(lower->isa));
    if (fact(setups_[0].heading->machine, "architecture") != "x86_64") return;
    set("ONEDNN_MAX_CPU_ISA", lower->onednn);
    const std::string blas = fact(setups_[0].device.libraries, "blas");
    if (blas.starts_with("OpenBLAS")) set("OPENBLAS_CORETYPE", lower->openblas);
    // Of MKL's reproducible branches, only this one is documented for other makers' processors.
    const bool intel = std::ranges::all_of(setups_, [](const Setup& setup) {
      return fact(setup.heading->machine, "cpu").find("Intel") != std::string::npos;
    });
    if (blas.starts_with("MKL")) set("MKL_CBWR", intel ? lower->mkl : "COMPATIBLE");
  }

  void choose_threads() {
    const SettingChange* threads = changed("threads");
    if (threads == nullptr) return;
    const bool b_has_cores = whole_number_in(threads->from) <=
                             std::max(whole_number_in(fact(setups_[1].heading->machine, "cores")),
                                      whole_number_in(threads->to));
    const std::string& count = b_has_cores ? threads->from : threads->to;
    result_.on_both = result_.on_both || !b_has_cores;
    set("OMP_NUM_THREADS", count);
    // These overrule it.
    for (const char* name : {"MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
      const auto has_it = [&](const Setup& one) { return one.heading->environment.contains(name); };
      if (std::ranges::any_of(setups_, has_it)) set(name, count);
    }
    say("If the script sets its threads itself, give it torch.set_num_threads({}).", count);
  }

  void state_switches() {
    for (const SettingChange& change : changes_) {
      if (change.kind != SettingKind::setting || change.name == "isa" || change.name == "threads" ||
          set_.contains(change.name) || std::ranges::count(unset_, change.name) > 0 ||
          change.from.empty() || change.to.empty()) {
        continue;
      }
      const auto* known = std::ranges::find(kStatements, change.name,
                                            &std::pair<std::string_view, const char*>::first);
      if (known == kStatements.end()) {
        say("Set B's switch {} as A's: {}.", change.name, change.from);
      } else {
        say("In B's script, set {}.",
            fmt::format(fmt::runtime(known->second), change.from == "on" ? "True" : "False"));
      }
    }
  }

  void state_libraries() {
    std::vector<std::string> libraries;
    for (const SettingChange& change : changes_) {
      if (change.kind == SettingKind::library && !change.from.empty()) {
        libraries.push_back(change.name == "blas" ? change.from : change.name + " " + change.from);
      }
    }
    if (!libraries.empty()) {
      say("Give B the build of PyTorch that A has ({}): no variable makes two builds agree.",
          listed(libraries));
    }
    if (const SettingChange* libc = changed("glibc")) {
      say("Some functions come from the C library, so B may need A's glibc {} too, as one "
          "container gives.",
          libc->from);
    }
  }

  const Both<Setup>& setups_;
  std::vector<SettingChange> changes_;
  Facts set_;
  std::vector<std::string> unset_;
  Equalising result_;
};

}  // namespace

bool is_portable(const Setup& setup) { return fact(setup.device.switches, "portable") == "on"; }

std::vector<SettingChange> differing_settings(const Both<Setup>& setups) {
  const auto run_of = [](const Setup& setup) {
    return RunRecord{.machine = setup.heading->machine, .environment = setup.heading->environment};
  };
  std::vector<SettingChange> changes =
      settings_between(run_of(setups[0]), {.description = setups[0].device}, run_of(setups[1]),
                       {.description = setups[1].device});
  // Two kinds of device have few facts in common, and none that matters beside this one.
  const auto device = std::ranges::find(changes, "device", &SettingChange::name);
  if (device != changes.end() && !device->from.empty() && !device->to.empty()) return {*device};
  std::erase_if(changes, [](const SettingChange& change) { return is_inert(change.name); });
  return changes;
}

Equalising equalising(const Both<Setup>& setups) { return Equaliser(setups).result(); }

std::string variables_text(const Facts& set, const std::vector<std::string>& unset) {
  std::string text = unset.empty() ? "" : "env";
  for (const std::string& name : unset) text += " -u " + command_line(name, {});
  for (const auto& [name, value] : set) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, command_line(value, {}));
  }
  return text;
}

}  // namespace samebits::diff
