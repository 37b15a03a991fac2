#include "fleet/absence.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/error.h"
#include "reports/names.h"
#include "reports/text.h"

namespace samebits::fleet {

Absentee parse_absentee(std::string_view text) {
  // The name and the reason may both hold colons.
  for (std::size_t at = text.find(':', 1); at != std::string_view::npos;
       at = text.find(':', at + 1)) {
    const std::size_t end = std::min(text.find(':', at + 1), text.size());
    if (const auto why = absence_named(text.substr(at + 1, end - at - 1))) {
      return {.name = valid_utf8(text.substr(0, at)),
              .why = *why,
              .detail = valid_utf8(text.substr(std::min(end + 1, text.size())))};
    }
  }
  throw Error(fmt::format("'{}' is not NAME:KIND:REASON, where KIND is dead, slow or failed",
                          printable(text)));
}

Report with_absent(Report report, const std::vector<Absentee>& absent,
                   const std::vector<std::string>& expected) {
  if (absent.empty() && expected.empty()) return report;
  report.absent.insert(report.absent.end(), absent.begin(), absent.end());
  std::set<std::string> heard_of;
  for (const RunRecord& run : report.runs) heard_of.insert(run.name);
  for (const Absentee& absentee : report.absent) heard_of.insert(absentee.name);
  for (const std::string& name : expected) {
    if (name.empty()) throw Error("the name of an expected machine is empty");
    if (heard_of.contains(valid_utf8(name))) continue;
    report.absent.push_back({.name = valid_utf8(name),
                             .why = Absence::dead,
                             .detail = "it was expected, and there is no report from it"});
  }
  return merge_runs(std::move(report.runs), std::move(report.absent));
}

}  // namespace samebits::fleet
