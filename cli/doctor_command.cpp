#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "doctor/views.h"

namespace samebits {

Action declare_doctor(Flags& flags) {
  const auto python = std::make_shared<std::optional<std::string>>();
  flags.text("--python", "EXE", *python, "Look at the PyTorch of this Python");
  flags.footer(
      "The first time, it compiles the PyTorch adapter as run would: about a minute.\n"
      "Exit status: 0 ready, perhaps with optional parts missing; 1 something is broken.");
  return [python](const OutputFlags& output) {
    const doctor::Diagnosis diagnosis = doctor::diagnose(*python);
    print(output.json ? diagnosis_json(diagnosis)
                      : diagnosis_text(diagnosis, view_options(output)));
    return diagnosis.is_ready() ? kSuccess : kGateFailed;
  };
}

}  // namespace samebits
