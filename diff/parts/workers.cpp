#include "diff/parts/workers.h"

#include <fmt/format.h>

#include <algorithm>

#include "diff/arithmetic.h"
#include "diff/generators.h"

namespace samebits::diff {
namespace {

constexpr std::size_t kMostOpenPasses = 4;
constexpr std::int64_t kMostBatches = 1 << 16;  // that are looked into for one step
constexpr const char* kNoPersistence =
    "No checkpoint holds a worker's generators: set persistent_workers=False.";

using Fetched = Both<Fetches::Fetch>;

double batch_fetched_in(const Step& step) {
  return number_in(earliest(first_item(step, Role::count))).value_or(-1);
}

bool items_differ(const Steps& steps, Role role) {
  return std::ranges::any_of(items_of(steps, role), [](const Items& items) {
    const Both<const Reading*> readings{earliest(items[0]), earliest(items[1])};
    return readings[0] != nullptr && readings[1] != nullptr &&
           readings[0]->hash != readings[1]->hash;
  });
}

bool is_of_a_generator(const Difference& difference) {
  return difference.cause == "rng-state" || difference.cause == "unseeded";
}

// Walks the last `count` of the batches that a step was handed.
class LatestBatches {
 public:
  LatestBatches(const Step& step, std::int64_t count) : left_(step.deliveries) {
    taken_ = total(step) - count;
  }

  static std::int64_t total(const Step& step) {
    std::int64_t sum = 0;
    for (const record::Delivery& delivery : step.deliveries) sum += delivery.count;
    return sum;
  }

  std::pair<std::uint64_t, std::int64_t> next() {
    for (; taken_ >= left_.front().count; left_ = left_.subspan(1)) taken_ -= left_.front().count;
    return {left_.front().pass, left_.front().first + taken_++};
  }

 private:
  std::span<const record::Delivery> left_;
  std::int64_t taken_ = 0;
};

class WorkerInquiry {
 public:
  WorkerInquiry(const Both<Side>& parents, Both<Fetches>& fetches, Outcome& outcome)
      : fetches_(fetches), outcome_(outcome), found_(parents) {}

  // Of two steps whose batches differ. A resumed run may have skipped some, so the last ones pair.
  void visit(const Steps& steps) {
    steps_ = steps;
    const std::int64_t count =
        std::min({LatestBatches::total(*steps[0]), LatestBatches::total(*steps[1]), kMostBatches});
    if (count == 0) return;
    Both<LatestBatches> batches{LatestBatches(*steps[0], count), LatestBatches(*steps[1], count)};
    bool is_explained = false;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto fetch = [&](std::size_t side) {
        const auto [pass, batch] = batches[side].next();
        return fetches_[side].find(pass, batch);
      };
      const auto a = fetch(0);
      const auto b = fetch(1);
      if (a && b && !items_differ({a->step, b->step}, Role::batch)) {
        is_explained = explain({*a, *b}) || is_explained;
      }
    }
    auto& first = is_explained ? first_explained_ : first_unexplained_;
    if (!first) first = {steps[0]->number, steps[1]->number};
  }

  void finish() {
    std::vector<Difference>& differences = outcome_.differences;
    const auto effect = std::ranges::find_if(differences, [&](const Difference& difference) {
      return (difference.cause == "data" || difference.from_unseen) && first_explained_ &&
             difference.spots[0].step == (*first_explained_)[0];
    });
    if (effect != differences.end()) replace(effect);
    for (Difference& difference : found_.outcome.differences) {
      if (difference.tensor == "torch" && is_of_a_generator(difference)) {
        std::erase_if(outcome_.asides, [](const Aside& aside) {
          return aside.kind == "no-effect" &&
                 aside.text.find(generator_text("torch")) != aside.text.npos;
        });
      }
      const auto later = std::ranges::find_if(differences, [&](const Difference& other) {
        return other.spots[0].step > difference.spots[0].step;
      });
      differences.insert(later, std::move(difference));
    }
  }

