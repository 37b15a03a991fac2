#include "diff/compare.h"

#include <fmt/format.h>

#include <algorithm>

#include "diff/arithmetic.h"
#include "diff/generators.h"
#include "diff/parts/roots.h"
#include "diff/parts/search.h"
#include "diff/parts/workers.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

using Traces = Both<const record::Trace*>;

// The page draws no more, and a search may have thousands of trials.
constexpr std::size_t kMostDrifts = 64;

std::vector<std::int64_t> handovers_of(const Run& run) {
  std::vector<std::int64_t> handovers;
  std::int64_t steps = 0;
  for (const Leg& leg : std::span(run.legs).first(run.legs.size() - 1)) {
    handovers.push_back(steps += leg.steps);
  }
  return handovers;
}

void tell_of_handovers(const Both<Side>& sides, Compared& compared) {
  for (const std::size_t side : {0, 1}) {
    std::vector<std::string> steps;
    for (const std::int64_t step : sides[side].handovers) steps.push_back(std::to_string(step));
    if (steps.empty()) continue;
    if (!compared.lining.empty()) compared.lining += ' ';
    compared.lining +=
        fmt::format("{} stops and resumes after step {}.", kSideNames[side], listed(steps, 4));
  }
}

// A process that resumes moves values that the training never uses, such as the buffers that
// DistributedDataParallel is about to replace.
void excuse_handovers(const Both<Side>& sides, Outcome& outcome) {
  if (outcome.compared.front().parting) return;
  const auto is_unused = [&](const Difference& difference) {
    const auto follows_one = [&](std::size_t side) {
      return std::ranges::count(sides[side].handovers, difference.spots[side].step - 1) > 0;
    };
    return difference.from_unseen && difference.tensor.empty() &&
           (follows_one(0) || follows_one(1));
  };
  if (std::erase_if(outcome.differences, is_unused) == 0) return;
  outcome.asides.push_back(
      {.kind = "no-effect",
       .text = "On resuming, some values differ that the training does not use."});
}

// Advice for one process would have every rank load what rank 0 saved.
void word_for_rank(Outcome& outcome) {
  for (Difference& root : outcome.differences) {
    if (root.cause != "rng-state" || !root.process.empty()) continue;
    if (root.tensor.empty() && root.operation.starts_with("aten::randperm")) {
      root.remedy =
          "If a DistributedSampler shuffles here, give it one seed, and call its "
          "set_epoch with the epoch that the unbroken run is in.";
    } else if (root.remedy == restoring_remedy(root.tensor)) {
      root.remedy += " Each rank has its own, so save and restore one for each.";
    }
  }
}

Outcome compare_pair(const Traces& traces, const Pairing& pairing, Both<Fetches>& fetches) {
  const Both<const Run*> runs{&*pairing.runs[0], &*pairing.runs[1]};
  Both<std::unique_ptr<record::Trace>> wholes;
  Both<Side> sides{};
  for (const std::size_t side : {0, 1}) {
    wholes[side] = joined(*traces[side], *runs[side]);
    sides[side] = {wholes[side].get(), &wholes[side]->parts.front(), handovers_of(*runs[side])};
  }
  Outcome outcome = compare_parts(sides);
  tell_of_handovers(sides, outcome.compared.front());
  excuse_handovers(sides, outcome);
  explain_by_workers(sides, fetches, outcome);
  if (runs[0]->part().kind == record::PartKind::rank) word_for_rank(outcome);
  const auto is_trial = [](const Run* run) { return run->part().kind == record::PartKind::trial; };
  if (std::ranges::all_of(runs, is_trial)) explain_trials(runs, outcome);
  return outcome;
}

// What a Part shows by itself.
void note_faults_and_gaps(const record::StoredPart& part, std::size_t side, std::string_view where,
                          Ledger& ledger) {
  const auto reader = ledger.sides[side].trace->read(part.part.id);
  while (const std::optional<Step> step = reader->next()) {
    for (const CallPrint& call : step->calls) {
      if (is_fault(step->judgement(call))) set_fault_aside(ledger, *step, call, side, where);
    }
    for (const record::Gap& gap : step->gaps) {
      ledger.note_unread(fmt::format("{} in {}: {}", gap.kind, kSideNames[side], gap.name));
    }
  }
}

void note_unpaired(const std::vector<Pairing>& pairings, std::size_t side, Ledger& ledger) {
  std::vector<std::string> names;
  for (const Pairing& pairing : pairings) {
    if (pairing.runs[1 - side]) continue;
    names.push_back(pairing.name.empty() ? "its process" : pairing.name);
    for (const Leg& leg : pairing.runs[side]->legs) {
      note_faults_and_gaps(*leg.part, side, "in " + names.back(), ledger);
    }
  }
  if (!names.empty()) {
    ledger.outcome.asides.push_back(
        {.kind = "unpaired",
         .text = fmt::format("Only {} has {}, which nothing was compared with.", kSideNames[side],
                             listed(names, 8))});
  }
  for (const record::StoredPart& stored : ledger.sides[side].trace->parts) {
    if (stored.part.kind != record::PartKind::worker) continue;
    note_faults_and_gaps(stored, side, "in a DataLoader's worker", ledger);
  }
}

