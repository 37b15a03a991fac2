#include "reports/compare/factors.h"

#include <algorithm>
#include <map>
#include <string_view>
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
      Setup setup;
      std::ranges::transform(values_of(run, backend), setup.values.begin(), number);
      setup.torch = is_torch(backend);
      if (setup.torch) setup.torch_version = number(torch_version_of(run) + "\n" + blas_of(run));
      setups_[&backend] = &*distinct_.insert(setup).first;
    }
  }
}

// Finds the least sets without trying every pair, of which a fleet has too many. For each factor
// in turn it looks first among those who agree in it, and then lets it differ.
class FactorTable::Search {
 public:
  struct Party {
    const Setup* setup;
    std::size_t group;
  };
  using Parties = std::vector<Party>;

  // All got the same inputs.
  void among(const Parties& parties) {
    std::map<std::size_t, Parties> by_family;
    for (const Party& party : parties) by_family[value(party, kFamily)].push_back(party);
    for (auto first = by_family.begin(); first != by_family.end(); ++first) {
      descend(first->second, first->second, 0, {});
      for (auto second = std::next(first); second != by_family.end(); ++second) {
        descend(first->second, second->second, 0, {});
      }
    }
  }

  void note(Factors set) {
    if (std::ranges::find(found_, set) == found_.end()) found_.push_back(set);
  }
  [[nodiscard]] std::vector<Factors> least() const { return least_of(found_); }

 private:
  static constexpr std::size_t kFamily = bit(Factor::kernel_family);

  static std::size_t value(const Party& party, std::size_t factor) {
    return party.setup->values[factor];
  }

  static Factors between(const Setup& first, const Setup& second) {
    Factors differing;
    for (std::size_t i = 0; i < kFactorCount; ++i) {
      differing[i] = first.values[i] != second.values[i];
    }
    if (differing.none()) return only(Factor::machine);
    if (!differing[kFamily]) return differing;
    // The settings of one family mean nothing in another.
    const bool both_torch = first.torch && second.torch;
    const bool other_device = differing[bit(Factor::device)];
    differing &= only(Factor::machine) | only(Factor::environment);
    differing.set(bit(both_torch && other_device ? Factor::device : Factor::kernel_family));
    differing[bit(Factor::torch_build)] = both_torch && first.torch_version != second.torch_version;
    return differing;
  }

  // What between() compares for this factor, given one party of each family.
  static auto key_for(std::size_t factor, const Party& left, const Party& right) {
    const bool counts = value(left, kFamily) == value(right, kFamily) ||
                        factor == bit(Factor::machine) || factor == bit(Factor::environment);
    const bool by_version =
        factor == bit(Factor::torch_build) && left.setup->torch && right.setup->torch;
    return [=](const Party& party) -> std::size_t {
      if (counts) return value(party, factor);
      return by_version ? party.setup->torch_version : 0;
    };
  }

  static bool in_one_group(const Parties& left, const Parties& right) {
    const auto with_first = [&](const Party& party) { return party.group == left.front().group; };
    return std::ranges::all_of(left, with_first) && std::ranges::all_of(right, with_first);
  }

  // Any pair will do: all differ in no more than the factors that were let go.
  void note_a_pair(const Parties& left, const Parties& right) {
    const auto as_first = [&](const Party& party) { return party.setup == left.front().setup; };
    if (std::ranges::all_of(left, as_first) && std::ranges::all_of(right, as_first)) return;
    for (const Party& a : left) {
      for (const Party& b : right) {
        if (a.group != b.group && a.setup != b.setup) return note(between(*a.setup, *b.setup));
      }
    }
  }

  void descend(const Parties& left, const Parties& right, std::size_t factor, Factors let_go) {
    const auto covered = [&](Factors known) { return (let_go & known) == known; };
    if (left.empty() || right.empty() || in_one_group(left, right)) return;
    if (std::ranges::any_of(found_, covered)) return;
    if (factor == kFactorCount) return note_a_pair(left, right);
    const auto key = key_for(factor, left.front(), right.front());
    const auto agrees = [&](const Party& party) { return key(party) == key(left.front()); };
    if (!std::ranges::all_of(left, agrees) || !std::ranges::all_of(right, agrees)) {
      std::map<std::size_t, std::array<Parties, 2>> agreeing;
      for (const Party& party : left) agreeing[key(party)][0].push_back(party);
      for (const Party& party : right) agreeing[key(party)][1].push_back(party);
      for (const auto& [shared, sides] : agreeing) descend(sides[0], sides[1], factor + 1, let_go);
      let_go.set(factor);
    }
    descend(left, right, factor + 1, let_go);
  }

  std::vector<Factors> found_;
};

std::vector<Factors> FactorTable::separating(const std::vector<Group>& groups) const {
  struct Sighting {
    std::size_t group;
    const std::string* host;
  };
  struct OnOneInput {
    Search::Parties parties;
    std::unordered_map<const Setup*, Sighting> last;
  };
  Search search;
  std::map<std::string_view, OnOneInput> by_input;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const Member& member : groups[group].members) {
      // One that differs from itself shows nothing by differing from others.
      if (!member.outcome->repeatable) search.note(only(Factor::repetition));
      if (!member.outcome->repeatable || groups.size() == 1) continue;
      auto& [parties, last] = by_input[member.record->input_hash];
      const Setup* setup = setups_.at(member.backend);
      const Sighting now{group, &report_->runs[member.run].name};
      const auto [before, is_new] = last.try_emplace(setup, now);
      if (!is_new && before->second.group == group) continue;
      if (!is_new) {
        const bool one_host = *before->second.host == *now.host;
        search.note(only(one_host ? Factor::repetition : Factor::machine));
      }
      before->second = now;
      parties.push_back({setup, group});
    }
  }
  for (const auto& [input, same] : by_input) search.among(same.parties);
  return search.least();
}

}  // namespace samebits
