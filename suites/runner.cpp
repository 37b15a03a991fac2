#include "suites/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <mutex>
#include <utility>

#include "core/error.h"
#include "core/guard.h"
#include "core/worker.h"
#include "suites/procedures/procedure.h"

namespace samebits {
namespace {

// Cases share the worker processes, so more threads than this would mostly wait.
constexpr int kMostThreads = 8;
// Cases above this many elements take hundreds of MB, so they run one at a time.
constexpr std::size_t kHeavyElements = std::size_t{1} << 19;
// A process that dies or hangs this often in a row is not started again, or a run could take days.
constexpr int kMostFailuresInARow = 10;

// Calls work(0) to work(count - 1) on several threads. The first exception stops it and is
// rethrown.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  const auto drain = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads(
      static_cast<std::size_t>(std::min(usable_cores(), kMostThreads)));
  for (auto& thread : threads) thread = std::async(std::launch::async, drain);
  for (auto& thread : threads) thread.get();
}

Status status_of(const BackendFailure& failure) {
  if (failure.kind() == BackendFailure::Kind::error) return Status::error;
  return failure.kind() == BackendFailure::Kind::crash ? Status::crash : Status::hang;
}

// What the worker's guard bytes showed, once for each cause.
void note_write_faults(const Call& call, Tensors& outputs, std::vector<Judgement>& found) {
  for (WriteFault& fault : take_write_faults(outputs)) {
    if (std::ranges::count(found, fault.cause, &Judgement::cause) > 0) continue;
    found.push_back({.operation = call.operation,
                     .verdict = Verdict::bug,
                     .cause = std::move(fault.cause),
                     .detail = std::move(fault.detail)});
  }
}

void lead_with(Judgement bug, Outcome& outcome) {
  const Judgement former = std::exchange(outcome.judgement, std::move(bug));
  // An unwritten element holds a NaN, which is no second finding.
  const bool explained =
      outcome.judgement.cause == "missing-write" && former.cause != "stray-write";
  if (former.verdict > Verdict::rounding && !explained)
    outcome.further.insert(outcome.further.begin(), former);
}

// Equal for outcomes that a report would show alike. The rest follows from the outputs.
std::string key_of(const Outcome& outcome) {
  std::string key = fmt::format("{}|{}|{}|{}|{}|{:a}", static_cast<int>(outcome.status),
                                outcome.message, outcome.output_hash, outcome.draws_hash,
                                outcome.repeatable, outcome.errors.reference);
  std::vector<Judgement> judgements = outcome.further;
  judgements.push_back(outcome.judgement);
  for (const Judgement& j : judgements) {
    key += fmt::format("|{}|{}|{}|{}|{}|{:a}", j.operation, name_of(j.verdict), j.cause,
                       j.requested_by, j.detail, j.worst ? j.worst->got : 0.0);
    for (const auto& [name, value] : j.measured) key += fmt::format("|{}={}", name, value);
  }
  return key;
}

}  // namespace

// A worker process. A case holds it throughout its turn, since the generator's state lives there.
struct Runner::Host {
  Host(const Command& command, std::chrono::milliseconds patience)
      : command(command), worker(command, patience) {}

  Command command;
  Worker worker;
  std::mutex turn;
  int failures_in_a_row = 0;
};

struct Runner::Member {
  BackendSpec spec;
  Host* host;
  Description description;
  std::optional<std::string> failure;  // to start

  // A backend that lists its operations has Adam's path `fused`, and any that it lists as
  // path=NAME.
  [[nodiscard]] bool offers(const Call& call) const {
    if (call.operation == kKnownAnswers) return !spec.promise.empty();
    const auto lists = [&](const std::string& name) {
      return spec.operations.empty() || std::ranges::count(spec.operations, name) > 0;
    };
    const std::string path = call.has("path") ? call.text("path") : "fused";
    return lists(call.operation) && (path == "fused" || lists("path=" + path));
  }

