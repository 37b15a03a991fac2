#include "reports/compare/remedies.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "reports/machines.h"

namespace samebits {
namespace {

struct Party {
  const Member* member;
  const Remedies::Traits* traits;
};
using Parties = std::vector<Party>;

struct Setting {
  std::string text;
  std::function<bool(const Party&)> admits;
};

bool agree(const Parties& parties) {
  return std::ranges::all_of(parties, [&](const Party& party) {
    const Outcome& outcome = *party.member->outcome;
    return outcome.repeatable &&
           outcome.output_hash == parties.front().member->outcome->output_hash;
  });
}

std::size_t kinds_among(const Parties& parties) {
  std::vector<bool> seen;
  for (const Party& party : parties) {
    seen.resize(std::max(seen.size(), party.traits->kind + 1));
    seen[party.traits->kind] = true;
  }
  return static_cast<std::size_t>(std::ranges::count(seen, true));
}

// The variables that held these backends to the instruction set, of the libraries that they use.
std::string caps_text(const Parties& parties, const std::string& instruction_set) {
  constexpr std::array<std::pair<const char*, const char*>, 3> kCaps{
      {{"MKL_ENABLE_INSTRUCTIONS", "MKL"},
       {"OPENBLAS_CORETYPE", "OpenBLAS"},
       {"ONEDNN_MAX_CPU_ISA", ""}}};
  std::string text = "ATEN_CPU_CAPABILITY=" + instruction_set;
  for (const auto& [variable, blas] : kCaps) {
    for (const Party& party : parties) {
      const Remedies::Traits& traits = *party.traits;
      if (traits.parts.instruction_set != instruction_set || !traits.blas.starts_with(blas))
        continue;
      const std::string value = fact(party.member->backend->description.switches, variable);
      if (value.empty()) continue;
      text.append(" ").append(variable).append("=").append(value);
      break;
    }
  }
  return text;
}

// Those that some party lacks.
std::vector<Setting> settings_among(const Parties& parties) {
  std::vector<Setting> settings{{"torch.set_num_threads(1)",
                                 [](const Party& p) {
                                   return p.traits->parts.threads.empty() ||
                                          p.traits->parts.threads == "t1";
                                 }},
                                {"torch.backends.cuda.matmul.allow_tf32 = False",
                                 [](const Party& p) { return p.traits->parts.mode != "tf32-on"; }}};
  std::set<std::string> instruction_sets;
  std::set<std::pair<std::string_view, std::string_view>> variables;
  const RunRecord* run = nullptr;
  for (const Party& party : parties) {
    instruction_sets.insert(party.traits->parts.instruction_set);
    if (std::exchange(run, party.traits->run) == party.traits->run) continue;
    variables.insert(run->environment.begin(), run->environment.end());
  }
  instruction_sets.erase("");
  for (const auto& variable : variables) {
    settings.push_back({std::string(variable.first).append("=").append(variable.second),
                        [variable](const Party& p) {
                          return fact(p.traits->run->environment, variable.first) ==
                                 variable.second;
                        }});
  }
  for (const std::string& set : instruction_sets) {
    settings.push_back({caps_text(parties, set), [set](const Party& p) {
                          return p.traits->parts.instruction_set.empty() ||
                                 p.traits->parts.instruction_set == set;
                        }});
  }
  std::erase_if(settings, [&](const Setting& setting) {
    return std::ranges::all_of(parties, setting.admits);
  });
  return settings;
}

// Who is left under the first `count` of the settings that do it together; nobody if none do.
Parties search(const Parties& parties, std::size_t kinds, std::span<const Setting> settings,
               std::size_t count) {
  for (std::size_t k = 0; k < settings.size(); ++k) {
    Parties admitted = parties;
    std::erase_if(admitted, std::not_fn(settings[k].admits));
    if (admitted.size() < 2 || admitted.size() == parties.size() || kinds_among(admitted) < kinds) {
      continue;
    }
    if (count > 1) admitted = search(admitted, kinds, settings.subspan(k + 1), count - 1);
    if (!admitted.empty() && agree(admitted)) return admitted;
  }
  return {};
}

// Every setting that those backends share and others lack. Where two changed together, the reports
// cannot tell which one matters.
std::string shared_by(const Parties& agreeing, std::span<const Setting> settings) {
  std::string text;
  for (const Setting& setting : settings) {
    if (std::ranges::all_of(agreeing, setting.admits)) {
      text.insert(0, setting.text + (text.empty() ? "" : " and "));
    }
  }
  return text;
}

}  // namespace

Remedies::Remedies(const Report& report) {
  std::map<std::string, std::size_t> kinds;
  for (const RunRecord& run : report.runs) {
    const std::string machine = hardware_of(run) + torch_version_of(run) + blas_of(run);
    for (const BackendRecord& backend : run.backends) {
      if (!is_torch(backend)) continue;
      Traits& traits =
          traits_[&backend] = {.run = &run, .parts = parts_of(backend), .blas = blas_of(run)};
      traits.kind = kinds.try_emplace(machine + traits.parts.device, kinds.size()).first->second;
    }
  }
}

std::string Remedies::for_members(const std::vector<Member>& members) const {
  Parties parties;
  for (const Member& member : members) {
    if (!is_torch(*member.backend)) continue;
    // Equal bits are no remedy if they are wrong.
    if (!member.judged() || member.outcome->judgement.verdict == Verdict::bug) return "";
    parties.push_back({&member, &traits_.at(member.backend)});
  }
  if (agree(parties)) return "";
  const std::vector<Setting> settings = settings_among(parties);
  const std::size_t kinds = kinds_among(parties);
  for (const std::size_t count : {1, 2, 3}) {
    const Parties agreeing = search(parties, kinds, settings, count);
    if (!agreeing.empty()) return shared_by(agreeing, settings);
  }
  return "";
}

std::string fused_sibling_of(const std::string& id) {
  for (const std::string_view path : {"path=single", "path=foreach"}) {
    const std::size_t at = id.find(path);
    if (at != std::string::npos) return std::string(id).replace(at, path.size(), "path=fused");
  }
  return "";
}

}  // namespace samebits
