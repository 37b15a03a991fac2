// What the gate has to say beside its findings, in words that the terminal, JUnit and Markdown
// share.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "reports/gate/gate.h"
#include "reports/views/screen.h"

namespace samebits {

struct Note {
  std::string text;
  std::vector<std::string> details;
  Tone tone = Tone::plain;
};
using Notes = std::vector<Note>;

// For `most`, which limits each list of names in a note. Lists of settings may be twice as long.
inline constexpr std::size_t kEveryName = std::string::npos / 2;
std::size_t most_names(const ViewOptions& options);

// What changed on which machines, and what their bits did.
Notes change_notes(const Report& report, const Gate& gate, std::size_t most);
// Why valid results changed, the commonest cause first.
Notes cause_notes(const Gate& gate, std::size_t most);
Notes twin_notes(const Report& report, const std::vector<OddTwins>& twins, std::size_t most);
Notes policy_notes(const Gate& gate);

// "Of 9 results judged in the baseline too, 2 changed bits."
std::string compared_text(const BaselineChanges& changes);
// "bits changed, still valid, because of ..."; empty if no valid result changed.
std::string valid_change_text(const BaselineChanges& changes);
// "changed on node-1: torch 2.10.0 -> 2.14.1". Empty without a baseline or a run.
std::string changes_behind(const Finding& finding, const Gate& gate, std::size_t most);

// A heading, if it is not empty, and the notes below it. `noun` counts those left out.
Section notes_section(const std::string& heading, const Notes& notes, const char* noun,
                      std::size_t weight, const ViewOptions& options);
Section twins_section(const Report& report, const std::vector<OddTwins>& twins,
                      const ViewOptions& options);

}  // namespace samebits
