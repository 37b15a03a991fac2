// What stands in a journal, and the record that it adds up to.
#pragma once

#include <string>
#include <string_view>

#include "audit/journal.h"
#include "suites/record.h"

namespace samebits::audit {

// Each of these enters its thing once for all processes.
Journal::Row enter_operator(const Journal& journal, const std::string& name, bool arithmetic);
void enter_backend(const Journal& journal, const BackendRecord& backend);
void enter_unseen(const Journal& journal, std::string_view kind, std::string_view name);

// Counts a call towards the finding with this key. True for the first of all.
bool enter_finding(const Journal& journal, std::uint64_t key, const AuditFinding& finding);
// The first call again, now that its reproducer was saved or could not be.
void enter_reproducer(const Journal& journal, std::uint64_t key, const AuditFinding& finding);
void enter_caller(const Journal& journal, std::uint64_t key, const std::string& caller);

// Gives the run its backends and its audit, which lacks the command.
void read_entries(const Journal& journal, RunRecord& run);

}  // namespace samebits::audit