 private:
  // The parent reports only its first batch that differs. A later one may have another cause.
  void replace(std::vector<Difference>::iterator effect) {
    if (first_unexplained_ && !parent_blames_a_generator()) {
      *effect = state_difference("data", effect->spots, effect->blamed);
      for (const std::size_t side : {0, 1}) effect->spots[side].step = (*first_unexplained_)[side];
      effect->detail =
          "The batch differs, and nothing that its worker drew or rounded explains that.";
      effect->remedy = "Give both runs the same data, in the same order.";
    } else {
      outcome_.differences.erase(effect);
    }
    if (rounding_) found_.add("rounding", *rounding_);
  }

  [[nodiscard]] bool parent_blames_a_generator() const {
    return std::ranges::any_of(outcome_.differences, is_of_a_generator);
  }

  // Users know the parent's steps, and a worker's are only its batches.
  Difference in_parents_steps(Difference difference, const Fetched& fetched) const {
    for (const std::size_t side : {0, 1}) difference.spots[side].step = steps_[side]->number;
    difference.process =
        fmt::format("worker {}", fetched[difference.blamed].worker.part->part.index);
    return difference;
  }

  // Returns whether the two fetches show why their batches would differ.
  bool explain(const Fetched& fetched) {
    bool drew_apart = false;
    for (const Items& items : items_of({fetched[0].step, fetched[1].step}, Role::generator)) {
      if (earliest(items[0]) == nullptr || earliest(items[1]) == nullptr) continue;
      if (!items[0]->used || !items[1]->used) continue;
      if (earliest(items[0])->hash == earliest(items[1])->hash) continue;
      drew_apart = true;
      blame_generator(fetched, items);
    }
    return drew_apart || blame_arithmetic(fetched);
  }

  void blame_generator(const Fetched& fetched, const Items& items) {
    const auto differ_in = [&](const char* key) {
      return fetched[0].worker.part->part.fact(key) != fetched[1].worker.part->part.fact(key);
    };
    const std::string name(items[0]->name);
    Difference difference = state_difference(
        "rng-state", {spot_of(*fetched[0].step, items[0]), spot_of(*fetched[1].step, items[1])}, 1);
    difference.tensor = name;
    const bool is_loaders = name == "torch" || name == "numpy" || name == "python";
    if (items[0]->seeding == record::Seeding::none || items[1]->seeding == record::Seeding::none) {
      difference.cause = "unseeded";
      difference.blamed = items[1]->seeding == record::Seeding::none ? 1 : 0;
      difference.detail = fmt::format("A DataLoader's worker draws from {}, which nothing seeded.",
                                      generator_text(name));
      difference.remedy =
          "Draw from the global generator of PyTorch, NumPy or Python, which the DataLoader seeds "
          "in each worker, or seed this one there from torch.utils.data.get_worker_info().seed.";
    } else if (differ_in(record::kEpoch)) {
      difference.detail = fmt::format(
          "Persistent workers carry {} from epoch to epoch, and one run's workers began anew.",
          generator_text(name));
      difference.remedy = kNoPersistence;
    } else if (is_loaders && differ_in(record::kSeed)) {
      if (parent_blames_a_generator()) return;
      blame_loaders_seed(difference);
    } else {
      if (parent_blames_a_generator() && differ_in(record::kSeed)) return;
      difference.detail = fmt::format("A DataLoader's worker draws from another state of {}.",
                                      generator_text(name));
      difference.remedy =
          "Seed it in each worker from torch.utils.data.get_worker_info().seed, and "
          "use the same num_workers.";
    }
    found_.add(difference.cause + difference.tensor, in_parents_steps(difference, fetched));
  }

  void blame_loaders_seed(Difference& difference) const {
    difference.tensor = "torch";
    difference.detail = "The DataLoader drew another seed for its workers, which they draw from.";
    const Item* own = find_item(*steps_[1], Role::generator, "torch");
    const Both<std::int64_t>& first = outcome_.compared.front().first_steps;
    if (first[0] != first[1]) {
      difference.blamed = first[0] < first[1] ? 0 : 1;
      difference.remedy = restoring_remedy("torch");
      return;
    }
    if (own != nullptr && own->seeding == record::Seeding::none) difference.cause = "unseeded";
    difference.remedy = "Give the DataLoader generator=torch.Generator().manual_seed(N).";
  }

