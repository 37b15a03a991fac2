// Finding a case, a backend or a result in a run.
#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>

#include "suites/record.h"

namespace samebits {

// Runs mostly list their cases alike, so it looks first where it last found that id.
class CaseFinder {
 public:
  // Null if the run has no such case.
  const CaseRecord* find(const RunRecord& run, std::string_view id);

 private:
  std::unordered_map<std::string_view, std::size_t> positions_;
};

// Each is null if there is none.
const BackendRecord* backend_named(const RunRecord& run, std::string_view name);
const Outcome* outcome_on(const CaseRecord& record, std::string_view backend);

// Whether these bits can change from one run to the next. Atomic additions can, even where a few
// repeats happened to agree.
bool may_vary(const CaseRecord& record, const BackendRecord& backend, const Outcome& outcome);

}  // namespace samebits
