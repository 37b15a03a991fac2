// What an audit's record says.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/report.h"
#include "reports/ruling.h"

namespace samebits {

// The runs that are audits, and the others.
std::size_t audit_count(const Report& report);
std::size_t suite_run_count(const Report& report);
bool has_only_audits(const Report& report);

// "train.py": what stays the same when a command's options and folders change.
std::string program_of(const AuditRecord& audit);

// Of the arithmetic operators, of the others, or of all.
CallCounts counts_of(const AuditRecord& audit, std::optional<bool> arithmetic = std::nullopt);
CallCounts audited_counts(const Report& report);
// Of the calls that are no finding, over all audits.
Ruling ruling_of_sound_calls(const Report& report);

// "contiguous", "channels-last", "permuted", "sliced" or "expanded".
std::string_view layout_of(const Shape& shape, const Shape& strides);
// Whether the elements fill a stretch of memory, each once.
bool fills_memory(const Shape& shape, const Shape& strides);

}  // namespace samebits
