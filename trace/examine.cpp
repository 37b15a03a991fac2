#include "trace/examine.h"

#include <algorithm>

#include "core/environment.h"
#include "core/error.h"
#include "trace/estimate/estimate.h"
#include "trace/pieces/probing.h"
#include "verdict/requested.h"

namespace samebits {
namespace {

// Of a call with a list of tensors, only the first few have a piece rechecked.
constexpr std::size_t kMostRecheckedChecks = 4;

Examination unexamined(const std::exception& error) {
  return {.judgement = {.verdict = Verdict::unproven, .detail = error.what()},
          .basis = Basis::none};
}

// Keeps the graver, and of two alike the first that names a cause.
void keep_graver(Examination& found, Examination other) {
  const auto weight = [](const Judgement& judgement) {
    return std::tuple{judgement.gravity(), !judgement.cause.empty(), judgement.worst.has_value(),
                      !judgement.detail.empty()};
  };
  other.errors.include(found.errors);
  found.errors = other.errors;
  if (weight(other.judgement) > weight(found.judgement)) found = std::move(other);
}

Examination by_rule(const aten::Bind& bind, const OperatorCall& call, const Results& results,
                    const Circumstances& circumstances) {
  aten::Binder binder(call, results);
  bind(binder);
  Examination found;
  for (std::size_t i = 0; i < binder.conclusions.size(); ++i) {
    if (Judgement& own = binder.conclusions[i]; own.cause == "flush-to-zero") {
      own.requested_by = requested_by(own, {}, circumstances.description());
    }
    if (i == 0) found.judgement = binder.conclusions[i];
    keep_graver(found, {.judgement = binder.conclusions[i]});
  }
  Prober prober(bind, binder, circumstances);
  std::size_t checked = 0;
  std::size_t judged = 0;
  for (std::size_t i = 0; i < binder.checks.size(); ++i) {
    const aten::Check& check = binder.checks[i];
    const Piece whole{check.call, check.outputs};
    const InspectionOptions options{.rechecks = circumstances.first && i < kMostRecheckedChecks,
                                    .turn = circumstances.turn,
                                    .description = circumstances.description,
                                    .measured = prober.traits_of(i)};
    try {
      Inspection own = inspect(whole, options);
      checked += whole.output_size();
      judged += own.judged;
      lead_to_result(own.judgement, check.targets, results);
      // A failure among the probes must not lose a finding on the program's own data.
      if (own.judgement.verdict >= Verdict::precision && own.judgement.cause != "drift") {
        keep_graver(found, {own.judgement, own.errors});
      }
      auto probe = circumstances.first ? prober.probe(i, own, options) : std::nullopt;
      keep_graver(found, {.judgement = own.judgement, .errors = own.errors, .probe = probe});
    } catch (const Unsupported&) {
      if (found.judgement.verdict < Verdict::precision || found.judgement.requested()) throw;
    } catch (const std::exception& error) {
      keep_graver(found, unexamined(error));
    }
  }
  for_each_operand(results, [&](const Ref&, const Operand& operand) {
    found.elements += operand.tensor.size();
  });
  if (binder.checks.empty() && binder.conclusions.empty()) return found;
  // Checks may cover one element twice.
  const double share =
      judged == checked ? 1 : static_cast<double>(judged) / static_cast<double>(checked);
  found.judged_elements = static_cast<std::uint64_t>(share * static_cast<double>(found.elements));
  return found;
}

Examination by_rule_or_estimate(const OperatorCall& call, const Results& results,
                                const Circumstances& circumstances) {
  try {
    if (const aten::Bind* bind = aten::binding_for(call.op)) {
      return by_rule(*bind, call, results, circumstances);
    }
  } catch (const Unsupported&) {
    return estimate(call, results, circumstances);
  }
  return estimate(call, results, circumstances);
}

// An item of a _foreach_ call may read what an earlier one wrote, in no agreed order. The copies
// that are judged no longer share memory, so a rerun on them tells.
bool may_read_its_own_writes(const OperatorCall& call, const Circumstances& circumstances) {
  if (!call.op.name.starts_with("aten::_foreach_") || !call.op.name.ends_with('_') ||
      !circumstances.rerun) {
    return false;
  }
  try {
    return by_rule_or_estimate(call, circumstances.rerun(call), circumstances).judgement.verdict <=
           Verdict::rounding;
  } catch (const Unsupported&) {
    return false;
  }
}

}  // namespace

Examination examine(const OperatorCall& call, const Results& results,
                    const Circumstances& circumstances) {
  // The reference needs the default environment, and the kernel keeps the program's.
  DefaultEnvironment environment;
  Circumstances shielded = circumstances;
  if (circumstances.rerun) {
    shielded.rerun = [&](const OperatorCall& other) {
      return environment.as_caller([&] { return circumstances.rerun(other); });
    };
  }
  std::optional<Description> description;
  shielded.description = [&] {
    if (!description && circumstances.description) {
      description = environment.as_caller(circumstances.description);
    }
    return description.value_or(Description());
  };
  Examination found;
  try {
    found = by_rule_or_estimate(call, results, shielded);
    if (found.judgement.verdict >= Verdict::precision && may_read_its_own_writes(call, shielded)) {
      found.judgement = {.verdict = Verdict::unproven,
                         .detail =
                             "separate copies give the right result, so one item may have "
                             "read what another wrote"};
    }
  } catch (const std::exception& error) {
    found = unexamined(error);
  }
  found.judgement.operation = call.op.name;
  return found;
}

}  // namespace samebits
