#include "reports/audits.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace samebits {
namespace {

void add_counts(CallCounts& sum, const CallCounts& more) {
  sum.seen += more.seen;
  sum.by_rule += more.by_rule;
  sum.by_estimate += more.by_estimate;
  sum.by_neither += more.by_neither;
  sum.sampled += more.sampled;
  sum.exact += more.exact;
  sum.rounded += more.rounded;
}

std::vector<std::size_t> dimensions_of(const Shape& shape) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// Whether it is row-major with its dimensions in this order.
bool is_dense_in(const std::vector<std::size_t>& order, const Shape& shape, const Shape& strides) {
  std::uint64_t next = 1;
  for (const std::size_t dim : std::views::reverse(order)) {
    if (shape[dim] != 1 && static_cast<std::uint64_t>(strides[dim]) != next) return false;
    next *= static_cast<std::uint64_t>(shape[dim]);
  }
  return true;
}

}  // namespace

std::size_t audit_count(const Report& report) {
  return static_cast<std::size_t>(std::ranges::count_if(
      report.runs, [](const RunRecord& run) { return run.audit.has_value(); }));
}

std::size_t suite_run_count(const Report& report) {
  return report.runs.size() - audit_count(report);
}

bool has_only_audits(const Report& report) {
  return !report.runs.empty() && suite_run_count(report) == 0;
}

std::string program_of(const AuditRecord& audit) {
  const std::vector<std::string>& words = audit.command;
  const auto file_name = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  for (const std::string& word : words) {
    if (word.ends_with(".py")) return file_name(word);
  }
  const auto module = std::ranges::find(words, "-m");
  if (words.end() - module > 1) return module[1];
  return words.empty() ? "the program" : file_name(words.front());
}

CallCounts counts_of(const AuditRecord& audit, std::optional<bool> arithmetic) {
  CallCounts sum;
  for (const AuditedOperator& op : audit.operators) {
    if (op.arithmetic == arithmetic.value_or(op.arithmetic)) add_counts(sum, op.calls);
  }
  return sum;
}

CallCounts audited_counts(const Report& report) {
  CallCounts sum;
  for (const RunRecord& run : report.runs) {
    if (run.audit) add_counts(sum, counts_of(*run.audit));
  }
  return sum;
}

Ruling ruling_of_sound_calls(const Report& report) {
  const CallCounts counts = audited_counts(report);
  if (counts.rounded > 0) return {.verdict = Verdict::rounding};
  return {.verdict = counts.exact > 0 ? Verdict::exact : Verdict::identical};
}

bool fills_memory(const Shape& shape, const Shape& strides) {
  std::vector<std::size_t> order = dimensions_of(shape);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t dim) { return strides[dim]; });
  return std::ranges::count(shape, 0) > 0 || is_dense_in(order, shape, strides);
}

std::string_view layout_of(const Shape& shape, const Shape& strides) {
  std::vector<std::size_t> order = dimensions_of(shape);
  if (std::ranges::count(shape, 0) > 0 || is_dense_in(order, shape, strides)) return "contiguous";
  if (order.size() == 4 || order.size() == 5) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    if (is_dense_in(order, shape, strides)) return "channels-last";
  }
  if (fills_memory(shape, strides)) return "permuted";
  const auto repeats = [&](std::size_t dim) { return shape[dim] > 1 && strides[dim] == 0; };
  return std::ranges::any_of(order, repeats) ? "expanded" : "sliced";
}

}  // namespace samebits
