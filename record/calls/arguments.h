// A call's arguments that are no tensors.
#pragma once

#include <span>

#include "core/calls_abi.h"
#include "record/calls/habits.h"

namespace samebits::record {

using Data = std::span<const calls::Datum>;

// With the shapes of the tensors that count for nothing else.
std::uint64_t hash_of_arguments(const Habits& habits, Data arguments);
// Appends those that cannot be training data: "p=0.1, size=[2,3]".
void append_options(const Habits& habits, Data arguments, std::string& text);
bool is_set(const Habits& habits, Data arguments, std::string_view flag);
// A bit for each result that the call is told to leave out.
std::uint64_t unwanted_results(const Habits& habits, Data arguments);

}  // namespace samebits::record
