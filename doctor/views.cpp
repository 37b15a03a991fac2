#include "doctor/views.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/file/json_writer.h"
#include "reports/text.h"
#include "reports/views/screen.h"

namespace samebits::doctor {
namespace {

constexpr std::size_t kDetailColumn = 27;
constexpr std::size_t kMostLines = 4;

std::string_view word_for(State state) {
  constexpr std::array<std::string_view, 3> kWords{"found", "missing", "broken"};
  return kWords.at(static_cast<std::size_t>(state));
}

Lines answer_lines(const Diagnosis& diagnosis, const ViewOptions& options) {
  const std::string backends = counted(diagnosis.backends.size(), "backend");
  if (diagnosis.is_ready()) {
    return wrapped(fmt::format("Ready: a run can use {}.", backends), {.tone = Tone::good},
                   options);
  }
  return wrapped(fmt::format("Not ready. Broken: {}.", listed(diagnosis.names_of(State::broken))),
                 {.tone = Tone::bad}, options);
}

// `first` is the first check that came out the same way, which may be this one.
Lines check_lines(const Check& check, const Check& first, const ViewOptions& options) {
  const Paragraph column{.indent = kDetailColumn,
                         .most_lines = kMostLines,
                         .tone = check.state == State::broken ? Tone::bad : Tone::plain};
  const bool repeats = &first != &check && check.state != State::found;
  Lines lines = wrapped(repeats ? "see " + first.name : check.detail, column, options);
  if (lines.empty()) lines.push_back({.text = std::string(kDetailColumn, ' ')});
  lines.front().text.replace(0, kDetailColumn,
                             fmt::format("{:<9}{:<18}", word_for(check.state), check.name));
  if (!repeats && !check.remedy.empty())
    append(lines, wrapped("remedy: " + check.remedy, column, options));
  return lines;
}

}  // namespace

std::string diagnosis_text(const Diagnosis& diagnosis, const ViewOptions& options) {
  Lines rows;
  for (const Check& check : diagnosis.checks) {
    append(rows,
           check_lines(check, *std::ranges::find(diagnosis.checks, check.detail, &Check::detail),
                       options));
  }
  return screen_of({fixed(answer_lines(diagnosis, options)), fixed(rows),
                    fixed(wrapped("Default label: " + diagnosis.label, {}, options))},
                   options);
}

std::string diagnosis_json(const Diagnosis& diagnosis) {
  OrderedJson checks = OrderedJson::array();
  for (const Check& check : diagnosis.checks) {
    OrderedJson object{
        {"name", check.name}, {"status", word_for(check.state)}, {"detail", check.detail}};
    put_text(object, "remedy", check.remedy);
    checks.push_back(object);
  }
  return json_line({{"ready", diagnosis.is_ready()},
                    {"label", diagnosis.label},
                    {"backends", diagnosis.backends},
                    {"checks", checks}}) +
         "\n";
}

}  // namespace samebits::doctor
