#include "reports/gate/changes.h"

#include <fmt/format.h>

#include "reports/compare/compare.h"
#include "verdict/replay/contrast.h"

namespace samebits {
namespace {

// A contrast speaks of two places, and starts with its cause.
std::string in_terms_of_time(const Contrast& found) {
  std::string text = found.sentence.substr(found.sentence.find(": ") + 2);
  for (const auto& [place, time] :
       {std::pair<std::string_view, const char*>(" here", " now"),
        std::pair<std::string_view, const char*>(" there", " before")}) {
    for (std::size_t at = text.find(place); at != std::string::npos; at = text.find(place, at)) {
      text.replace(at, place.size(), time);
    }
  }
  return text;
}

}  // namespace

Reason reason_for(const Member& now, const Member& before) {
  const Judgement& judgement = now.outcome->judgement;
  const Judgement& old = before.outcome->judgement;
  if (old.gravity() > gravity(Verdict::unproven, false)) {
    return {.cause = "mended",
            .explanation = fmt::format("the verdict was {}", name_of(old.verdict))};
  }
  if (now.outcome->draws_hash != before.outcome->draws_hash) {
    return {.cause = std::string(kRngLayout),
            .explanation = "the same seed draws other random numbers"};
  }
  if (!now.outcome->repeatable || !before.outcome->repeatable) {
    return {.cause = "not-repeatable", .explanation = "the bits change between repeats too"};
  }
  if (const std::optional<Contrast> found = contrast(judgement.measured, old.measured)) {
    return {.cause = found->cause, .explanation = in_terms_of_time(*found)};
  }
  if (judgement.requested() != old.requested()) {
    const Judgement& requested = judgement.requested() ? judgement : old;
    return {
        .cause = requested.cause,
        .explanation = fmt::format("permitted {} by {}", judgement.requested() ? "now" : "before",
                                   requested.requested_by)};
  }
  return {.cause = cause_of_rounding({now, before})};
}

void ChangedBits::add_valid(const Member& member, const Reason& reason) {
  ++valid;
  CauseOfChange& cause = causes[reason.cause];
  if (cause.results++ == 0 || (cause.explanation.empty() && !reason.explanation.empty())) {
    cause.example = member;
    cause.explanation = reason.explanation;
  }
  cause.cases.insert(member.record->id);
  cause.operations.insert(member.record->operation);
}

void ChangedBits::add_unprompted(const Member& member) {
  if (unprompted++ == 0) unprompted_example = member;
}

void ChangedBits::add(const ChangedBits& other) {
  valid += other.valid;
  unproven += other.unproven;
  known += other.known;
  faulty += other.faulty;
  if (unprompted == 0) unprompted_example = other.unprompted_example;
  unprompted += other.unprompted;
  for (const auto& [name, more] : other.causes) {
    const auto [own, is_new] = causes.try_emplace(name, more);
    if (is_new) continue;
    own->second.results += more.results;
    own->second.cases.insert(more.cases.begin(), more.cases.end());
    own->second.operations.insert(more.operations.begin(), more.operations.end());
  }
}

}  // namespace samebits
