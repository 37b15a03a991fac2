#include "reports/compare/factors.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "reports/machines.h"

namespace samebits {
namespace {

constexpr std::array<std::string_view, kFactorCount> kNames{
    "instruction set", "threads",     "PyTorch build", "library build", "device", "TF32",
    "machine",         "environment", "kernel family", "repetition"};

constexpr std::size_t bit(Factor factor) { return static_cast<std::size_t>(factor); }

Factors only(Factor factor) { return Factors().set(bit(factor)); }

std::string flattened(const Facts& facts) {
  std::string text;
  for (const auto& [name, value] : facts) text.append(name).append("=").append(value).append("\n");
  return text;
}

// Not the run's name, which users also change to tell two builds on one host apart.
std::string machine_of(const RunRecord& run) {
  return fact(run.machine, "cpu") + "\n" + fact(run.machine, "architecture") + "\n" +
         fact(run.machine, "os") + "\n" + fact(run.machine, "glibc");
}

std::array<std::string, kFactorCount> values_of(const RunRecord& run,
                                                const BackendRecord& backend) {
  const NameParts parts = parts_of(backend);
  const bool on_gpu = !parts.device.empty();
  const bool mode_is_tf32 = on_gpu && (is_torch(backend) || is_simulated(backend));
  std::array<std::string, kFactorCount> values;
  values[bit(Factor::instruction_set)] = parts.instruction_set;
  values[bit(Factor::threads)] = parts.threads;
  values[bit(is_torch(backend) ? Factor::torch_build : Factor::library_build)] =
      flattened(backend.description.libraries);
  if (on_gpu) {
    values[bit(Factor::device)] = parts.device + "\n" + fact(backend.description.hardware, "name");
  }
  if (mode_is_tf32) values[bit(Factor::tf32)] = parts.mode;
  values[bit(Factor::machine)] = machine_of(run);
  values[bit(Factor::environment)] = flattened(run.environment);
  values[bit(Factor::kernel_family)] = backend.family + (mode_is_tf32 ? "" : "/" + parts.mode);
  return values;
}

}  // namespace

std::string factor_names(Factors factors) {
  std::string text;
  for (std::size_t i = 0; i < kFactorCount; ++i) {
    if (factors[i]) text.append(text.empty() ? "" : " + ").append(kNames[i]);
  }
  return text;
}

std::vector<Factors> least_of(std::vector<Factors> sets) {
  std::ranges::sort(sets, {}, [](Factors set) { return std::pair(set.count(), set.to_ulong()); });
  std::vector<Factors> least;
  for (const Factors set : sets) {
    const auto inside = [&](Factors smaller) { return (set & smaller) == smaller; };
    if (std::ranges::none_of(least, inside)) least.push_back(set);
  }
  return least;
}

FactorTable::FactorTable(const Report& report) : report_(&report) {
  std::map<std::string, std::size_t> numbers;
  const auto number = [&](const std::string& value) {
    return numbers.emplace(value, numbers.size()).first->second;
  };
  for (const RunRecord& run : report.runs) {
    for (const BackendRecord& backend : run.backends) {
      Setup& setup = setups_[&backend];
      std::ranges::transform(values_of(run, backend), setup.values.begin(), number);
      setup.torch_version = number(torch_version_of(run) + "\n" + blas_of(run));
      setup.torch = is_torch(backend);
    }
  }
}

Factors FactorTable::between(const Member& a, const Member& b) const {
  const Setup& first = setups_.at(a.backend);
  const Setup& second = setups_.at(b.backend);
  Factors differing;
  for (std::size_t i = 0; i < kFactorCount; ++i) differing[i] = first.values[i] != second.values[i];
  if (differing[bit(Factor::kernel_family)]) {
    // The settings of one family mean nothing in another.
    differing &= only(Factor::machine) | only(Factor::environment);
    const bool both_torch = first.torch && second.torch;
    const bool other_device =
        first.values[bit(Factor::device)] != second.values[bit(Factor::device)];
    differing.set(bit(both_torch && other_device ? Factor::device : Factor::kernel_family));
    differing[bit(Factor::torch_build)] = both_torch && first.torch_version != second.torch_version;
  }
  if (differing.any()) return differing;
  const bool one_host = report_->runs[a.run].name == report_->runs[b.run].name;
  return only(one_host ? Factor::repetition : Factor::machine);
}

std::vector<Factors> FactorTable::separating(const std::vector<Group>& groups) const {
  std::unordered_set<Factors> found;
  // One member speaks for its twins, which keeps the pairs few however many machines there are.
  std::vector<Member> earlier;
  for (const Group& group : groups) {
    std::set<std::pair<Setup, std::string_view>> seen;
    const std::size_t others = earlier.size();
    for (const Member& member : group.members) {
      if (!member.outcome->repeatable) {
        // It differs from itself, so its difference from others shows nothing.
        found.insert(only(Factor::repetition));
      } else if (seen.emplace(setups_.at(member.backend), member.record->input_hash).second) {
        for (std::size_t i = 0; i < others; ++i) {
          if (earlier[i].record->input_hash != member.record->input_hash) continue;
          found.insert(between(earlier[i], member));
        }
        earlier.push_back(member);
      }
    }
  }
  return least_of({found.begin(), found.end()});
}

}  // namespace samebits
