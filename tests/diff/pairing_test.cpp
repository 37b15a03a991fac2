// Made-up traces of several processes.
#include <gmock/gmock.h>

#include <bit>

#include "diff/compare.h"
#include "tests/diff/made_trace.h"

namespace samebits::diff {
namespace {

using record::PartKind;
using record::Role;
using record::Seeding;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

record::Item changing(Role role, record::Text name, std::uint64_t before, std::uint64_t after) {
  return {.role = role, .name = name, .before = {{.hash = before}}, .after = {{.hash = after}}};
}

// The weight's hash counts the steps, from `first`.
StepList training(std::uint64_t first, std::uint64_t steps, double rate = 0.1) {
  StepList list(steps);
  for (record::Step& step : list) {
    const record::Reading reading{.hash = std::bit_cast<std::uint64_t>(rate), .number = rate};
    step.items = {changing(Role::parameter, "weight", first, first + 1),
                  {.role = Role::rate, .name = "lr", .before = reading}};
    ++first;
  }
  return list;
}

record::Part rank(std::int64_t index, const char* size = "2") {
  return {.kind = PartKind::rank, .index = index, .configuration = {{record::kWorldSize, size}}};
}

record::Part trial(const char* rate, Facts more = {}) {
  more.insert({{"searched/lr", rate}, {record::kTrialId, rate}});
  return {.kind = PartKind::trial, .configuration = std::move(more)};
}

record::Part proposal(const char* rate, const char* state) {
  record::Part part = trial(rate, {{"drawn/numpy", state}});
  part.kind = PartKind::driver;
  return part;
}

std::vector<std::string> roots_of(const Outcome& outcome) {
  std::vector<std::string> roots;
  roots.reserve(outcome.differences.size());
  for (const Difference& root : outcome.differences)
    roots.push_back(root.process + ": " + root.cause);
  return roots;
}

std::vector<std::string> asides_of(const Outcome& outcome) {
  std::vector<std::string> kinds;
  kinds.reserve(outcome.asides.size());
  for (const Aside& aside : outcome.asides) kinds.push_back(aside.kind);
  return kinds;
}

TEST(Pairing, TrialsPairByConfigurationWhereverTheyStopped) {
  const Outcome outcome =
      compare_traces(MadeTrace()
                         .with(trial("0.1", {{"fixed/folder", "1"}}), training(10, 4))
                         .with(trial("0.2"), training(10, 4, 0.2)),
                     MadeTrace()
                         .with(trial("0.2"), training(10, 2, 0.2))
                         .with(trial("0.1", {{"fixed/folder", "2"}}), training(10, 4)));
  EXPECT_EQ(outcome.verdict(), Verdict::identical);
  ASSERT_EQ(outcome.compared.size(), 2);
  EXPECT_EQ(outcome.compared[1].process, "trial lr=0.2");
  EXPECT_EQ(outcome.compared[1].steps, 2);
  EXPECT_THAT(asides_of(outcome), ElementsAre("configuration", "stopped-earlier"));
}

TEST(Pairing, NoPairIsUnprovenAndItsFaultsAreListed) {
  StepList faulty = training(10, 1);
  faulty[0].calls = {{.operation = "aten::mm", .judgement = 0}};
  faulty[0].judgements = {{.verdict = Verdict::bug}};
  const Outcome outcome = compare_traces(MadeTrace().with(trial("0.1"), training(10, 1)),
                                         MadeTrace().with(trial("0.2"), faulty));
  EXPECT_EQ(outcome.verdict(), Verdict::unproven);
  EXPECT_THAT(asides_of(outcome), ElementsAre("unpaired", "shared-fault", "unpaired"));
  EXPECT_EQ(compare_traces(MadeTrace(), MadeTrace()).verdict(), Verdict::unproven);
}

TEST(Pairing, OtherConfigurationsAreTheDriversDoing) {
  const auto roots = [](const char* a, const char* b) {
    return roots_of(compare_traces(MadeTrace().with(proposal("0.1", a), {}),
                                   MadeTrace().with(proposal("0.2", b), {})));
  };
  EXPECT_THAT(roots("1", ""), ElementsAre("driver: unseeded"));
  EXPECT_THAT(roots("1", "2"), ElementsAre("driver: rng-state"));
  EXPECT_THAT(roots("1", "1"), ElementsAre("driver: program"));
}

TEST(Pairing, DriverAndTrialMayBothBeUnseeded) {
  const auto search = [](const char* rate, std::uint64_t state) {
    StepList steps = training(state, 1);
    steps[0].items.push_back(changing(Role::generator, "torch", state, state + 1));
    return MadeTrace().with(proposal(rate, ""), {}).with(trial(rate), steps);
  };
  EXPECT_THAT(roots_of(compare_traces(search("0.1", 10), search("0.2", 20))),
              ElementsAre("driver: unseeded", "trial: unseeded"));
}

TEST(Pairing, LegsAreComparedAsOneRun) {
  const MadeTrace whole = MadeTrace().with({}, training(10, 6));
  const auto resumed = [&](std::uint64_t first_steps, const StepList& second) {
    return compare_traces(whole, MadeTrace().with({}, training(10, first_steps)).with({}, second));
  };
  const Outcome sound = resumed(3, training(13, 3));
  EXPECT_THAT(roots_of(sound), IsEmpty());
  EXPECT_EQ(sound.compared.at(0).steps, 6);

  const Outcome lost_weights = resumed(3, training(50, 3));
  ASSERT_THAT(roots_of(lost_weights), ElementsAre(": parameters"));
  EXPECT_EQ(lost_weights.differences[0].spots[0].step, 4);

  // The first process went past its checkpoint.
  EXPECT_THAT(roots_of(resumed(5, training(13, 3))), IsEmpty());
  EXPECT_THAT(roots_of(resumed(5, training(13, 3, 0.2))), ElementsAre("process 2: schedule"));
}

TEST(Pairing, WhatOneRankDoesToAnotherIsNoRoot) {
  StepList spoiled = training(10, 2);
  spoiled[1].items[0].after->hash = 99;
  const MadeTrace sound = MadeTrace().with(rank(0), training(10, 2)).with(rank(1), training(10, 2));
  EXPECT_THAT(roots_of(compare_traces(
                  sound, MadeTrace().with(rank(1), training(10, 2, 0.2)).with(rank(0), spoiled))),
              ElementsAre("rank 1: schedule"));
  EXPECT_THAT(roots_of(compare_traces(
                  sound, MadeTrace().with(rank(1), training(10, 2)).with(rank(0), spoiled))),
              ElementsAre("rank 0: "));
}

TEST(Pairing, OneCauseInManyRanksIsFolded) {
  const auto ranks = [](double rate) {
    return MadeTrace().with(rank(1), training(10, 2, rate)).with(rank(0), training(10, 2, rate));
  };
  const Outcome outcome = compare_traces(ranks(0.1), ranks(0.2));
  ASSERT_THAT(roots_of(outcome), ElementsAre("rank 0: schedule"));
  EXPECT_THAT(outcome.differences[0].detail, HasSubstr("The same in rank 1."));
}

TEST(Pairing, OtherWorldSizesAreSaid) {
  const Outcome outcome =
      compare_traces(MadeTrace().with({}, training(10, 2)),
                     MadeTrace().with(rank(0), training(10, 2)).with(rank(1), training(10, 2)));
  EXPECT_THAT(asides_of(outcome), ElementsAre("world-size", "unpaired"));
  EXPECT_EQ(outcome.compared.at(0).process, "rank 0");
}

// One step, whose batch is the first of the two that its worker fetched.
MadeTrace loading(std::uint64_t batch, const Both<std::uint64_t>& states, Seeding seeding,
                  const char* epoch = "0") {
  StepList parent = training(10, 1);
  parent[0].items.push_back({.role = Role::batch, .name = "batch[0]", .before = {{.hash = batch}}});
  parent[0].deliveries = {{.pass = 7, .first = 0, .count = 1}};
  StepList fetches(2);
  for (const std::size_t i : {0, 1}) {
    fetches[i].items = {changing(Role::generator, "numpy rng", states[i], states[i] + 1),
                        {.role = Role::count, .before = {{.number = static_cast<double>(i)}}}};
    fetches[i].items[0].seeding = seeding;
  }
  const Facts facts{{record::kPass, "7"}, {record::kEpoch, epoch}};
  return MadeTrace()
      .with({}, parent)
      .with({.kind = PartKind::worker, .configuration = facts}, fetches);
}

TEST(Pairing, WorkersExplainOnlyBatchesThatWereUsed) {
  const auto roots = [](const MadeTrace& a, const MadeTrace& b) {
    return roots_of(compare_traces(a, b));
  };
  const MadeTrace a = loading(1, {5, 6}, Seeding::none);
  EXPECT_THAT(roots(a, loading(2, {8, 9}, Seeding::none)), ElementsAre("worker 0: unseeded"));
  EXPECT_THAT(roots(a, loading(1, {5, 9}, Seeding::none)), IsEmpty());
  EXPECT_THAT(roots(a, loading(2, {5, 9}, Seeding::none)), ElementsAre(": data"));

  const Outcome persistent =
      compare_traces(loading(1, {5, 6}, Seeding::seeded, "1"), loading(2, {8, 9}, Seeding::seeded));
  ASSERT_THAT(roots_of(persistent), ElementsAre("worker 0: rng-state"));
  EXPECT_THAT(persistent.differences[0].remedy, HasSubstr("persistent_workers=False"));
}

// Each step is an epoch of one batch, whose worker starts from the next of these states.
MadeTrace epochs(std::uint64_t first, const std::vector<std::uint64_t>& states) {
  StepList parent = training(first, states.size());
  for (std::size_t i = 0; i < states.size(); ++i) parent[i].deliveries = {{.pass = i, .count = 1}};
  MadeTrace trace = MadeTrace().with({}, parent);
  for (std::size_t i = 0; i < states.size(); ++i) {
    StepList fetch(1);
    fetch[0].items = {changing(Role::generator, "numpy", states[i], states[i] + 1),
                      {.role = Role::count, .before = {{.number = 0.0}}}};
    const Facts facts{{record::kPass, std::to_string(i)}, {record::kEpoch, "0"}};
    trace.with({.kind = PartKind::worker, .configuration = facts}, fetch);
  }
  return trace;
}

TEST(Pairing, WorkersOfASecondHalfMustNotStartAgain) {
  const auto roots = [](const std::vector<std::uint64_t>& first_half, std::uint64_t next) {
    return roots_of(compare_traces(epochs(10, first_half), epochs(12, {next})));
  };
  EXPECT_THAT(roots({100, 200}, 100), ElementsAre("worker 0: rng-state"));
  EXPECT_THAT(roots({100, 200}, 300), IsEmpty());
  EXPECT_THAT(roots({100, 100}, 100), IsEmpty());  // each epoch is seeded alike
}

}  // namespace
}  // namespace samebits::diff
