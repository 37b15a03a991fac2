#include "reports/compare/parting.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "reports/machines.h"
#include "reports/text.h"
#include "verdict/hardware/cuda_random.h"

namespace samebits {
namespace {

struct Side {
  CudaGrid grid;
  std::string gpu;
};
using Sides = std::map<std::uint64_t, Side>;  // by their number of threads

// "108 and 132 multiprocessors"
std::string sizes_of(const Sides& sides) {
  const auto threads = [](const auto& side) { return side.second.grid.threads_per_multiprocessor; };
  const bool alike = std::ranges::all_of(
      sides, [&](const auto& side) { return threads(side) == threads(*sides.begin()); });
  std::vector<std::string> sizes;
  for (const auto& side : sides) {
    sizes.push_back(with_commas(side.second.grid.multiprocessors));
    if (!alike) sizes.back() += " multiprocessors of " + counted(threads(side), "thread");
  }
  return listed(sizes) + (alike ? " multiprocessors" : "");
}

Parting parting_at(std::uint64_t element, const Sides& sides, std::string_view operation) {
  Parting parting{.element = element};
  for (const auto& [threads, side] : sides) parting.gpus.push_back(side.gpu);
  const bool two = sides.size() == 2;
  parting.explanation =
      fmt::format("{} {} are valid, and they {}part at element {} because these GPUs have {}",
                  two ? "both" : "all", operation == "dropout" ? "masks" : "sets of draws",
                  two ? "" : "first ", with_commas(element), sizes_of(sides));
  return parting;
}

}  // namespace

std::optional<Parting> parting_of(const std::vector<Member>& members) {
  std::map<std::tuple<std::string_view, std::uint64_t, std::uint64_t>, Sides> by_problem;
  for (const Member& member : members) {
    if (!member.judged() || member.outcome->judgement.verdict > Verdict::rounding) continue;
    const Facts& hardware = member.backend->description.hardware;
    const std::optional<CudaLayout> layout = CudaLayout::in(member.outcome->judgement.measured);
    const std::optional<CudaGrid> grid = layout ? cuda_grid_in(hardware) : std::nullopt;
    if (!grid) continue;
    const std::string name = fact(hardware, "name");
    by_problem[{member.record->input_hash, layout->elements, layout->width}].try_emplace(
        grid->threads(), Side{.grid = *grid, .gpu = name.empty() ? member.backend->name : name});
  }
  for (const auto& [problem, sides] : by_problem) {
    const CudaLayout layout{.elements = std::get<1>(problem), .width = std::get<2>(problem)};
    const auto element = layout.parting(sides.begin()->second.grid, sides.rbegin()->second.grid);
    if (element) return parting_at(*element, sides, members.front().record->operation);
  }
  return std::nullopt;
}

}  // namespace samebits
