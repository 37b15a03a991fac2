#include "reports/machines.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "reports/text.h"
#include "verdict/hardware/simulated.h"

namespace samebits {
namespace {

constexpr std::size_t kNameWidth = 28;

std::string torch_fact(const RunRecord& run, std::string_view key) {
  for (const BackendRecord& backend : run.backends) {
    std::string value = fact(backend.description.libraries, key);
    if (is_torch(backend) && !value.empty()) return value;
  }
  return "";
}

std::vector<std::string> split_at_slashes(std::string_view name) {
  std::vector<std::string> parts(1);
  for (const char c : name) {
    if (c == '/') {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

bool is_thread_count(std::string_view part) {
  return part.size() > 1 && part.front() == 't' &&
         part.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace

std::string fact(const Facts& facts, std::string_view key) {
  const auto found = facts.find(key);
  return found == facts.end() ? "" : found->second;
}

std::vector<std::string> numbered_apart(std::vector<std::string> names) {
  std::map<std::string, int> uses;
  for (const std::string& name : names) ++uses[name];
  std::map<std::string, int> numbers;
  for (std::string& shown : names) {
    if (uses.at(shown) == 1) continue;
    const std::string name = shown;
    // A machine may really be called "node #1".
    while (uses.contains(shown)) shown = fmt::format("{} #{}", name, ++numbers[name]);
  }
  return names;
}

std::vector<std::string> shown_names_of(const Report& report) {
  std::vector<std::string> names(report.runs.size());
  std::ranges::transform(report.runs, names.begin(), [](const RunRecord& run) {
    return run.name.empty() ? "unnamed" : clipped(run.name, kNameWidth);
  });
  return numbered_apart(std::move(names));
}

std::string hardware_of(const RunRecord& run) {
  std::map<std::string, int> gpus;
  for (const Gpu& gpu : run.gpus) ++gpus[gpu.name];
  std::string text = fact(run.machine, "cpu") + ", " + fact(run.machine, "architecture");
  for (const auto& [name, count] : gpus) text += fmt::format(", {} x {}", count, name);
  return text;
}

std::string label_of(const RunRecord& run) {
  return run.label.empty() ? hardware_of(run) : run.label;
}

std::string torch_version_of(const RunRecord& run) { return torch_fact(run, "torch"); }

std::string blas_of(const RunRecord& run) { return torch_fact(run, "blas"); }

BackendIndex backends_by_name(const RunRecord& run) {
  BackendIndex index;
  for (const BackendRecord& backend : run.backends) index.emplace(backend.name, &backend);
  return index;
}

bool was_attempted(const CaseRecord& record) {
  return std::ranges::any_of(record.results, [](const Result& result) {
    return result.outcome->status != Status::unsupported;
  });
}

bool is_torch(const BackendRecord& backend) { return backend.family.starts_with("torch"); }

bool is_simulated(const BackendRecord& backend) { return backend.family == kSimulated; }

std::vector<std::string> simulated_gpus_of(const RunRecord& run) {
  std::set<std::string> names;
  for (const BackendRecord& backend : run.backends) {
    if (is_simulated(backend)) names.insert(fact(backend.description.hardware, "name"));
  }
  return {names.begin(), names.end()};
}

std::string library_of(const BackendRecord& backend) {
  if (is_torch(backend)) return std::string(kPyTorch);
  return backend.promise.empty() ? backend.family : backend.promise;
}

NameParts parts_of(const BackendRecord& backend) {
  const std::vector<std::string> parts = split_at_slashes(backend.name);
  NameParts named;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (is_thread_count(parts[i])) {
      named.threads = parts[i];
    } else if (parts[i].starts_with("cuda") || (i == 1 && is_simulated(backend))) {
      named.device = parts[i];
    } else if (i == 1 && backend.family.ends_with("-cpu")) {
      named.instruction_set = parts[i];
    } else {
      named.mode += (named.mode.empty() ? "" : "/") + parts[i];
    }
  }
  return named;
}

std::string name_on_any_machine(const BackendRecord& backend) {
  std::string name;
  for (const std::string& part : split_at_slashes(backend.name)) {
    name += is_thread_count(part) && part != "t1" ? "t*" : part;
    name += '/';
  }
  return name;
}

}  // namespace samebits
