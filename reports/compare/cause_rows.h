// The causes of a comparison's splits, counted for a summary.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "reports/compare/compare.h"

namespace samebits {

// The splits of one operation with one cause. Adam and AdamW count together, by step.
struct CauseRow {
  std::vector<std::string> operations;
  std::size_t splits = 0;
  std::size_t replayed = 0;
  // One of them, with the commonest remedy.
  std::string example;
  Explanation explanation;
  std::string remedy;
  std::size_t remedied = 0;  // the splits that have it
};

struct Causes {
  std::vector<CauseRow>
      rows;                // those with a replay first, each operation's commonest before others
  std::size_t splits = 0;  // cases whose bits differ, for the same problem
  std::size_t explained = 0;
};

Causes causes_of(const Comparison& comparison);

}  // namespace samebits
