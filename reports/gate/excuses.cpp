#include "reports/gate/excuses.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::chrono::days kNoticeOfExpiry(14);

// A finding about a whole machine is excused only by its cause's name.
bool lists(const ListedFinding& entry, const Finding& finding) {
  const Judgement& found = finding.judgement;
  const auto agrees = [](std::string_view wanted, std::string_view value) {
    return wanted.empty() || wanted == value;
  };
  return !finding.requested() && (!finding.case_id.empty() || !entry.cause.empty()) &&
         agrees(entry.operation, found.operation) &&
         agrees(entry.verdict, name_of(found.verdict)) && agrees(entry.cause, found.cause);
}

}  // namespace

Excuses::Excuses(const Policy& policy, std::chrono::sys_days today)
    : policy_(&policy), today_(today) {
  for (const AllowedPrecision& entry : policy.allowed) allowed_.push_back({Selector(entry.scope)});
  for (const ListedFinding& entry : policy.known) known_.push_back({Selector(entry.scope)});
}

bool Excuses::Use::take(const Finding& finding, const std::string& label, const std::string& name) {
  const std::string_view backend =
      finding.kind == FindingKind::broken_backend ? finding.judgement->operation : finding.backend;
  const std::string_view family = backend.substr(0, backend.find('/'));
  if (!selector.cases.cover(finding.case_id) || !selector.backends.cover(backend, family) ||
      !selector.covers_machine(label, name)) {
    return false;
  }
  selector.cases.use(finding.case_id);
  selector.backends.use(backend, family);
  selector.use_machine(label, name);
  ++findings;
  return true;
}

void Excuses::allow(Finding& finding, const std::string& label, const std::string& name) {
  if (finding.judgement->verdict != Verdict::precision || finding.requested()) return;
  for (std::size_t i = 0; i < allowed_.size(); ++i) {
    const AllowedPrecision& entry = policy_->allowed[i];
    if (std::ranges::count(entry.causes, finding.judgement->cause) == 0) continue;
    if (!allowed_[i].take(finding, label, name)) continue;
    finding.judgement.edit().requested_by = entry.scope.place;
    finding.known = finding.known_in_other_versions = nullptr;
  }
}

Excuses::Listing Excuses::look_up(Finding& finding, const std::string& label,
                                  const std::string& name) {
  const ListedFinding* latest = nullptr;
  for (std::size_t i = 0; i < known_.size(); ++i) {
    const ListedFinding& entry = policy_->known[i];
    if (!lists(entry, finding) || !known_[i].take(finding, label, name)) continue;
    if (latest == nullptr || entry.expires > latest->expires) latest = &entry;
  }
  if (latest == nullptr) return Listing::none;
  const bool expired = latest->expires < today_;
  std::string& detail = finding.judgement.edit().detail;
  detail = fmt::format("{} {} {}{}{}", latest->scope.place,
                       expired ? "listed it, but expired on" : "lists it until",
                       date_text(latest->expires), detail.empty() ? "" : "; ", detail);
  return expired ? Listing::expired : Listing::current;
}

bool Excuses::tolerate(std::size_t absent, std::size_t present) {
  if (!policy_->absent || absent == 0) return false;
  const auto& [place, most, most_percent] = *policy_->absent;
  const std::size_t asked = absent + present;
  const bool few = absent <= most.value_or(absent) &&
                   100 * double(absent) <= most_percent.value_or(100) * double(asked);
  on_absence_.push_back(
      {.place = place,
       .text = fmt::format("{} of {} absent, which is {} the limit", with_commas(absent),
                           counted(asked, "machine"), few ? "within" : "over")});
  return few;
}

PolicyNote Excuses::note_on(const ListedFinding& entry, const Use& use) const {
  const std::string day = date_text(entry.expires);
  const std::string findings = counted(use.findings, "finding");
  const auto note = [&](PolicyNote::Kind kind, const std::string& text) {
    return PolicyNote{kind, entry.scope.place, fmt::format("{} ({})", text, entry.reason)};
  };
  if (use.findings == 0) {
    return note(PolicyNote::Kind::unused,
                fmt::format("this known finding {}no longer matches anything, and can be removed",
                            entry.expires < today_ ? "expired on " + day + ", " : ""));
  }
  if (entry.expires < today_) {
    return note(PolicyNote::Kind::expired,
                fmt::format("expired on {}, and no longer excuses {}", day, findings));
  }
  if (entry.expires - today_ <= kNoticeOfExpiry) {
    return note(PolicyNote::Kind::expiring,
                fmt::format("expires soon, after {}; it excuses {}", day, findings));
  }
  return note(PolicyNote::Kind::applied, fmt::format("excuses {} until {}", findings, day));
}

void Excuses::add_notes(std::vector<PolicyNote>& notes) const {
  const auto add_unused = [&](const Scope& scope, const Use& use) {
    const std::string unused = use.selector.unused();
    if (use.findings == 0 || unused.empty()) return;
    notes.push_back(
        {PolicyNote::Kind::unused, scope.place, unused + " no longer matches anything"});
  };
  for (std::size_t i = 0; i < known_.size(); ++i) {
    notes.push_back(note_on(policy_->known[i], known_[i]));
    add_unused(policy_->known[i].scope, known_[i]);
  }
  for (std::size_t i = 0; i < allowed_.size(); ++i) {
    const auto& [scope, causes] = policy_->allowed[i];
    const std::size_t findings = allowed_[i].findings;
    notes.push_back({findings == 0 ? PolicyNote::Kind::unused : PolicyNote::Kind::applied,
                     scope.place,
                     fmt::format("allows {}{}", listed(causes),
                                 findings == 0 ? ", but no longer matches anything"
                                               : " in " + counted(findings, "finding"))});
    add_unused(scope, allowed_[i]);
  }
  notes.insert(notes.end(), on_absence_.begin(), on_absence_.end());
}

}  // namespace samebits
