#include "diff/readings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace samebits::diff {

const Item* find_item(const Step& step, Role role, std::string_view name) {
  const auto found = std::ranges::find_if(
      step.items, [&](const Item& item) { return item.role == role && item.name == name; });
  return found == step.items.end() ? nullptr : &*found;
}

const Item* first_item(const Step& step, Role role) {
  const auto found = std::ranges::find(step.items, role, &Item::role);
  return found == step.items.end() ? nullptr : &*found;
}

std::vector<Items> items_of(const Steps& steps, Role role) {
  std::vector<Items> pairs;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const std::size_t side : {0, 1}) {
    for (const Item& item : steps[side]->items) {
      if (item.role != role) continue;
      const auto [place, is_new] = places.try_emplace(item.name, pairs.size());
      if (is_new) pairs.emplace_back();
      pairs[place->second][side] = &item;
    }
  }
  return pairs;
}

const Reading* earliest(const Item* item) {
  if (item == nullptr) return nullptr;
  if (item->before) return &*item->before;
  return item->after ? &*item->after : nullptr;
}

const Reading* latest(const Item* item) {
  return item != nullptr && item->after ? &*item->after : earliest(item);
}

std::optional<double> number_in(const Reading* reading) {
  return reading == nullptr ? std::nullopt : reading->number;
}

Items first_different(const Steps& steps, std::initializer_list<Role> roles,
                      bool (*is_skipped)(const Items&)) {
  for (const Role role : roles) {
    for (const Items& items : items_of(steps, role)) {
      const Reading* a = latest(items[0]);
      const Reading* b = latest(items[1]);
      if (a == nullptr || b == nullptr || a->hash == b->hash) continue;
      if (is_skipped == nullptr || !is_skipped(items)) return items;
    }
  }
  return {};
}

double squared_distance(const record::Sketch& a, const record::Sketch& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.sums.size(); ++i) {
    sum += (a.sums[i] - b.sums[i]) * (a.sums[i] - b.sums[i]);
  }
  // The norms give a lower bound, which a few unlucky signs could otherwise miss.
  return std::max(sum / static_cast<double>(a.sums.size()), (a.norm - b.norm) * (a.norm - b.norm));
}

std::optional<double> relative_distance(const Reading& a, const Reading& b) {
  if (a.hash == b.hash) return 0;
  if (!a.sketch || !b.sketch) return std::nullopt;
  const double scale = std::max(a.sketch->norm, b.sketch->norm);
  const double distance =
      scale == 0 ? 0 : std::sqrt(squared_distance(*a.sketch, *b.sketch)) / scale;
  return std::isfinite(distance) ? std::optional(distance) : std::nullopt;
}

bool are_near(const Reading& a, const Reading& b) {
  return relative_distance(a, b).value_or(1) <= kNear;
}

std::optional<double> distance_in(const Steps& steps, Role role,
                                  const Reading* (*when)(const Item*)) {
  double apart = 0;
  Both<double> norms{};
  for (const Items& items : items_of(steps, role)) {
    const Reading* a = when(items[0]);
    const Reading* b = when(items[1]);
    if (a == nullptr || b == nullptr || !a->sketch || !b->sketch) continue;
    if (a->hash != b->hash) apart += squared_distance(*a->sketch, *b->sketch);
    norms[0] += a->sketch->norm * a->sketch->norm;
    norms[1] += b->sketch->norm * b->sketch->norm;
  }
  const double distance = std::sqrt(apart / std::max(norms[0], norms[1]));
  return std::isfinite(distance) ? std::optional(distance) : std::nullopt;
}

bool is_seeded(const Item& item) {
  return item.seeding == record::Seeding::seeded || item.seeding == record::Seeding::late;
}

bool is_whole_update(const CallPrint& call) {
  return call.phase == record::Phase::optimizer && (call.operation.starts_with("torch.optim.") ||
                                                    call.operation.starts_with("aten::_fused_"));
}

bool any_learned(std::span<const TensorPrint> tensors) {
  return std::ranges::any_of(tensors, [](const TensorPrint& one) { return one.descent.learned; });
}

bool writes_trained_state(const Step& step, const CallPrint& call) {
  return std::ranges::any_of(step.outputs(call), [&](const TensorPrint& output) {
    return output.name.ends_with(record::kGradientEnding) ||
           (!output.name.empty() && find_item(step, Role::gradient, output.name) != nullptr);
  });
}

bool is_learned(const Step& step, const CallPrint& call) {
  return any_learned(step.inputs(call)) || any_learned(step.outputs(call));
}

Spot spot_of(const Step& step, const CallPrint& call) {
  return {step.number, std::string(call.source.file), call.source.line, std::string(call.module),
          std::string(call.backward)};
}

Spot spot_of(const Step& step, const Item* item) {
  const record::SourceLine& source =
      item != nullptr && !item->source.file.empty() ? item->source : step.source;
  return {step.number, std::string(source.file), source.line};
}

std::string line_text(const Spot& spot) {
  return spot.file.empty() ? "" : fmt::format("{}:{}", spot.file, spot.line);
}

std::string number_text(double number) {
  const bool is_single = std::abs(number) < 0x1p24 && static_cast<float>(number) == number;
  return is_single ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
}

}  // namespace samebits::diff
