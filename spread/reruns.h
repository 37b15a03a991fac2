// Running the command again and again, and taking a figure from each run.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "spread/figure.h"
#include "spread/tally.h"

namespace samebits::spread {

inline constexpr int kFewestRuns = 2;
inline constexpr int kMostRuns = 1000;

struct Request {
  std::vector<std::string> command;
  int runs = 8;                        // nudged ones
  std::optional<std::string> metric;   // as Metric takes it; none for the final loss
  std::optional<std::string> against;  // a number, or a file of the other machine's output
};

struct Run {
  Figure figure;
  // The losses are those of the lowest rank; `nudged`, `digest` and `only_float64` are of all.
  Tally tally;
  std::size_t processes = 1;  // that ran a backward pass
  std::vector<std::string> unseen;
};

struct Reruns {
  std::string metric;
  bool printed = false;       // else each figure is the loss of the last backward pass
  std::vector<Run> unnudged;  // two
  std::vector<Run> nudged;
  std::optional<Figure> against;
};

// Whether the figure, as far as its digits go, is the loss of the run's last backward pass.
bool is_last_loss(const Figure& figure, const Tally& tally);

// Throws Error, with the end of the command's output, as soon as a run fails, has no finite figure
// or cannot be nudged. A bad request is refused before the first run.
Reruns rerun(const Request& request, const std::function<void(const std::string&)>& progress);

}  // namespace samebits::spread
