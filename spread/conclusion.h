// What the reruns say, and how it is shown.
#pragma once

#include <optional>
#include <string>

#include "reports/views/views.h"
#include "spread/reruns.h"
#include "spread/statistics.h"
#include "verdict/verdict.h"

namespace samebits::spread {

// How the two unnudged runs compare.
enum class Repetition : std::uint8_t { same, other_training, other_figure };

struct Conclusion {
  Reruns reruns;  // `against` is in the runs' unit
  Repetition repetition = Repetition::same;
  Summary summary;                // of the nudged runs and the distinct unnudged ones
  std::optional<Summary> losses;  // of their last backward passes
  Blur blur;
  std::optional<Standing> standing;  // of `against`
  // `rounding` for a usual figure of a repeatable script. None if there is nothing to say.
  std::optional<Verdict> verdict;

  [[nodiscard]] bool fails(bool strict) const {
    return standing == Standing::unusual || (strict && verdict == Verdict::unproven);
  }
};

Conclusion conclude(Reruns reruns);

std::string spread_text(const Conclusion& conclusion, const ViewOptions& options);
std::string spread_json(const Conclusion& conclusion);

}  // namespace samebits::spread
