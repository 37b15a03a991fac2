#include "spread/reruns.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <fstream>

#include "audit/launch.h"
#include "audit/private_folder.h"
#include "core/error.h"
#include "core/files.h"
#include "spread/metric.h"

namespace samebits::spread {
namespace {

constexpr std::streamoff kMostOutputBytes = std::streamoff{64} << 20;
constexpr std::size_t kQuotedLines = 15;
constexpr std::size_t kQuotedBytes = 3000;

std::string end_of(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  const std::streamoff size = stream.tellg();
  std::string text(std::clamp<std::streamoff>(size, 0, kMostOutputBytes), '\0');
  const auto length = static_cast<std::streamoff>(text.size());
  if (!stream.seekg(size - length).read(text.data(), length)) {
    throw Error("cannot read " + file.string());
  }
  return text;
}

std::string quoted(std::string_view stream, std::string_view text) {
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  text.remove_prefix(text.size() - std::min(text.size(), kQuotedBytes));
  if (text.empty()) return "";
  std::size_t start = text.size();
  for (std::size_t lines = 0; start > 0; --start) {
    if (text[start - 1] == '\n' && ++lines == kQuotedLines) break;
  }
  return fmt::format("\n\nThe end of its {}:\n{}", stream, text.substr(start));
}

// One run, before a figure is taken from it.
struct Outcome {
  std::string name;
  audit::Ended ended;
  std::string output;
  std::string errors;
  std::vector<Tally> tallies;

  [[noreturn]] void fail(std::string_view what) const {
    throw Error(fmt::format("{} {}{}{}", name, what, quoted("standard output", output),
                            quoted("standard error", errors)));
  }

  // Python's logging writes to standard error.
  [[nodiscard]] std::optional<Figure> printed(const Metric& metric) const {
    std::optional<Figure> figure = metric.last_in(output);
    return figure ? figure : metric.last_in(errors);
  }

  // As the trials of a search have; their order is chance.
  [[nodiscard]] bool has_several_trainings() const {
    return tallies.size() > 1 && tallies[0].rank == tallies[1].rank;
  }

  [[nodiscard]] Tally total() const {
    Tally sum = tallies.front();
    for (const Tally& tally : std::span(tallies).subspan(1)) {
      sum.nudged += tally.nudged;
      sum.digest += tally.digest;
      sum.only_float64 = sum.only_float64 && tally.only_float64;
    }
    if (has_several_trainings()) sum.losses = 0;
    return sum;
  }
};

Outcome run_once(const Request& request, int nudge, std::string name) {
  const audit::PrivateFolder folder("spread");
  const std::filesystem::path output = folder.path() / "stdout";
  const std::filesystem::path errors = folder.path() / "stderr";
  Outcome outcome{
      .name = std::move(name),
      .ended = audit::launch({.command = request.command,
                              .folder = folder.path(),
                              .startup = "spread/startup",
                              .environment = {{"SAMEBITS_NUDGE", std::to_string(nudge)}},
                              .stdout_file = output,
                              .stderr_file = errors}),
      .output = end_of(output),
      .errors = end_of(errors),
      .tallies = read_tallies(folder.path())};
  if (outcome.ended.interrupted) throw Error(outcome.name + " was interrupted");
  if (!outcome.ended.complaint.empty()) throw Error(outcome.ended.complaint);
  if (!outcome.ended.failure.empty()) outcome.fail(outcome.ended.failure);
  return outcome;
}

void require_training(const Outcome& outcome, bool is_first) {
  if (!outcome.tallies.empty()) return;
  if (!is_first) {
    outcome.fail(
        "did not train, though the first run did. If the script resumes from a "
        "checkpoint that it saved, make each run start afresh");
  }
  outcome.fail(
      "ran no backward pass of PyTorch or TensorFlow that samebits could see, so there is nothing "
      "to nudge. It cannot see into python -I, a replaced PYTHONPATH or jit_compile=True");
}

Figure figure_of(const Outcome& outcome, const Reruns& reruns, const Metric& metric) {
  if (reruns.printed) {
    if (std::optional<Figure> figure = outcome.printed(metric)) return *figure;
    outcome.fail(
        fmt::format("printed no number for \"{}\". Give --metric the name that stands "
                    "before it, or a regular expression with the number in parentheses",
                    reruns.metric));
  }
  if (outcome.total().losses == 0) {
    outcome.fail(
        fmt::format("has no one final loss, since {}. Print a figure, and name it with --metric",
                    outcome.has_several_trainings() ? "several processes trained"
                                                    : "no backward pass began at a single number"));
  }
  return {.value = outcome.total().last_loss};
}

Figure figure_against(const std::string& given, const Metric& metric, const std::string& name) {
  std::string_view rest = given;
  if (const std::optional<Figure> typed = take_figure(rest); typed && rest.empty()) return *typed;
  if (std::error_code ignored; !std::filesystem::exists(given, ignored)) {
    throw Error(fmt::format("--against {} is neither a number, such as 90.0, nor a file", given));
  }
  const std::string text = read_file(given, kMostOutputBytes);
  if (text.find('\0') != std::string::npos) {
    throw Error(
        fmt::format("{} is not text in UTF-8; --against takes a number, or what the script "
                    "printed on the other machine",
                    given));
  }
  if (std::optional<Figure> figure = metric.last_in(text)) return *figure;
  throw Error(fmt::format("{} has no number for \"{}\"", given, name));
}

}  // namespace

bool is_last_loss(const Figure& figure, const Tally& tally) {
  if (tally.losses == 0) return false;
  const double unit = grid_of(tally.loss_format).ulp(tally.last_loss);
  return std::abs(figure.value - tally.last_loss) <= (figure.resolution + unit) / 2;
}

Reruns rerun(const Request& request, const std::function<void(const std::string&)>& progress) {
  const Metric metric = request.metric ? Metric(*request.metric) : Metric::loss();
  Reruns reruns{.metric = request.metric.value_or("loss"), .printed = request.metric.has_value()};
  if (request.against) reruns.against = figure_against(*request.against, metric, reruns.metric);

  for (int index = 1; index <= request.runs + 2; ++index) {
    const int nudge = std::max(0, index - 2);
    const auto start = std::chrono::steady_clock::now();
    const Outcome outcome =
        run_once(request, nudge,
                 nudge == 0 ? fmt::format("unnudged run {} of 2", index)
                            : fmt::format("nudged run {} of {}", nudge, request.runs));
    require_training(outcome, index == 1);
    const Tally tally = outcome.total();
    if (nudge > 0 && tally.nudged == 0) {
      outcome.fail("had no weight or gradient that could be nudged");
    }
    if (index == 1 && !reruns.printed) {
      // Another machine's loss is a printed one, which may be an epoch's mean or a test set's.
      const std::optional<Figure> shown = outcome.printed(metric);
      reruns.printed = shown && !is_last_loss(*shown, tally);
    }
    const Figure figure = figure_of(outcome, reruns, metric);
    if (!std::isfinite(figure.value)) {
      outcome.fail(fmt::format(
          "ended with {} for \"{}\", which has no spread{}", figure.value, reruns.metric,
          nudge > 0 ? ". Last bits decide whether this training diverges" : ""));
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    progress(fmt::format("{}: {:.9g} ({:.1f} s)", outcome.name, figure.value, time.count()));
    (nudge == 0 ? reruns.unnudged : reruns.nudged)
        .push_back({figure, tally, outcome.tallies.size(), outcome.ended.unseen});
  }
  return reruns;
}

}  // namespace samebits::spread
