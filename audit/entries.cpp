#include "audit/entries.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/error.h"
#include "core/hash.h"
#include "reports/file/json_parser.h"
#include "reports/file/json_writer.h"
#include "reports/file/record_reader.h"
#include "reports/text.h"

namespace samebits::audit {
namespace {

// For each finding, and each kind of thing unseen.
constexpr std::uint64_t kMostExamples = 8;
constexpr std::uint64_t kMostUnseenKinds = 32;
constexpr std::size_t kWidestUnseen = 200;

std::string entry_text(const char* kind, OrderedJson value) {
  OrderedJson entry;
  entry[kind] = std::move(value);
  return json_line(std::move(entry));
}

std::uint64_t key_of(std::string_view kind, std::string_view name) {
  return Hash().add(kind).add(name).value();
}

// The entry goes under its owner's key.
void enter_example(const Journal& journal, std::uint64_t owner, const std::string& entry) {
  const Journal::Row row = journal.row(owner);
  const std::uint64_t key = key_of(std::to_string(owner), entry);
  if (row.at(Repeats::examples) >= kMostExamples || journal.has(key)) return;
  journal.append(owner, entry);
  static_cast<void>(journal.row(key));
  row.count(Repeats::examples);
}

bool same_site(const CallSite& one, const CallSite& other) {
  return std::tie(one.file, one.line, one.module, one.backward) ==
         std::tie(other.file, other.line, other.module, other.backward);
}

// Processes that race may enter one thing twice, so each is kept by its key.
class EntryReader {
 public:
  explicit EntryReader(const Journal& journal) : journal_(&journal) {}

  void take(std::uint64_t key, const JsonNode& entry) {
    if (entry.has("operator")) {
      operators_[key] = {.name = entry.at("operator").at("name").text(),
                         .arithmetic = entry.at("operator").at("arithmetic").flag()};
    } else if (entry.has("backend")) {
      backends_.try_emplace(key, read_backend(entry.at("backend")));
    } else if (entry.has("unseen")) {
      unseen_[key].kind = entry.at("unseen").text();
    } else if (entry.has("example")) {
      std::vector<std::string>& examples = unseen_[key].examples;
      const std::string& example = entry.at("example").text();
      if (std::ranges::count(examples, example) == 0) examples.push_back(example);
    } else if (entry.has("finding")) {
      findings_.try_emplace(key, read_audit_finding(entry.at("finding")));
    } else if (entry.has("reproduced")) {
      findings_[key] = read_audit_finding(entry.at("reproduced"));
    } else if (entry.has("site")) {
      sites_[key].push_back(read_call_site(entry.at("site")));
    } else {
      callers_[key] = entry.at("caller").text();
    }
  }

  void add_to(RunRecord& run) && {
    for (auto& [key, backend] : backends_) run.backends.push_back(std::move(backend));
    AuditRecord& audit = run.audit.emplace();
    audit.processes = journal_->totals().at(Totals::processes);
    for (auto& [key, op] : operators_) {
      op.calls = calls_in(journal_->row(key));
      if (op.calls.seen > 0) audit.operators.push_back(std::move(op));
    }
    for (auto& [key, unseen] : unseen_) {
      unseen.count = count_of(key);
      audit.unseen.push_back(std::move(unseen));
    }
    for (auto& [key, finding] : findings_) audit.findings.push_back(completed(key, finding));
    std::ranges::sort(run.backends, {}, &BackendRecord::name);
    std::ranges::sort(audit.operators, {}, &AuditedOperator::name);
    std::ranges::sort(audit.unseen, {}, &Unseen::kind);
    std::ranges::stable_sort(audit.findings, {}, [](const AuditFinding& one) {
      return std::tuple(-one.judgement.gravity(), one.step, one.judgement.operation);
    });
  }

