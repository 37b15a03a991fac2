#include "diff/parts/runs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/hash.h"

namespace samebits::diff {
namespace {

using record::PartKind;
using record::Role;

constexpr std::size_t kMostWeights = 256;

// These are summed, since the order of a step's items means nothing.
std::uint64_t term_of(const record::Item& item, std::uint64_t value) {
  return Hash().add(item.name).add(item.form).add(std::to_string(value)).value();
}

bool leaves_all(const record::Step& step, const std::vector<std::uint64_t>& parameters) {
  std::vector<std::uint64_t> left;
  for (const record::Item& item : step.items) {
    if (item.role == Role::parameter && item.after) left.push_back(term_of(item, item.after->hash));
  }
  return std::ranges::all_of(
      parameters, [&](std::uint64_t term) { return std::ranges::count(left, term) > 0; });
}

std::optional<double> count_left_by(const record::Step& step) {
  for (const record::Item& item : step.items) {
    if (item.role == Role::count && item.after) return item.after->number;
  }
  return std::nullopt;
}

// A process that trains nothing is known by its calls.
Opening opening_of_calls(const record::Step& step) {
  Hash bits;
  Hash recipes;
  for (const record::CallPrint& call : step.calls) {
    recipes.add(call.operation).add(std::to_string(call.arguments));
    for (const record::TensorPrint& output : step.outputs(call)) {
      bits.add(std::to_string(output.hash));
      recipes.add(std::to_string(output.recipe));
    }
  }
  return {.bits = bits.value(), .recipes = recipes.value()};
}

Opening opening_of(const record::Step& step) {
  if (step.closing) return opening_of_calls(step);
  Opening opening{.count = count_left_by(step)};
  for (const record::Item& item : step.items) {
    const auto& reading = item.before ? item.before : item.after;
    const bool is_parameter = item.role == Role::parameter;
    const bool is_given =
        item.role == Role::rate || item.role == Role::option || item.role == Role::batch;
    // A reused actor may still hold the model of the trial before.
    if (!reading || !item.used || !(is_parameter || is_given)) continue;
    if (is_parameter) opening.model += term_of(item, 0);
    if (is_parameter && item.before) opening.parameters += term_of(item, reading->hash);
    if (is_parameter && item.before && opening.weights.size() < kMostWeights) {
      opening.weights.push_back(term_of(item, reading->hash));
    }
    opening.bits += term_of(item, reading->hash);
    opening.recipes += term_of(item, reading->recipe != 0 ? reading->recipe : reading->hash);
  }
  return opening;
}

// The Parts whose steps could follow one another have one of these. Empty for a Part that is alone.
std::string lineage_of(const Run& run) {
  const record::Part& part = run.part();
  if (part.kind == PartKind::trial) return "trial " + part.fact(record::kTrialId) + run.family();
  return run.steps() == 0 || part.configuration.contains(record::kTask) ? "" : run.family();
}

// After how many of the leg's steps the later run takes over, if it does.
std::optional<std::int64_t> handover(const record::Trace& trace, const Leg& leg,
                                     const Opening& first, const Opening& later) {
  // Snapshots do not say what a step found, so their counts must do.
  const bool by_count = later.parameters == 0;
  if (by_count && later.model != first.model) return std::nullopt;
  if (by_count ? later.count <= first.count : later.parameters == first.parameters) {
    return std::nullopt;
  }
  std::optional<std::int64_t> steps;
  const auto reader = trace.read(leg.part->part.id);
  while (const auto step = reader->next()) {
    if (step->closing) break;
    const bool fits =
        by_count ? count_left_by(*step) < later.count : leaves_all(*step, later.weights);
    if (fits) steps = step->number;
  }
  return steps;
}

class RunFinder {
 public:
  explicit RunFinder(const record::Trace& trace) : trace_(trace) {}

  void add(const record::StoredPart& part) {
    const auto first = trace_.read(part.part.id)->next();
    Run run{.legs = {{&part, part.steps}}, .opening = first ? opening_of(*first) : Opening{}};
    const std::string lineage = lineage_of(run);
    if (lineage.empty()) return runs_.push_back(std::move(run));
    std::vector<std::size_t>& kin = lineages_[lineage];
    for (std::size_t back = 1; back <= std::min(kin.size(), kMostCandidates); ++back) {
      const std::size_t earlier = kin[kin.size() - back];
      const std::optional<std::int64_t> steps = continues(run, runs_[earlier]);
      if (!steps) continue;
      if (*steps == runs_[earlier].legs.back().steps) {
        return runs_[earlier].legs.push_back(run.legs.front());
      }
      run = {.legs = runs_[earlier].legs, .opening = runs_[earlier].opening, .trunk = earlier};
      run.legs.back().steps = *steps;
      run.legs.push_back({&part, part.steps});
      break;
    }
    kin.push_back(runs_.size());
    runs_.push_back(std::move(run));
  }

