#include "reports/gate/lookup.h"

#include <algorithm>

namespace samebits {

const CaseRecord* CaseFinder::find(const RunRecord& run, std::string_view id) {
  const auto last = positions_.find(id);
  const std::size_t start = last == positions_.end() ? 0 : last->second;
  for (std::size_t step = 0; step < run.cases.size(); ++step) {
    const std::size_t position = (start + step) % run.cases.size();
    const CaseRecord& record = run.cases[position];
    if (record.id != id) continue;
    if (step > 0) positions_[record.id] = position;
    return &record;
  }
  return nullptr;
}

const BackendRecord* backend_named(const RunRecord& run, std::string_view name) {
  const auto found = std::ranges::find(run.backends, name, &BackendRecord::name);
  return found == run.backends.end() ? nullptr : &*found;
}

const Outcome* outcome_on(const CaseRecord& record, std::string_view backend) {
  for (const Result& result : record.results) {
    const Outcome& outcome = result.outcome;
    if (std::ranges::find(result.backends, backend) != result.backends.end()) return &outcome;
  }
  return nullptr;
}

bool may_vary(const CaseRecord& record, const BackendRecord& backend, const Outcome& outcome) {
  if (!outcome.repeatable || backend.family == "cuda-atomic") return true;
  // torch.use_deterministic_algorithms lists both as nondeterministic on CUDA.
  return backend.family == "torch-cuda" &&
         (record.operation == "scatter_add" || record.operation == "cumsum");
}

}  // namespace samebits
