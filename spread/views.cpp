#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/text.h"
#include "reports/views/screen.h"
#include "spread/conclusion.h"

namespace samebits::spread {
namespace {

constexpr std::size_t kMostParagraphLines = 5;

std::string_view name_of(Standing standing) {
  constexpr std::array kNames{"usual", "unusual", "too-few-digits", "one-sample"};
  return kNames.at(static_cast<std::size_t>(standing));
}

// With enough digits to tell the runs apart.
std::string shown(double value, const Summary& summary) {
  const double scale = std::abs(summary.mean) / summary.deviation;
  const double digits = summary.deviation == 0 ? 9 : std::ceil(std::log10(scale)) + 2;
  return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp(digits, 4.0, 17.0)));
}

std::string shown(const Interval& interval, const Summary& summary) {
  return shown(interval.low, summary) + " to " + shown(interval.high, summary);
}

Interval usual_figures(const Conclusion& conclusion) {
  const Interval& prediction = conclusion.summary.prediction;
  const double margin = conclusion.blur.evaluation + (conclusion.blur.resolution / 2);
  return {prediction.low - margin, prediction.high + margin};
}

std::string answer_of(const Conclusion& conclusion) {
  const Summary& summary = conclusion.summary;
  const bool repeats = conclusion.repetition == Repetition::same;
  if (!conclusion.standing) {
    if (summary.deviation == 0) {
      return fmt::format("All {} runs gave {}.", summary.count, shown(summary.mean, summary));
    }
    return fmt::format(
        "{} {:.2g} between these runs.",
        repeats ? "Last bits alone made a gap of" : "Not last bits alone: there is a gap of",
        summary.range.high - summary.range.low);
  }
  const std::string other = fmt::format("{:.12g}", conclusion.reruns.against->value);
  switch (*conclusion.standing) {
    case Standing::usual:
      return other + (repeats ? " is usual: rounding alone can give it. That does not prove that "
                                "rounding did, since a mistake can have as small an effect."
                              : " is usual for this script, which varies by itself.");
    case Standing::unusual:
      return other +
             " is unusual: these runs do not account for it. That does not prove a bug; "
             "other data, settings or precision can do it too.";
    case Standing::too_few_digits:
      return "Cannot tell: " + other +
             " is within a last digit of the runs, and the digits are "
             "too few. Give more of them, on both machines.";
    case Standing::one_sample:
      return "Cannot tell: the runs trained differently but share one figure, and " + other +
             " may count just one sample more or less. Use a finer metric, such as the loss.";
  }
  return "";
}

std::vector<std::string> warnings_of(const Conclusion& conclusion) {
  const Reruns& reruns = conclusion.reruns;
  const Run& first = reruns.unnudged.front();
  std::vector<std::string> warnings;
  if (conclusion.repetition == Repetition::other_training) {
    warnings.emplace_back(
        "The two unnudged runs trained differently, so this spread is not rounding's alone. The "
        "script is unseeded, has nondeterministic kernels, or reads what an earlier run left. "
        "Record it twice here, and diff says which.");
  } else if (conclusion.repetition == Repetition::other_figure) {
    warnings.push_back(fmt::format(
        "The two unnudged runs had the same losses but other figures, so this spread is not "
        "rounding's alone. {}",
        first.processes > 1 ? "If several processes print the figure, let --metric match only one."
                            : "What computes the figure is unseeded or nondeterministic."));
  }
  if (conclusion.summary.deviation == 0 && conclusion.blur.parted) {
    warnings.emplace_back("This figure is too coarse to show how the runs differ.");
  }
  if (reruns.against && first.figure.percent && !reruns.against->percent &&
      reruns.against->value <= 1 && conclusion.standing == Standing::unusual) {
    warnings.emplace_back("The script prints a percentage, so --against was read as one.");
  }
  if (const std::vector<std::string>& unseen = reruns.nudged.front().unseen; !unseen.empty()) {
    warnings.push_back("Out of the nudges' reach: " + listed(unseen, 2));
  }
  return warnings;
}

std::vector<double> figures_of(const std::vector<Run>& runs) {
  std::vector<double> figures;
  figures.reserve(runs.size());
  for (const Run& run : runs) figures.push_back(run.figure.value);
  return figures;
}