  std::vector<Run> runs() && { return std::move(runs_); }

 private:
  // Each candidate is read through, so a long sweep must not try all that came before.
  static constexpr std::size_t kMostCandidates = 4;

  [[nodiscard]] std::optional<std::int64_t> continues(const Run& run, const Run& earlier) const {
    const Leg& last = earlier.legs.back();
    if (run.part().parent == last.part->part.id) return std::nullopt;
    const auto steps = handover(trace_, last, earlier.opening, run.opening);
    // A trial that was paused is known to go on, even if it has lost its weights.
    return steps || run.part().kind != PartKind::trial ? steps : last.steps;
  }

  const record::Trace& trace_;
  std::vector<Run> runs_;
  std::map<std::string, std::vector<std::size_t>> lineages_;
};

class JoinedReader final : public record::StepReader {
 public:
  JoinedReader(const record::Trace& trace, std::vector<Leg> legs)
      : trace_(trace), legs_(std::move(legs)), reader_(trace.read(legs_.front().part->part.id)) {}

  std::optional<record::Step> next() override {
    while (leg_ + 1 < legs_.size() && read_ == legs_[leg_].steps) {
      earlier_ += std::exchange(read_, 0);
      reader_ = trace_.read(legs_[++leg_].part->part.id);
    }
    std::optional<record::Step> step = reader_->next();
    ++read_;
    if (!step) return step;
    step->number += earlier_;
    if (legs_.size() > 1) carry_seedings(*step);
    return step;
  }

 private:
  // A generator that only the first leg seeds is lost in the next, not unseeded.
  void carry_seedings(record::Step& step) {
    for (record::Item& item : step.items) {
      if (item.role != Role::generator) continue;
      if (item.seeding != record::Seeding::none) {
        if (leg_ == 0 && read_ == 1) seeded_.emplace(item.name);
      } else if (leg_ > 0 && seeded_.contains(item.name)) {
        item.seeding = record::Seeding::seeded;
      }
    }
  }

  const record::Trace& trace_;
  std::vector<Leg> legs_;
  std::unique_ptr<record::StepReader> reader_;
  std::size_t leg_ = 0;
  std::int64_t read_ = 0;
  std::int64_t earlier_ = 0;
  std::set<std::string, std::less<>> seeded_;
};

class JoinedTrace final : public record::Trace {
 public:
  JoinedTrace(const record::Trace& trace, const Run& run) : trace_(trace), legs_(run.legs) {
    file = trace.file;
    heading = trace.heading;
    ending = trace.ending;
    parts = {{.part = run.part(), .steps = run.steps(), .closed = legs_.back().part->closed}};
  }

  [[nodiscard]] std::unique_ptr<record::StepReader> read(std::uint64_t /*part*/) const override {
    return std::make_unique<JoinedReader>(trace_, legs_);
  }

 private:
  const record::Trace& trace_;
  std::vector<Leg> legs_;
};

// Siblings race to write their first step, so each group is put in the order of its indices.
std::vector<const record::StoredPart*> in_starting_order(const record::Trace& trace) {
  std::map<std::uint64_t, std::size_t> first_child;
  std::vector<std::tuple<std::size_t, std::int64_t, const record::StoredPart*>> places;
  for (const record::StoredPart& stored : trace.parts) {
    const record::Part& part = stored.part;
    if (part.kind == PartKind::worker || part.kind == PartKind::driver) continue;
    const bool has_siblings = part.parent != 0 && part.kind != PartKind::rank;
    const std::size_t place =
        has_siblings ? first_child.try_emplace(part.parent, places.size()).first->second
                     : places.size();
    places.emplace_back(place, part.index, &stored);
  }
  std::ranges::sort(places);
  std::vector<const record::StoredPart*> parts;
  parts.reserve(places.size());
  for (const auto& [place, index, part] : places) parts.push_back(part);
  return parts;
}

}  // namespace

std::int64_t Run::steps() const {
  std::int64_t sum = 0;
  for (const Leg& leg : legs) sum += leg.steps;
  return sum;
}

std::string Run::family() const {
  if (part().kind == PartKind::trial)
    return fmt::format("{}", part().facts_under(record::kSearched));
  // A plain process stands for rank 0, so that one device can be compared with several.
  const std::int64_t rank = part().kind == PartKind::rank ? part().index : 0;
  return fmt::format("{} {}", steps() > 0 ? "training" : "computing", rank);
}

std::vector<Run> runs_of(const record::Trace& trace) {
  RunFinder finder(trace);
  for (const record::StoredPart* part : in_starting_order(trace)) finder.add(*part);
  return std::move(finder).runs();
}

std::unique_ptr<record::Trace> joined(const record::Trace& trace, const Run& run) {
  return std::make_unique<JoinedTrace>(trace, run);
}

}  // namespace samebits::diff
