// Operators by what their arithmetic consists of, with the probes that take it apart.
#pragma once

#include <span>

#include "core/inputs.h"
#include "core/operator_call.h"

namespace samebits::causes {

// One argument of a probe. Its values are zero at first, and in logical order.
struct Blank {
  const OperatorCall& call;
  std::string_view name;
  const Tensor& tensor;
  std::span<double> values;
  Random& random;
};

struct Print {
  const char* key;
  void (*fill)(const Blank&);
};

struct Family {
  std::string_view patterns;  // as for estimation::is_among
  const char* makeup;
  std::vector<Print> prints;
};

// Null for an operator of which nothing is known.
const Family* family_of(const OperatorCall& call);

// Values of several sizes, with all their bits.
void fill_whole(const Blank& blank);

}  // namespace samebits::causes