std::vector<Row> rows_of(const Conclusion& conclusion) {
  const Reruns& reruns = conclusion.reruns;
  const Summary& summary = conclusion.summary;
  const auto list = [&](const std::vector<Run>& runs) {
    std::vector<std::string> texts;
    for (const double figure : figures_of(runs)) texts.push_back(shown(figure, summary));
    return fmt::to_string(fmt::join(texts, "  "));
  };
  std::vector<Row> rows{
      {"Figure", reruns.printed ? "as last printed, in: " + reruns.unnudged.front().figure.context
                                : "the loss of the last backward pass"},
      {"Unnudged", list(reruns.unnudged)},
      {"Nudged", list(reruns.nudged)},
      {"Mean", fmt::format("{}, with a standard deviation of {:.2g}", shown(summary.mean, summary),
                           summary.deviation)},
      {"Range", fmt::format("{} (one more run falls outside it up to {:.2g}% of the time)",
                            shown(summary.range, summary), 100 * summary.chance_outside_range())},
      {"Usual", fmt::format("{} (holds {:g}% of runs, if their spread is bell-shaped)",
                            shown(usual_figures(conclusion), summary), 100 * kConfidence)}};
  if (reruns.printed && conclusion.losses) {
    rows.push_back({"Last loss", shown(conclusion.losses->range, *conclusion.losses)});
  }
  if (reruns.against && !reruns.against->context.empty()) {
    rows.push_back({"Against", "as last printed, in: " + reruns.against->context});
  }
  return rows;
}

nlohmann::ordered_json json_of(const Summary& summary) {
  return {{"count", summary.count},
          {"mean", summary.mean},
          {"deviation", summary.deviation},
          {"min", summary.range.low},
          {"max", summary.range.high}};
}

}  // namespace

std::string spread_text(const Conclusion& conclusion, const ViewOptions& options) {
  const auto paragraph = [&](const std::string& text, Tone tone) {
    return fixed(wrapped(text, {.most_lines = kMostParagraphLines, .tone = tone}, options));
  };
  Tone tone = conclusion.verdict == Verdict::rounding ? Tone::good : Tone::heading;
  if (conclusion.standing == Standing::unusual) tone = Tone::bad;
  std::vector<Section> sections{paragraph(answer_of(conclusion), tone)};
  for (const std::string& warning : warnings_of(conclusion)) {
    sections.push_back(paragraph(warning, Tone::warning));
  }
  sections.push_back(fixed(table(rows_of(conclusion), "ll", options)));
  if (conclusion.verdict) {
    sections.push_back(fixed(
        {{"To find the cause, record the script on each machine and compare the traces:"},
         {"  " + command_line(options.program, {"record", "-o", "a.trace", "--"}) + " COMMAND"},
         {"  " + command_line(options.program, {"diff", "a.trace", "b.trace"})}}));
  }
  return screen_of(sections, options);
}

std::string spread_json(const Conclusion& conclusion) {
  using Json = nlohmann::ordered_json;
  const Reruns& reruns = conclusion.reruns;
  const std::optional<Standing>& standing = conclusion.standing;
  const Interval usual = usual_figures(conclusion);
  std::vector<std::uint64_t> moved;
  moved.reserve(reruns.nudged.size());
  for (const Run& run : reruns.nudged) moved.push_back(run.tally.nudged);
  const Json object{
      {"verdict", conclusion.verdict ? Json(samebits::name_of(*conclusion.verdict)) : Json()},
      {"cause", nullptr},
      {"evidence", samebits::name_of(Evidence::estimate)},
      {"answer", answer_of(conclusion)},
      {"warnings", warnings_of(conclusion)},
      {"metric", reruns.metric},
      {"printed", reruns.printed ? Json(reruns.unnudged.front().figure.context) : Json()},
      {"against", reruns.against ? Json(reruns.against->value) : Json()},
      {"standing", standing ? Json(name_of(*standing)) : Json()},
      {"unusual", standing ? Json(standing == Standing::unusual) : Json()},
      {"repeatable", conclusion.repetition == Repetition::same},
      {"unnudged", figures_of(reruns.unnudged)},
      {"nudged", figures_of(reruns.nudged)},
      {"values_moved", moved},
      {"spread", json_of(conclusion.summary)},
      {"usual", {{"low", usual.low}, {"high", usual.high}, {"confidence", kConfidence}}},
      {"chance_outside_range", conclusion.summary.chance_outside_range()},
      {"last_loss", conclusion.losses ? json_of(*conclusion.losses) : Json()}};
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace samebits::spread
