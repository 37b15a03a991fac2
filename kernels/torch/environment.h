// Asking a Python environment about its PyTorch, through worker.py.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend.h"
#include "core/error.h"

namespace samebits::pytorch {

// Why no backend of PyTorch can run.
class Unavailable : public Error {
 public:
  enum class Kind : unsigned char { absent, import_failed, adapter_failed };

  Unavailable(Kind kind, const std::string& reason, const std::string& remedy)
      : Error(reason), kind_(kind), remedy_(remedy) {}
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string remedy() const { return remedy_.what(); }

 private:
  Kind kind_;
  std::runtime_error remedy_;  // a string that can be copied without throwing
};

// A PyTorch on disk, not yet imported.
struct Installation {
  std::string python;
  std::filesystem::path prefix;   // sys.prefix
  std::filesystem::path package;  // the folder torch/
  std::string version;
  std::string cuda;  // the release that it was built for, if any
};

// Takes a bare start of Python. Throws Unavailable if there is no supported PyTorch.
Installation locate(const std::string& python);
// The same for a torch/__init__.py that is known already.
Installation installation_at(const std::filesystem::path& module, const std::string& python,
                             const std::filesystem::path& prefix);

// worker.py with these arguments.
Command script_command(const std::string& python, const std::vector<std::string>& arguments,
                       const Facts& environment = {});

// What a run of worker.py said, which may be part of it.
struct Answer {
  Facts facts;
  std::optional<std::string> failure;  // how it ended, if badly
  std::string errors;                  // its standard error
};
Answer ask(const Command& command);

// Facts as worker.py prints them, and back. Other lines are passed over.
std::string facts_text(const Facts& facts);
Facts facts_in(std::string_view text);
// Empty if it is missing.
std::string fact(const Facts& facts, std::string_view key);

}  // namespace samebits::pytorch
