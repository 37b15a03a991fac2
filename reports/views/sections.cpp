#include "reports/views/sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "reports/audits.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits {
namespace {

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!part.empty()) text.append(text.empty() ? "" : separator).append(part);
  }
  return text;
}

// The machines of which one thing is true, so that a fleet says it once.
template <class Thing>
struct OnMachines {
  Thing thing;
  std::vector<std::string> machines;
};

template <class Thing>
void share(std::vector<OnMachines<Thing>>& all, const Thing& thing, const std::string& machine) {
  auto found = std::ranges::find(all, thing, &OnMachines<Thing>::thing);
  if (found == all.end()) found = all.insert(found, {.thing = thing});
  if (found->machines.empty() || found->machines.back() != machine)
    found->machines.push_back(machine);
}

std::string on_machines(const std::vector<std::string>& machines, const Report& report,
                        const ViewOptions& options) {
  if (report.runs.size() == 1) return "";
  return " on " + listed(machines, options.verbose ? machines.size() : 2);
}

}  // namespace

std::string description_of(const RunRecord& run) {
  const std::string version = torch_version_of(run);
  const std::string blas = blas_of(run);
  const std::string cores = fact(run.machine, "cores");
  std::vector<std::string> parts{version.empty() ? (run.audit ? "" : "PyTorch not tested")
                                                 : "PyTorch " + version +
                                                       (blas.empty() ? "" : " (" + blas + ")")};
  const std::vector<std::string> simulated = simulated_gpus_of(run);
  parts.insert(parts.begin(), simulated.begin(), simulated.end());
  std::set<std::string> gpus;
  for (const Gpu& gpu : run.gpus) gpus.insert(gpu.name);
  parts.insert(parts.end(), gpus.begin(), gpus.end());
  parts.push_back(fact(run.machine, "cpu"));
  parts.push_back(fact(run.machine, "architecture"));
  if (!cores.empty()) parts.push_back(cores + (cores == "1" ? " core" : " cores"));
  return joined(parts, ", ");
}

Section answer_section(const Line& answer, const ViewOptions& options) {
  return fixed(wrapped(answer.text, {.most_lines = 4, .tone = answer.tone}, options));
}

Section gpu_section(const Report& report, const ViewOptions& options) {
  const std::vector<std::string> names = shown_names_of(report);
  std::vector<OnMachines<Gpu>> untested;
  for (std::size_t run = 0; run < names.size(); ++run) {
    for (Gpu gpu : report.runs[run].gpus) {
      gpu.address.clear();
      if (!gpu.tested) share(untested, gpu, names[run]);
    }
  }
  const auto render = [untested, &report, &options](std::size_t shown) {
    Lines lines;
    for (std::size_t i = 0; i < shown; ++i) {
      const auto& [gpu, machines] = untested[i];
      const std::string headline = fmt::format("GPU not tested: {}{}: {}", gpu.name,
                                               on_machines(machines, report, options), gpu.reason);
      append(lines, wrapped(headline, {.hanging = 2, .tone = Tone::warning}, options));
      if (!gpu.remedy.empty()) {
        append(lines, wrapped("Remedy: " + gpu.remedy, {.indent = 2, .most_lines = 3}, options));
      }
    }
    if (shown < untested.size())
      lines.push_back(more_line(untested.size() - shown, "untested GPU"));
    return lines;
  };
  return {.render = render, .items = untested.size(), .least = 1, .weight = 5};
}

Section machines_section(const Report& report, const ViewOptions& options) {
  const auto render = [names = shown_names_of(report), &report, &options](std::size_t shown) {
    Lines lines;
    for (std::size_t i = 0; i < shown; ++i) {
      const RunRecord& run = report.runs[i];
      const bool namesake = names[i] != run.name;
      const std::string text = fmt::format(
          "{}{}: {}", names[i], namesake || options.verbose ? " (" + run.started + ")" : "",
          (run.audit ? "audit of " + program_of(*run.audit) + ", " : "") + description_of(run));
      append(lines,
             wrapped(text, {.hanging = 2, .most_lines = names.size() > 1 ? 1U : 2U}, options));
    }
    if (shown < names.size()) lines.push_back(more_line(names.size() - shown, "machine"));
    return lines;
  };
  return {.render = render, .items = report.runs.size(), .least = 1, .weight = 10};
}

Section skips_section(const Report& report, const ViewOptions& options) {
  const std::vector<std::string> names = shown_names_of(report);
  std::vector<OnMachines<Skip>> skips;
  for (std::size_t run = 0; run < names.size(); ++run) {
    for (const Skip& skip : report.runs[run].skips) {
      if (!skip.broken) share(skips, skip, names[run]);  // a broken one is a finding
    }
  }
  const auto render = [skips, &report, &options](std::size_t shown) {
    Lines lines;
    for (std::size_t i = 0; i < shown; ++i) {
      const auto& [skip, machines] = skips[i];
      const std::string text =
          fmt::format("Skipped {}{}: {}{}", skip.family, on_machines(machines, report, options),
                      skip.reason, skip.remedy.empty() ? "" : " (" + skip.remedy + ")");
      append(lines, wrapped(text, {.hanging = 2}, options));
    }
    std::vector<std::string> families;
    for (std::size_t i = shown; i < skips.size(); ++i) families.push_back(skips[i].thing.family);
    if (!families.empty()) {
      const std::string text = "Skipped " + listed(families, 3) + "; --verbose says why.";
      append(lines, wrapped(text, {.most_lines = 1}, options));
    }
    return lines;
  };
  return {.render = render, .items = skips.size(), .weight = 4};
}

std::vector<std::string> headings_in(const Tally& tally) {
  std::vector<std::string> headings;
  for (const std::string_view heading : kHeadings) {
    if (tally.of(heading) > 0) headings.emplace_back(heading);
  }
  return headings;
}

void append_counts(Row& row, const Tally& tally, const std::vector<std::string>& headings) {
  for (const std::string& heading : headings) {
    row.push_back(tally.of(heading) == 0 ? "-" : with_commas(tally.of(heading)));
  }
}

std::string factors_text(const std::vector<Factors>& sets) {
  std::vector<std::string> names(sets.size());
  std::ranges::transform(sets, names.begin(), factor_names);
  return joined(names, ", ");
}

Line more_line(std::size_t hidden, std::string_view noun) {
  return {.text = fmt::format("... and {}; --verbose shows all.",
                              counted(hidden, fmt::format("more {}", noun)))};
}

}  // namespace samebits
