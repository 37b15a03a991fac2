#include "reference/problem.h"

namespace samebits {

void Problem::screen(Screen& /*screen*/) const {}

}  // namespace samebits
