// Declaring and parsing flags. Only flags.cpp sees CLI11, which is slow to compile.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name
class App;
}  // namespace CLI

namespace samebits {

// One command's flags. Each value must live as long as the command's Action.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(&command) {}

  void flag(const char* names, bool& value, const std::string& help);
  void text(const char* names, const char* type, std::string& value, const std::string& help);
  void text(const char* names, const char* type, std::optional<std::string>& value,
            const std::string& help);
  void path(const char* names, std::optional<std::filesystem::path>& value, const std::string& help,
            const char* type = "FILE");
  void seconds(const char* names, std::chrono::milliseconds& value, const std::string& help);
  // These take one value each time they are given; `words` also splits it at commas.
  void texts(const char* names, const char* type, std::vector<std::string>& values,
             const std::string& help);
  void words(const char* names, const char* type, std::vector<std::string>& values,
             const std::string& help);
  void paths(const char* names, std::vector<std::filesystem::path>& values,
             const std::string& help);

  void operand(const char* name, std::string& value, const std::string& help);
  void operands(const char* name, std::vector<std::string>& values, const std::string& help);
  // One or more.
  void reports(std::vector<std::filesystem::path>& values);

  // Both must have been declared.
  void excludes(const char* name, const char* other);
  void needs(const char* name, const char* other);
  void footer(const std::string& text);

 private:
  CLI::App* command_;
};

// The flags that every command has.
struct OutputFlags {
  bool json = false;
  bool verbose = false;
};

// Does a command's work once its flags are parsed. Returns the exit status, or throws Error.
using Action = std::function<int(const OutputFlags&)>;

struct Subcommand {
  const char* name;
  const char* summary;
  Action (*declare)(Flags&);
};

int parse_and_run(std::span<const Subcommand> commands, int argc, char** argv);

}  // namespace samebits
