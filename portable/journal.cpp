#include "portable/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/process.h"
#include "kernels/portable/promise.h"
#include "reports/text.h"

namespace samebits::portable {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFile = "journal";

Json json_of(const Gap& gap) {
  return {{"operation", valid_utf8(gap.operation)},
          {"subject", valid_utf8(gap.subject)},
          {"file", valid_utf8(gap.file)},
          {"line", gap.line},
          {"module", valid_utf8(gap.module)},
          {"backward", valid_utf8(gap.backward)},
          {"allowed", gap.allowed}};
}

// In one write, so that the lines of several processes do not mix.
void append_line(const std::filesystem::path& folder, const Json& entry) {
  const std::string line = entry.dump() + "\n";
  const Descriptor file(
      open((folder / kFile).c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (file.number() >= 0 && write(file.number(), line.data(), line.size()) < 0)
    std::perror("samebits: cannot note a gap");
}

}  // namespace

std::string Gap::text() const {
  std::string words = operation + " has no portable kernel";
  if (!subject.empty()) words += " for " + subject;
  if (!backward.empty()) words += fmt::format(", in backward ({})", backward);
  if (!file.empty()) words += fmt::format(", at {}:{}", file, line);
  if (!module.empty()) words += ", in " + module;
  return printable(words);
}

bool Journal::add(const Gap& gap) {
  const auto key = [](const Gap& any) {
    return std::tie(any.line, any.operation, any.subject, any.file, any.backward, any.allowed);
  };
  if (std::ranges::find(gaps, key(gap), key) != gaps.end()) return false;
  gaps.push_back(gap);
  return true;
}

std::string Journal::gaps_text() const {
  if (gaps.empty()) return "";
  const bool went_on = std::ranges::any_of(gaps, &Gap::allowed);
  std::string text =
      went_on ? fmt::format("Not portable: {}, so the bits may differ on another machine.\n",
                            counted(gaps.size(), "gap"))
              : fmt::format("Stopped at {}.\n", counted(gaps.size(), "gap"));
  for (const Gap& gap : gaps) text += fmt::format("  {}\n", gap.text());
  return text;
}

Json Journal::json() const {
  Json list = Json::array();
  for (const Gap& gap : gaps) list.push_back(json_of(gap));
  return {{"promise", kPromise}, {"gaps", list}};
}

void note_process(const std::filesystem::path& folder) {
  append_line(folder, {{"process", getpid()}});
}

void note_gap(const std::filesystem::path& folder, const Gap& gap) {
  append_line(folder, json_of(gap));
}

Journal read_journal(const std::filesystem::path& folder) {
  Journal journal;
  std::ifstream lines(folder / kFile);
  for (std::string line; std::getline(lines, line);) {
    const Json entry = Json::parse(line, nullptr, false);
    if (entry.contains("process")) ++journal.processes;
    if (!entry.contains("operation")) continue;
    journal.add({entry["operation"], entry["subject"], entry["file"], entry["line"],
                 entry["module"], entry["backward"], entry["allowed"]});
  }
  return journal;
}

}  // namespace samebits::portable
