#include "reports/file/report_reader.h"

#include <fmt/format.h>

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "reports/file/json_parser.h"
#include "reports/file/packing.h"
#include "reports/file/record_reader.h"
#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::uint64_t kMostResults = std::uint64_t{1} << 27;
constexpr std::uint64_t kMostFindingBytes = std::uint64_t{1} << 31;
constexpr std::uint64_t kBytesOfBareFinding = 256;
// How far past an error the version is looked for.
constexpr std::size_t kMostElementsPastError = 200'000;

constexpr std::string_view kRuns = "runs";
constexpr std::string_view kCasesOfRun = "runs.cases";
constexpr std::string_view kSharedBackends = "shared.backends";
constexpr std::string_view kSharedOutcomes = "shared.outcomes";
constexpr std::string_view kSharedCases = "shared.cases";
constexpr std::string_view kSplits = "comparison.splits";

void check_format(const JsonNode& root) {
  if (!root.has("format") || root.at("format").text() != kReportFormat) {
    throw Error(
        fmt::format(R"(it is not a samebits report: it lacks "format": "{}")", kReportFormat));
  }
}

void check_version(const JsonNode& root) {
  const int version = root.at("version").small_count();
  if (version > kReportVersion) {
    throw Error(
        fmt::format("its format version, {}, is newer than the {} that this samebits "
                    "reads: upgrade samebits",
                    version, kReportVersion));
  }
  if (version < 1) root.at("version").fail("versions start at 1");
}

void check_names(const RunRecord& run, std::size_t position) {
  std::unordered_map<std::string_view, const CaseRecord*> last_case;  // by backend
  for (const BackendRecord& backend : run.backends) {
    if (last_case.emplace(backend.name, nullptr).second) continue;
    fail_at(fmt::format("runs[{}].backends", position),
            "duplicate backend " + in_quotes(backend.name));
  }
  if (run.audit && !run.cases.empty()) {
    fail_at(fmt::format("runs[{}].cases", position), "an audit has no cases");
  }
  std::unordered_set<std::string_view> ids;
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const auto fail = [&](const char* cause, const std::string& name) {
      fail_at(fmt::format("runs[{}].cases[{}]", position, i), cause + in_quotes(name));
    };
    const CaseRecord& record = run.cases[i];
    if (!ids.insert(record.id).second) fail("duplicate case ", record.id);
    for (const Result& result : record.results) {
      for (const std::string& name : result.backends) {
        const auto last = last_case.find(name);
        if (last == last_case.end()) fail("a result names unknown backend ", name);
        if (std::exchange(last->second, &record) == &record)
          fail("two results name backend ", name);
      }
    }
  }
}

// About what the findings in this outcome take to list, for one backend.
std::uint64_t finding_bytes_of(const CaseRecord& record, const Outcome& outcome) {
  if (outcome.status == Status::unsupported) return 0;
  const std::uint64_t bare = kBytesOfBareFinding + record.id.size();
  if (outcome.status != Status::judged) return bare + outcome.message.size();
  const auto bytes_of = [&](const Judgement& one) {
    return bare + one.operation.size() + one.cause.size() + one.detail.size();
  };
  std::uint64_t bytes =
      outcome.judgement.verdict > Verdict::rounding ? bytes_of(outcome.judgement) : 0;
  for (const Judgement& further : outcome.further) bytes += bytes_of(further);
  return bytes;
}

template <class Value>
const Value& entry_of(const std::vector<Value>& table, std::size_t position, std::string_view name,
                      std::string_view list, std::size_t element) {
  if (position < table.size()) return table[position];
  fail_at(fmt::format("{}[{}]", list, element), fmt::format("there is no {}[{}]", name, position));
}

}  // namespace

class ReportReader::File final : public JsonStream {
 public:
  explicit File(ReportReader& reader) : reader_(&reader) {}

  void preview(const JsonNode& root) override {
    if (!root.has("format")) return;
    check_format(root);
    if (!root.has("version")) return;
    check_version(root);
    version_checked_ = true;
  }

  [[nodiscard]] bool wants(std::string_view list) const override {
    return list == kRuns || list == kCasesOfRun || list == kSharedBackends ||
           list == kSharedOutcomes || list == kSharedCases || list == kSplits;
  }

  bool take_unparsed(std::string_view list,
                     const std::function<std::string_view()>& text) override {
    if (list != kCasesOfRun) return false;
    const std::string_view inside = text();
    case_text_ = inside.empty() ? std::nullopt : std::optional(digest_of(inside));
    if (!case_text_) return false;
    const auto seen = reader_->cases_by_text_.find(*case_text_);
    if (seen == reader_->cases_by_text_.end()) return false;
    cases_.push_back(seen->second);
    return true;
  }