  bool blame_arithmetic(const Fetched& fetched) {
    const Steps steps{fetched[0].step, fetched[1].step};
    Ledger workers({fetched[0].worker, fetched[1].worker});
    bool differs = false;
    for (const Stretch& stretch : align(steps)) {
      const Calls& calls = stretch.matched;
      if (calls[0] == nullptr) continue;
      const auto agree = [&](auto tensors, auto field) {
        return std::ranges::equal((steps[0]->*tensors)(*calls[0]), (steps[1]->*tensors)(*calls[1]),
                                  {}, field, field);
      };
      if (agree(&Step::outputs, &TensorPrint::hash)) continue;
      if (!agree(&Step::outputs, &TensorPrint::recipe)) return false;
      differs = true;
      for (const std::size_t side : {0, 1}) {
        if (is_fault(steps[side]->judgement(*calls[side]))) {
          enter_fault(workers, *steps[side], *calls[side], side);
        }
      }
      if (!rounding_ && workers.outcome.differences.empty() &&
          agree(&Step::inputs, &TensorPrint::hash)) {
        rounding_ = in_parents_steps(
            arithmetic_difference(workers, steps, {{{calls[0], 1}, {calls[1], 1}}}), fetched);
      }
    }
    for (const Difference& fault : workers.outcome.differences) {
      found_.add(fault.operation + fault.cause, in_parents_steps(fault, fetched));
    }
    // Otherwise the worker only passed on what its parent had rounded.
    return differs && (rounding_ || !found_.outcome.differences.empty() || parent_has_rounded());
  }

  [[nodiscard]] bool parent_has_rounded() const {
    return std::ranges::count(outcome_.differences, Verdict::rounding, &Difference::verdict) > 0;
  }

  Both<Fetches>& fetches_;
  Outcome& outcome_;
  Ledger found_;
  Steps steps_{};
  std::optional<Difference> rounding_;  // a root only if the parent has seen no earlier one
  std::optional<Both<std::int64_t>> first_explained_;
  std::optional<Both<std::int64_t>> first_unexplained_;
};

// How a worker began the pass that a step's last batch is of.
struct PassStart {
  std::map<std::string, std::uint64_t> generators;  // that it drew from
  Spot spot;
  bool is_persistent = false;
};

PassStart pass_start(const Side& parent, Fetches& fetches, std::int64_t number) {
  const auto reader = parent.trace->read(parent.part->part.id);
  std::optional<Step> step;
  for (std::int64_t i = 0; i < number; ++i) step = reader->next();
  if (!step || step->deliveries.empty()) return {};
  fetches.rewind();
  const auto fetch = fetches.find(step->deliveries.back().pass, 0);
  if (!fetch) return {};
  PassStart start{.spot = spot_of(*fetch->step, nullptr),
                  .is_persistent = fetch->worker.part->part.fact(record::kEpoch) != "0"};
  start.spot.step = number;
  for (const Item& item : fetch->step->items) {
    if (item.role == Role::generator && item.used && item.before) {
      start.generators.emplace(item.name, item.before->hash);
    }
  }
  return start;
}

// Of runs that share no step. A loader that does not shuffle draws only its workers' seed, so only
// they show whether that matters.
void compare_across(const Both<Side>& parents, Both<Fetches>& fetches, Outcome& outcome) {
  const auto covers_it = [](const Difference& known) {
    return is_of_a_generator(known) || known.cause == "data";
  };
  if (std::ranges::any_of(outcome.differences, covers_it)) return;
  const Both<std::int64_t> ends = outcome.compared.front().first_steps;
  const std::size_t later = ends[0] < ends[1] ? 0 : 1;
  const std::size_t earlier = 1 - later;
  const PassStart first = pass_start(parents[earlier], fetches[earlier], 1);
  const PassStart last = pass_start(parents[earlier], fetches[earlier], ends[earlier]);
  const PassStart next = pass_start(parents[later], fetches[later], ends[later]);
  if (last.generators.empty() || next.generators == last.generators) return;
  if (next.generators.empty() || next.generators != first.generators) {
    if (!last.is_persistent) return;
    outcome.unread.push_back(fmt::format(
        "the generators that {}'s persistent workers would have gone on with: no checkpoint holds "
        "them",
        kSideNames[earlier]));
    return;
  }
  Both<Spot> spots{next.spot, next.spot};
  spots[earlier] = last.spot;
  Difference difference = state_difference("rng-state", spots, later);
  difference.process = "worker 0";
  difference.tensor = next.generators.begin()->first;
  difference.detail =
      fmt::format("{}'s DataLoader workers draw the numbers of {}'s first epoch again.",
                  kSideNames[later], kSideNames[earlier]);
  difference.remedy =
      last.is_persistent
          ? kNoPersistence
          : "Save and restore the generator that seeds them: the DataLoader's `generator`, or else "
            "PyTorch's own, with torch.get_rng_state and torch.set_rng_state.";
  outcome.differences.push_back(std::move(difference));
}

}  // namespace