// What only `record` itself could see.
void note_ending(std::size_t side, Ledger& ledger) {
  const std::optional<record::Ending>& ending = ledger.sides[side].trace->ending;
  if (!ending) {
    return ledger.note_unread(fmt::format(
        "the end of {}: its recording was killed or still runs, or its file is cut short",
        kSideNames[side]));
  }
  if (!ending->lost.empty()) {
    ledger.note_unread(fmt::format("lost steps in {}: {}", kSideNames[side], ending->lost));
  }
  for (const std::string& process : ending->unseen) {
    ledger.note_unread(fmt::format("other processes in {}: {}", kSideNames[side], process));
  }
}

std::string world_size_of(const record::Trace& trace) {
  for (const record::StoredPart& stored : trace.parts) {
    if (stored.part.kind == record::PartKind::rank) return stored.part.fact(record::kWorldSize);
  }
  return "1";
}

void note_world_sizes(const Traces& traces, Outcome& outcome) {
  const Both<std::string> sizes{world_size_of(*traces[0]), world_size_of(*traces[1])};
  if (sizes[0] == sizes[1]) return;
  const std::string text =
      fmt::format("The world size is {} in A and {} in B.", sizes[0], sizes[1]);
  outcome.asides.insert(outcome.asides.begin(), {.kind = "world-size", .text = text});
  // Epochs of other lengths begin, and shuffle, in other steps.
  if (std::ranges::count(outcome.differences, "data", &Difference::cause) > 0) {
    std::erase_if(outcome.differences, [](const Difference& difference) {
      return difference.cause == "rng-state" && difference.spots[0].step > 1;
    });
  }
  for (Difference& difference : outcome.differences) {
    if (difference.cause != "data" && !difference.from_unseen) continue;
    difference.detail += " " + text;
    difference.remedy =
        "Use as many ranks in both runs: each gets its share of the data, and "
        "their gradients are summed.";
  }
}

// Processes that only prepare a training do not stand for it.
bool has_compared_the_work(const std::vector<Pairing>& pairings, const Traces& traces) {
  const auto trains = [](const Pairing& pairing) {
    return std::ranges::any_of(pairing.runs, [](const std::optional<Run>& run) {
      return run && (run->steps() > 0 || run->part().kind == record::PartKind::trial);
    });
  };
  const auto searches = [](const record::Trace* trace) {
    return std::ranges::any_of(trace->parts, [](const record::StoredPart& stored) {
      return stored.part.kind == record::PartKind::driver;
    });
  };
  const bool needs_training =
      std::ranges::any_of(pairings, trains) || std::ranges::any_of(traces, searches);
  return std::ranges::any_of(pairings, [&](const Pairing& pairing) {
    return pairing.is_whole() && (!needs_training || trains(pairing));
  });
}

bool is_empty(const Outcome& outcome) {
  return outcome.compared.front().calls == 0 && outcome.compared.front().items == 0;
}

}  // namespace

Outcome compare_traces(const record::Trace& a, const record::Trace& b) {
  const Traces traces{&a, &b};
  const std::vector<Pairing> pairings = pair_runs({runs_of(a), runs_of(b)});
  Both<Fetches> fetches{Fetches(a), Fetches(b)};
  std::vector<PairOutcome> pairs;
  for (const Pairing& pairing : pairings) {
    if (!pairing.is_whole()) continue;
    Outcome outcome = compare_pair(traces, pairing, fetches);
    if (pairs.size() >= kMostDrifts) outcome.compared.front().drift = std::vector<DriftPoint>();
    // A launcher that could only name a gap has nothing to compare, and needs nothing.
    if (is_empty(outcome) && pairings.size() > 1 && pairing.either().steps() == 0) {
      outcome.differences.clear();
    }
    pairs.push_back({&pairing, std::move(outcome)});
  }
  const bool has_compared = has_compared_the_work(pairings, traces) &&
                            !std::ranges::all_of(pairs, is_empty, &PairOutcome::outcome);
  Outcome outcome = gather(std::move(pairs));
  compare_searches(traces, outcome);

  Ledger apart({Side{&a, nullptr}, Side{&b, nullptr}});
  for (const std::size_t side : {0, 1}) {
    note_ending(side, apart);
    note_unpaired(pairings, side, apart);
  }
  std::ranges::move(apart.outcome.asides, std::back_inserter(outcome.asides));
  for (std::string& text : apart.outcome.unread) {
    if (std::ranges::count(outcome.unread, text) == 0) outcome.unread.push_back(std::move(text));
  }
  note_world_sizes(traces, outcome);
  if (!has_compared && !outcome.fails()) {
    outcome.differences.push_back(
        {.detail = "No process or trial that trains has a counterpart, so nothing was compared.",
         .remedy = "Record the same program on both sides, for one step at least."});
  }
  return outcome;
}

}  // namespace samebits::diff
