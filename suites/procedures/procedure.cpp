#include "suites/procedures/procedure.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "suites/layers/layers.h"
#include "verdict/requested.h"

namespace samebits {
namespace {

double share_of_allowance(const Judgement& judgement) {
  if (!judgement.worst || judgement.worst->error == 0) return 0;
  return judgement.worst->error / judgement.worst->allowance;
}

auto kind_of(const Judgement& judgement) {
  return std::tie(judgement.operation, judgement.verdict, judgement.cause, judgement.requested_by);
}

}  // namespace

std::unique_ptr<Procedure> prepare(const Case& c) {
  if (c.operation == "train_mlp") return prepare_training(c);
  if (c.operation == kKnownAnswers) return prepare_known_answers(c);
  if (c.is_training()) return prepare_model(c);
  if (is_layer(c.operation)) return prepare_layer(c);
  if (c.operation == "dropout") return prepare_dropout(c);
  if (c.operation == "uniform" || c.operation == "normal") return prepare_draws(c);
  if (c.operation.starts_with("adam")) return prepare_adam(c);
  return prepare_operation(c);
}

void Tally::add(Judgement judgement, const Call& call, std::string_view where) {
  judgement.requested_by = requested_by(judgement, call, backend_);
  add_settled({.judgement = std::move(judgement)}, where);
}

void Tally::add_settled(Assessment assessment, std::string_view where) {
  errors_.include(assessment.errors);
  Judgement& judgement = assessment.judgement;
  if (!where.empty()) {
    judgement.detail =
        fmt::format("{}{}{}", where, judgement.detail.empty() ? "" : ": ", judgement.detail);
  }
  const auto same = std::ranges::find(judgements_, kind_of(judgement), kind_of);
  if (same == judgements_.end()) {
    judgements_.push_back(std::move(judgement));
  } else if (judgement.verdict <= Verdict::rounding &&
             share_of_allowance(judgement) > share_of_allowance(*same)) {
    // Of findings the first is kept: it is on the case's own data, or in the earliest step.
    *same = std::move(judgement);
  }
}

void Tally::add(const Assessment& assessment, const Call& call, std::string_view where) {
  errors_.include(assessment.errors);
  add(assessment.judgement, call, where);
}

void Tally::add(const TrialResult& result, const Call& call, std::string_view where) {
  errors_.include(result.errors);
  repeatable_ &= result.repeatable;
  add_output(result.outputs);
  for (const Judgement& judgement : result.judgements) add(judgement, call, where);
}

void Tally::add_bug(const Call& call, std::string detail, Evidence evidence) {
  add(Judgement{.operation = call.operation,
                .verdict = Verdict::bug,
                .evidence = evidence,
                .detail = std::move(detail)},
      call);
}

void Tally::add_draws(std::span<const std::uint8_t> draws) {
  if (!draws_) draws_.emplace();
  draws_->add(std::string(draws.begin(), draws.end()));
}

Outcome Tally::outcome() const {
  std::vector<Judgement> ranked = judgements_;
  std::ranges::stable_sort(ranked, std::greater(), [](const Judgement& judgement) {
    return std::pair{judgement.gravity(), share_of_allowance(judgement)};
  });
  Outcome outcome{.output_hash = outputs_.text(),
                  .draws_hash = draws_ ? draws_->text() : "",
                  .repeatable = repeatable_,
                  .errors = errors_,
                  .judgement = ranked.at(0)};
  std::copy_if(ranked.begin() + 1, ranked.end(), std::back_inserter(outcome.further),
               [](const Judgement& judgement) { return judgement.verdict > Verdict::rounding; });
  return outcome;
}

}  // namespace samebits
