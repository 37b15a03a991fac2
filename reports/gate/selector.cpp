#include "reports/gate/selector.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/glob.h"
#include "reports/text.h"

namespace samebits {
namespace {

bool fits(std::string_view glob, std::string_view text, std::string_view other_name) {
  return matches_glob(glob, text) || (!other_name.empty() && matches_glob(glob, other_name));
}

}  // namespace

std::string_view name_of(PolicyNote::Kind kind) {
  constexpr std::array<std::string_view, 4> kNoteKinds{"expired", "expiring", "unused", "applied"};
  return kNoteKinds.at(static_cast<std::size_t>(kind));
}

bool Patterns::cover(std::string_view text, std::string_view other_name) const {
  return globs_->empty() || std::ranges::any_of(*globs_, [&](const std::string& glob) {
           return fits(glob, text, other_name);
         });
}

void Patterns::use(std::string_view text, std::string_view other_name) {
  for (std::size_t i = 0; i < used_.size(); ++i) {
    if (!used_[i]) used_[i] = fits((*globs_)[i], text, other_name);
  }
}

void Patterns::list_unused(std::vector<std::string>& list) const {
  for (std::size_t i = 0; i < used_.size(); ++i) {
    if (!used_[i]) list.push_back(fmt::format(R"({} = "{}")", key_, (*globs_)[i]));
  }
}

void Selector::use_machine(std::string_view label, std::string_view name) {
  labels.use(label);
  machines.use(name);
}

std::string Selector::unused() const {
  std::vector<std::string> list;
  for (const Patterns* patterns : {&cases, &backends, &labels, &machines}) {
    patterns->list_unused(list);
  }
  return listed(list, 4);
}

}  // namespace samebits
