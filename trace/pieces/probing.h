// Puts a rule's probes and experiments to the operator's real kernel, with the call's own shapes
// and strides.
#pragma once

#include "trace/aten/bindings.h"
#include "trace/examination.h"
#include "trace/pieces/inspection.h"

namespace samebits {

class Prober {
 public:
  // All three must outlive it, and what it returns. `binder` has been through `bind`.
  Prober(const aten::Bind& bind, const aten::Binder& binder, const Circumstances& circumstances);

  // The kernel behind a check. It throws Unsupported for values that have no way to it.
  [[nodiscard]] Kernel kernel_of(std::size_t check) const;
  // What experiments show of the kernel behind a check. Empty if they would cost too much.
  [[nodiscard]] Traits traits_of(std::size_t check) const;
  // Where the check's allowance is too loose for its own data to settle it, amends the judgement by
  // what probes show. Returns the probe, if the judgement is now about that.
  std::optional<OperatorCall> probe(std::size_t check, Inspection& own, InspectionOptions options);

 private:
  struct Answer {
    OperatorCall call;
    Results results;
    Piece piece;  // what the kernel really got, and gave
    std::map<std::string, aten::Route> targets;
  };

  // Throws Unsupported if the values have no way to the kernel, or it refuses them.
  [[nodiscard]] Answer put(std::size_t check, const Call& values) const;
  [[nodiscard]] bool affords_probe(bool blind) const;

  const aten::Bind& bind_;
  const aten::Binder& binder_;
  const Circumstances& circumstances_;
  std::size_t elements_ = 0;  // that one rerun handles
  std::size_t spent_ = 0;
};

// Leads a judgement's worst element from a rule's output to the operator's result.
void lead_to_result(Judgement& judgement, const std::map<std::string, aten::Route>& targets,
                    const Results& results);

}  // namespace samebits