Fetches::Fetches(const record::Trace& trace) : trace_(trace) {
  for (const record::StoredPart& stored : trace.parts) {
    if (stored.part.kind != record::PartKind::worker) continue;
    passes_.emplace(stored.part.fact(record::kPass), &stored);
  }
}

std::vector<Fetches::Cursor>& Fetches::cursors_of(std::uint64_t pass) {
  for (auto& [open, cursors] : open_) {
    if (open == pass) return cursors;
  }
  if (open_.size() == kMostOpenPasses) open_.pop_front();
  std::vector<Cursor>& cursors = open_.emplace_back(pass, std::vector<Cursor>()).second;
  for (auto [entry, end] = passes_.equal_range(std::to_string(pass)); entry != end; ++entry) {
    Cursor& cursor = cursors.emplace_back(entry->second, trace_.read(entry->second->part.id));
    cursor.step = cursor.reader->next();
  }
  return cursors;
}

std::optional<Fetches::Fetch> Fetches::find(std::uint64_t pass, std::int64_t batch) {
  const auto wanted = static_cast<double>(batch);
  for (Cursor& cursor : cursors_of(pass)) {
    while (cursor.step && batch_fetched_in(*cursor.step) < wanted)
      cursor.step = cursor.reader->next();
    if (cursor.step && batch_fetched_in(*cursor.step) == wanted) {
      return Fetch{{&trace_, cursor.part}, &*cursor.step};
    }
  }
  return std::nullopt;
}

void explain_by_workers(const Both<Side>& parents, Both<Fetches>& fetches, Outcome& outcome) {
  if (fetches[0].empty() || fetches[1].empty()) return;
  const Compared& compared = outcome.compared.front();
  if (compared.steps == 0 && compared.first_steps[0] != compared.first_steps[1]) {
    return compare_across(parents, fetches, outcome);
  }
  if (outcome.differences.empty()) return;
  Both<std::unique_ptr<record::StepReader>> readers;
  for (const std::size_t side : {0, 1}) {
    fetches[side].rewind();
    readers[side] = parents[side].trace->read(parents[side].part->part.id);
    for (std::int64_t step = 1; step < compared.first_steps[side]; ++step) readers[side]->next();
  }
  WorkerInquiry inquiry(parents, fetches, outcome);
  // A program that trains nothing has only its closing step, which has no batch to go by.
  for (std::int64_t step = 0; step <= compared.steps; ++step) {
    const Both<std::optional<Step>> pair{readers[0]->next(), readers[1]->next()};
    if (!pair[0] || !pair[1]) break;
    const Steps steps{&*pair[0], &*pair[1]};
    if (step < compared.steps ? items_differ(steps, Role::batch) : compared.steps == 0) {
      inquiry.visit(steps);
    }
  }
  inquiry.finish();
}

}  // namespace samebits::diff