  [[nodiscard]] Outcome undergo(Procedure& procedure) const {
    if (host->failures_in_a_row >= kMostFailuresInARow) {
      return {.status = Status::crash,
              .message =
                  fmt::format("not run, after {} crashes or hangs in a row", kMostFailuresInARow)};
    }
    std::vector<Judgement> write_faults;
    const Kernel kernel = [&](const Call& call) {
      Tensors outputs = host->worker.run(call, spec.settings);
      note_write_faults(call, outputs, write_faults);
      return outputs;
    };
    Outcome outcome;
    try {
      outcome = procedure.put_to({kernel, description, spec.promise});
      for (Judgement& fault : write_faults) lead_with(std::move(fault), outcome);
    } catch (const Unsupported& reason) {
      outcome = {.status = Status::unsupported, .message = reason.what()};
    } catch (const BackendFailure& failure) {
      outcome = {.status = status_of(failure), .message = failure.what()};
    }
    const bool died = outcome.status == Status::crash || outcome.status == Status::hang;
    host->failures_in_a_row = died ? host->failures_in_a_row + 1 : 0;
    return outcome;
  }
};

Runner::Runner(const std::vector<BackendSpec>& specs, std::chrono::milliseconds patience) {
  for (const BackendSpec& spec : specs) {
    auto host = std::ranges::find(hosts_, spec.worker, &Host::command);
    if (host == hosts_.end())
      host = hosts_.insert(host, std::make_unique<Host>(spec.worker, patience));
    members_.push_back({.spec = spec, .host = host->get()});
  }
  in_parallel(hosts_.size(), [&](std::size_t index) {
    for (Member& member : members_) {
      if (member.host != hosts_[index].get()) continue;
      try {
        member.description = member.host->worker.describe(member.spec.settings);
      } catch (const Error& error) {
        member.failure = error.what();
      }
    }
  });
  for (const Member& member : members_) {
    if (!member.failure) continue;
    skips_.push_back(
        {.family = member.spec.family,
         .reason = fmt::format("{} did not start: {}", member.spec.name, *member.failure),
         .broken = true});
  }
  std::erase_if(members_, [](const Member& member) { return member.failure.has_value(); });
}

Runner::~Runner() = default;

std::vector<BackendRecord> Runner::backends() const {
  std::vector<BackendRecord> records;
  records.reserve(members_.size());
  for (const Member& member : members_) {
    records.push_back({.name = member.spec.name,
                       .family = member.spec.family,
                       .promise = member.spec.promise,
                       .description = member.description,
                       .rerun_arguments = member.spec.rerun_arguments});
  }
  return records;
}

CaseRecord Runner::run_case(const Case& c) {
  CaseRecord record{.id = c.id(), .suite = c.suite(), .operation = c.operation};
  std::list<std::size_t> waiting;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (members_[i].offers(c.bare_call())) waiting.push_back(i);
  }
  if (waiting.empty()) return record;
  const std::unique_ptr<Procedure> procedure = prepare(c);
  record.input_hash = procedure->input_hash();

  std::map<std::size_t, Outcome> outcomes;
  while (!waiting.empty()) {
    // Take any backend whose process is free, and wait only if none is.
    auto next = std::ranges::find_if(
        waiting, [&](std::size_t i) { return members_[i].host->turn.try_lock(); });
    if (next == waiting.end()) {
      next = waiting.begin();
      members_[*next].host->turn.lock();
    }
    const std::scoped_lock turn(std::adopt_lock, members_[*next].host->turn);
    outcomes[*next] = members_[*next].undergo(*procedure);
    waiting.erase(next);
  }

  std::map<std::string, std::size_t> places;
  for (auto& [member, outcome] : outcomes) {
    const auto [place, is_new] = places.try_emplace(key_of(outcome), record.results.size());
    if (is_new) record.results.push_back({.outcome = std::move(outcome)});
    record.results[place->second].backends.edit().push_back(members_[member].spec.name);
  }
  return record;
}

std::vector<CaseRecord> Runner::run(const std::vector<Case>& cases, const Progress& progress) {
  // One thread takes the heavy cases in turn, while the others start on the rest.
  std::vector<std::vector<std::size_t>> batches(1);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (element_count(cases[i].shape) > kHeavyElements) {
      batches.front().push_back(i);
    } else {
      batches.push_back({i});
    }
  }
  std::vector<CaseRecord> records(cases.size());
  std::mutex reporting;
  std::size_t finished = 0;
  in_parallel(batches.size(), [&](std::size_t batch) {
    for (const std::size_t i : batches[batch]) {
      records[i] = run_case(cases[i]);
      const std::scoped_lock lock(reporting);
      progress(++finished, cases.size(), records[i].id);
    }
  });
  std::erase_if(records, [](const CaseRecord& record) { return record.results.empty(); });
  return records;
}

}  // namespace samebits
