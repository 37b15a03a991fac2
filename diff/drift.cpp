#include "diff/drift.h"

#include <bit>
#include <cmath>

namespace samebits::diff {
namespace {

// Each doubling of the run's length adds half as many points again.
constexpr std::uint64_t kDenseSteps = 256;

}  // namespace

void add_drift(Compared& compared, const Steps& steps, bool is_last) {
  double squared = 0;
  double norm = 0;
  bool any = false;
  bool differs = false;
  for (const Items& items : items_of(steps, Role::parameter)) {
    const Reading* a = latest(items[0]);
    const Reading* b = latest(items[1]);
    if (a == nullptr || b == nullptr || !(items[0]->used || items[1]->used)) continue;
    any = true;
    differs = differs || a->hash != b->hash;
    if (!a->sketch || !b->sketch) continue;
    if (a->hash != b->hash) squared += squared_distance(*a->sketch, *b->sketch);
    norm += a->sketch->norm * a->sketch->norm;
  }
  const bool parts = differs && !compared.parting;
  if (parts) compared.parting = steps[0]->number;
  const auto index = static_cast<std::uint64_t>(compared.steps);
  const std::uint64_t stride = std::bit_ceil((index / kDenseSteps) + 1);
  if (!any || (index % stride != 0 && !parts && !is_last)) return;
  DriftPoint point{.step = steps[0]->number, .distance = differs ? std::sqrt(squared / norm) : 0};
  if (differs && point.distance == 0) point.distance = kFloat64.unit_roundoff();
  for (const std::size_t side : {0, 1}) {
    point.losses[side] = number_in(earliest(first_item(*steps[side], Role::loss)));
    point.rates[side] = number_in(earliest(first_item(*steps[side], Role::rate)));
  }
  compared.drift.push_back(point);
}

}  // namespace samebits::diff