 private:
  static CallCounts calls_in(Journal::Row row) {
    CallCounts calls{.by_rule = row.at(Calls::by_rule),
                     .by_estimate = row.at(Calls::by_estimate),
                     .by_neither = row.at(Calls::by_neither),
                     .sampled = row.at(Calls::sampled),
                     .exact = row.at(Calls::exact),
                     .rounded = row.at(Calls::rounded)};
    calls.seen = std::max(row.at(Calls::seen), calls.judged());
    return calls;
  }

  // Its process may have died between the entry and the count.
  [[nodiscard]] std::uint64_t count_of(std::uint64_t key) const {
    return std::max<std::uint64_t>(journal_->row(key).at(Repeats::count), 1);
  }

  AuditFinding completed(std::uint64_t key, AuditFinding finding) {
    finding.calls = count_of(key);
    finding.last_step = std::max(finding.step, journal_->row(key).at(Repeats::last_step));
    finding.within = callers_[key];
    for (const CallSite& site : sites_[key]) {
      const auto is_it = [&](const CallSite& other) { return same_site(site, other); };
      if (!is_it(finding.site) && std::ranges::none_of(finding.elsewhere, is_it)) {
        finding.elsewhere.push_back(site);
      }
    }
    return finding;
  }

  const Journal* journal_;
  std::map<std::uint64_t, AuditedOperator> operators_;
  std::map<std::uint64_t, BackendRecord> backends_;
  std::map<std::uint64_t, Unseen> unseen_;
  std::map<std::uint64_t, AuditFinding> findings_;
  std::map<std::uint64_t, std::vector<CallSite>> sites_;
  std::map<std::uint64_t, std::string> callers_;
};

}  // namespace

Journal::Row enter_operator(const Journal& journal, const std::string& name, bool arithmetic) {
  const std::uint64_t key = key_of("operator", name);
  journal.introduce(
      key, [&] { return entry_text("operator", {{"name", name}, {"arithmetic", arithmetic}}); });
  return journal.row(key);
}

void enter_backend(const Journal& journal, const BackendRecord& backend) {
  journal.introduce(key_of("backend", backend.name),
                    [&] { return entry_text("backend", json_of(backend)); });
}

void enter_unseen(const Journal& journal, std::string_view kind, std::string_view name) {
  if (!journal.has(key_of("unseen", kind)) &&
      journal.totals().count(Totals::unseen_kinds) >= kMostUnseenKinds) {
    kind = "other things";
  }
  const std::uint64_t key = key_of("unseen", kind);
  journal.introduce(key, [&] { return entry_text("unseen", clipped(kind, kWidestUnseen)); });
  journal.row(key).count(Repeats::count);
  if (!name.empty())
    enter_example(journal, key, entry_text("example", clipped(name, kWidestUnseen)));
}

bool enter_finding(const Journal& journal, std::uint64_t key, const AuditFinding& finding) {
  const bool first =
      journal.introduce(key, [&] { return entry_text("finding", json_of(finding)); });
  journal.row(key).count(Repeats::count);
  journal.row(key).raise(Repeats::last_step, finding.step);
  enter_example(journal, key, entry_text("site", json_of(finding.site)));
  return first;
}

void enter_reproducer(const Journal& journal, std::uint64_t key, const AuditFinding& finding) {
  journal.append(key, entry_text("reproduced", json_of(finding)));
}

void enter_caller(const Journal& journal, std::uint64_t key, const std::string& caller) {
  journal.append(key, entry_text("caller", caller));
}

void read_entries(const Journal& journal, RunRecord& run) {
  EntryReader reader(journal);
  journal.read([&](std::uint64_t key, std::string_view text) {
    try {
      read_json(bytes_of_text(text), "the journal",
                [&](const JsonNode& entry) { reader.take(key, entry); });
    } catch (const Error&) {
      journal.totals().count(Totals::lost_entries);
    }
  });
  std::move(reader).add_to(run);
}

}  // namespace samebits::audit
