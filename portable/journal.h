// What the processes of a portable run tell the command, and how that is worded.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace samebits::portable {

// A call that no portable kernel serves.
struct Gap {
  std::string operation;
  std::string subject;  // "bfloat16"; empty if the operation has no kernel at all
  std::string file;
  std::int64_t line = 0;
  std::string module;
  std::string backward;
  bool allowed = false;  // PyTorch's own kernel ran; else the call raised an error

  // "aten::mm has no portable kernel for bfloat16, at train.py:12, in 0 (Linear)"
  [[nodiscard]] std::string text() const;
};

struct Journal {
  std::size_t processes = 0;
  std::vector<Gap> gaps;

  // Gaps that differ only in their module count as one. False if it was known.
  bool add(const Gap& gap);
  // A heading and a line for each gap, or nothing.
  [[nodiscard]] std::string gaps_text() const;
  [[nodiscard]] nlohmann::ordered_json json() const;
};

// These do nothing once the command, and so its folder, has gone.
void note_process(const std::filesystem::path& folder);
void note_gap(const std::filesystem::path& folder, const Gap& gap);

Journal read_journal(const std::filesystem::path& folder);

}  // namespace samebits::portable
