#include "portable/command.h"

#include <fmt/format.h>

#include <algorithm>

#include "audit/launch.h"
#include "audit/private_folder.h"
#include "kernels/portable/promise.h"
#include "portable/settings.h"
#include "reports/file/json_writer.h"
#include "reports/text.h"

namespace samebits::portable {

std::string Summary::problem() const {
  if (!complaint.empty()) return complaint;
  if (!unseen.empty() && !allows_gaps) return "a process used PyTorch without the portable kernels";
  if (command_status != 0) return "";
  if (!std::ranges::all_of(journal.gaps, &Gap::allowed))
    return "the program caught the error of a gap and went on";
  if (journal.processes == 0)
    return "nothing was made portable: no Python of the command loaded PyTorch and samebits";
  return "";
}

int Summary::status() const {
  return command_status == 0 && !problem().empty() ? 2 : command_status;
}

std::string Summary::text() const {
  std::string text = journal.gaps_text();
  for (const std::string& process : unseen)
    text += fmt::format("Not portable: the process {}\n", printable(process));
  if (!problem().empty()) return text + fmt::format("samebits: {}\n", printable_lines(problem()));
  if (!text.empty() || journal.processes == 0) return text;
  return fmt::format("Portable: PyTorch ran with the bits of {} (on {}), and met no gap.\n",
                     kPromise, isa);
}

std::string Summary::json() const {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? OrderedJson() : OrderedJson(text);
  };
  OrderedJson object{{"portable", journal.gaps.empty() && unseen.empty() && complaint.empty() &&
                                      journal.processes > 0},
                     {"isa", isa},
                     {"processes", journal.processes},
                     {"unseen", unseen},
                     {"status", status()},
                     {"failure", or_null(failure)},
                     {"problem", or_null(problem())}};
  object.update(journal.json());
  return json_line(object) + "\n";
}

Summary run_command(const Request& request) {
  const std::string isa = isa_for(request.isa);
  const audit::PrivateFolder folder("portable");
  audit::Launch launch{.command = request.command,
                       .folder = folder.path(),
                       .stdout_to_stderr = request.stdout_to_stderr,
                       .portable = true,
                       .environment = {{kGapsVariable, request.allows_gaps ? kGapsAllowed : ""}}};
  if (!request.isa.empty()) launch.environment[kIsaVariable] = isa;
  const audit::Ended ended = audit::launch(launch);
  return {.journal = read_journal(folder.path()),
          .isa = isa,
          .command_status = ended.status,
          .failure = ended.failure,
          .complaint = ended.complaint,
          .unseen = ended.unseen,
          .allows_gaps = request.allows_gaps};
}

}  // namespace samebits::portable
