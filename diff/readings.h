// Small questions about steps and their state.
#pragma once

#include <functional>

#include "diff/difference.h"
#include "record/step.h"

namespace samebits::diff {

using record::CallPrint;
using record::Item;
using record::Reading;
using record::Role;
using record::Step;
using record::TensorPrint;

using Steps = Both<const Step*>;
using Items = Both<const Item*>;  // one may be null

// Relative distances, which only choose between explanations and never excuse a difference.
// Within the first, one rounding to bfloat16 could account for it.
inline constexpr double kNear = 0x1p-8;
// Zeros are at 1 from any tensor, and an unrelated one at 1 or more.
inline constexpr double kUnrelated = 0.5;

const Item* find_item(const Step& step, Role role, std::string_view name);
const Item* first_item(const Step& step, Role role);
// By name, in A's order and then B's.
std::vector<Items> items_of(const Steps& steps, Role role);

// `before`, or `after` for a snapshot's. Null if there is neither, or no item.
const Reading* earliest(const Item* item);
const Reading* latest(const Item* item);
std::optional<double> number_in(const Reading* reading);

// The first that the steps left with other bits, in the order of the roles. Both null if none.
Items first_different(const Steps& steps, std::initializer_list<Role> roles,
                      bool (*is_skipped)(const Items&) = nullptr);

// An estimate of |a - b|^2.
double squared_distance(const record::Sketch& a, const record::Sketch& b);
// Over the larger norm. Nothing unless both have finite sketches.
std::optional<double> relative_distance(const Reading& a, const Reading& b);
bool are_near(const Reading& a, const Reading& b);
// The same for all the steps' tensors of one role together.
std::optional<double> distance_in(const Steps& steps, Role role,
                                  const Reading* (*when)(const Item*) = latest);

// Of a generator: it was given a seed, and not a saved state.
bool is_seeded(const Item& item);

// A parameter's whole update in one call: a fused one, or PyTorch's unfused path as it is recorded.
bool is_whole_update(const CallPrint& call);
bool any_learned(std::span<const TensorPrint> tensors);
// Whether it writes to a gradient, or to a parameter that has one.
bool writes_trained_state(const Step& step, const CallPrint& call);
// Whether it reads or writes something learned.
bool is_learned(const Step& step, const CallPrint& call);

Spot spot_of(const Step& step, const CallPrint& call);
// The item's own line if it has one, else the step's.
Spot spot_of(const Step& step, const Item* item);
// "train.py:12", or nothing.
std::string line_text(const Spot& spot);
// The fewest digits that tell it from its neighbours, in float32 if it is one.
std::string number_text(double number);

}  // namespace samebits::diff
