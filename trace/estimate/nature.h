// What reruns cannot find out about an operator, and so has to be known.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/operator_call.h"

namespace samebits::estimation {

// What an operator's usual algorithms promise.
enum class Accuracy : std::uint8_t {
  exact,     // it moves, compares or selects, and rounds at most its result
  relative,  // a few ULPs of each element, as the C library's functions do
  absolute,  // the same, but near zero perhaps only a few ULPs of 1
  normwise,  // a few ULPs of the largest element
};

// What one of its results is.
enum class Role : std::uint8_t {
  unique,
  free,      // other signs, phases or orders are as right
  position,  // where in `self` the first result was found; any of a tie will do
  scratch,   // a workspace, or not asked for
};

struct Nature {
  Accuracy accuracy = Accuracy::absolute;
  bool resamples = false;  // it computes coordinates, which grow with the extents
  bool is_root = false;    // it is the root of a sum that may cancel
  // Even a 16-bit call may store nothing that its inputs' rounding would stand for: neither partial
  // products nor, in a forward pass, coordinates.
  bool stays_wide = false;
  bool races = false;  // it writes twice to one place, in no set order
};

// Whether the name, without "aten::", "_foreach_" and an in-place form's "_", fits one of these
// patterns. They are separated by spaces, and * stands for any characters.
bool is_among(const Operator& op, std::string_view patterns);

Nature nature_of(const OperatorCall& call);
// Of the nth of its Results.
Role role_of(const OperatorCall& call, const Results& results, std::size_t n);
// Why a rerun would be unsafe or say nothing, if it would.
std::optional<std::string> obstacle_to_rerun(const OperatorCall& call);

// Null if the argument is missing or of another kind.
template <class T>
const T* argument_as(const OperatorCall& call, const Ref& ref) {
  const Value* value = find_value(call.arguments, ref);
  return value == nullptr ? nullptr : value->as<T>();
}

// False for an `out` argument, whose old values mean nothing.
bool is_read(const OperatorCall& call, const Ref& argument);

}  // namespace samebits::estimation