  void take(std::string_view list, const JsonNode& element) override {
    // The version may come later in the file, and "newer" is then the better explanation.
    if (!first_error_.empty()) {
      if (version_checked_ || ++past_error_ > kMostElementsPastError) throw Error(first_error_);
      return;
    }
    try {
      read_element(list, element);
    } catch (const Error& error) {
      if (version_checked_) throw;
      first_error_ = error.what();
    }
  }

  void finish(const JsonNode& root, Report& report) {
    check_format(root);
    check_version(root);
    if (!first_error_.empty()) throw Error(first_error_);
    check_outline(root);
    if (runs_.empty()) root.at("runs").fail("a report needs at least one run");
    follow_references();
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      check_names(runs_[i].run, i);
      report.runs.push_back(std::move(runs_[i].run));
    }
    if (!root.has("absent")) return;
    for (const JsonNode& node : root.at("absent").items()) {
      report.absent.push_back(read_absentee(node));
    }
  }

 private:
  struct PendingRun {
    RunRecord run;
    std::vector<int> references;  // to shared cases, which may come later in the file
  };

  // Streamed lists are empty by now, unless they are no lists.
  static void check_outline(const JsonNode& root) {
    root.allow_only({"format", "version", "shared", "runs", "absent", "comparison"});
    static_cast<void>(root.at("runs").items());
    if (root.has("comparison")) root.at("comparison").allow_only({"splits"});
    if (!root.has("shared")) return;
    root.at("shared").allow_only({"backends", "outcomes", "cases"});
    for (const char* list : {"backends", "outcomes", "cases"}) {
      static_cast<void>(root.at("shared").at(list).items());
    }
  }

  void read_element(std::string_view list, const JsonNode& element) {
    RecordPool& pool = reader_->pool_;
    if (list == kCasesOfRun && element.is_number()) {
      references_.push_back(element.small_count());
    } else if (list == kCasesOfRun) {
      pool.share(cases_.emplace_back(read_case(element)));
      if (case_text_) reader_->cases_by_text_.emplace(*case_text_, cases_.back());
    } else if (list == kRuns) {
      if (!cases_.empty() && !references_.empty()) element.fail("it mixes cases and their numbers");
      runs_.push_back({.run = read_run(element), .references = std::exchange(references_, {})});
      runs_.back().run.cases = std::exchange(cases_, {});
    } else if (list == kSharedBackends) {
      pool.share(backend_lists_.emplace_back(read_backend_list(element)));
    } else if (list == kSharedOutcomes) {
      pool.share(outcomes_.emplace_back(read_shared_outcome(element)));
    } else if (list == kSharedCases) {
      shared_cases_.push_back(read_shared_case(element));
    }
  }

  void count(const CaseRecord& record) {
    ++reader_->results_;  // a case costs something even with no result
    for (const Result& result : record.results) {
      reader_->results_ += result.backends.size();
      reader_->finding_bytes_ += result.backends.size() * finding_bytes_of(record, result.outcome);
      if (reader_->results_ > kMostResults || reader_->finding_bytes_ > kMostFindingBytes) {
        throw Error(fmt::format(
            "too large: the reports would be over the limit of {} results, or {} GiB of findings",
            with_commas(kMostResults), kMostFindingBytes >> 30));
      }
    }
  }

  void follow_references() {
    std::vector<Shared<CaseRecord>> records;
    for (auto& [record, results] : std::exchange(shared_cases_, {})) {
      for (const auto& [backends, outcome] : results) {
        record.results.push_back(
            {entry_of(backend_lists_, backends, kSharedBackends, kSharedCases, records.size()),
             entry_of(outcomes_, outcome, kSharedOutcomes, kSharedCases, records.size())});
      }
      reader_->pool_.share(records.emplace_back(std::move(record)));
    }
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      auto& [run, references] = runs_[i];
      run.cases.reserve(references.size());
      for (const std::size_t position : references) {
        run.cases.push_back(entry_of(records, position, kSharedCases, kRuns, i));
      }
      for (const CaseRecord& record : run.cases) count(record);
    }
  }

  ReportReader* reader_;
  bool version_checked_ = false;
  std::string first_error_;
  std::size_t past_error_ = 0;

  std::vector<PendingRun> runs_;
  std::vector<SharedList<std::string>> backend_lists_;
  std::vector<Shared<Outcome>> outcomes_;
  std::vector<SharedCase> shared_cases_;
  // Of the run being read.
  std::vector<Shared<CaseRecord>> cases_;
  std::vector<int> references_;
  std::optional<Digest> case_text_;
};

void ReportReader::read(ByteSource stored, std::string_view source, Report& report) {
  File file(*this);
  read_json(
      unpacked(std::move(stored)), source, [&](const JsonNode& root) { file.finish(root, report); },
      &file);
}

}  // namespace samebits
