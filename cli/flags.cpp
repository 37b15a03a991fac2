#include "cli/flags.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <utility>

#include "cli/commands.h"
#include "core/installation.h"
#include "reports/text.h"

namespace samebits {
namespace {

CLI::Option* add_paths(CLI::App& command, const char* names,
                       std::vector<std::filesystem::path>& values, const std::string& help) {
  const auto assign = [&values](const std::vector<std::string>& given) {
    values.assign(given.begin(), given.end());
  };
  return command.add_option_function<std::vector<std::string>>(names, assign, help)
      ->type_name("FILE");
}

}  // namespace

void Flags::flag(const char* names, bool& value, const std::string& help) {
  command_->add_flag(names, value, help);
}

void Flags::text(const char* names, const char* type, std::string& value, const std::string& help) {
  command_->add_option(names, value, help)->type_name(type);
}

void Flags::text(const char* names, const char* type, std::optional<std::string>& value,
                 const std::string& help) {
  const auto assign = [&value](const std::string& given) { value = given; };
  command_->add_option_function<std::string>(names, assign, help)->type_name(type);
}

void Flags::path(const char* names, std::optional<std::filesystem::path>& value,
                 const std::string& help, const char* type) {
  const auto assign = [&value](const std::string& given) { value = given; };
  command_->add_option_function<std::string>(names, assign, help)->type_name(type);
}

void Flags::seconds(const char* names, std::chrono::milliseconds& value, const std::string& help) {
  const auto assign = [names, &value](double given) {
    if (!(given >= 0.001 && given <= 86400)) {
      throw CLI::ValidationError(names, "must be from 0.001 to 86400 seconds");
    }
    value = std::chrono::milliseconds(static_cast<std::int64_t>(given * 1000));
  };
  command_->add_option_function<double>(names, assign, help)->type_name("SECONDS");
}

void Flags::texts(const char* names, const char* type, std::vector<std::string>& values,
                  const std::string& help) {
  command_->add_option(names, values, help)->type_name(type)->allow_extra_args(false);
}

void Flags::words(const char* names, const char* type, std::vector<std::string>& values,
                  const std::string& help) {
  texts(names, type, values, help);
  command_->get_options().back()->delimiter(',');
}

void Flags::paths(const char* names, std::vector<std::filesystem::path>& values,
                  const std::string& help) {
  add_paths(*command_, names, values, help)->allow_extra_args(false);
}

void Flags::operand(const char* name, std::string& value, const std::string& help) {
  command_->add_option(name, value, help)->required();
}

namespace {

// CLI11 would split "[64,32]" into two words. No real argument holds this character.
constexpr char kWholeWord = '\0';

// The last one first, as CLI11 takes them.
std::vector<std::string> words_to_parse(CLI::App& app, int argc, char** argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  const bool runs_a_command = !app.get_subcommands([&](const CLI::App* command) {
                                    return !words.empty() && command->check_name(words.front()) &&
                                           command->get_option_no_throw("COMMAND") != nullptr;
                                  })
                                   .empty();
  for (std::string& word : std::span(std::ranges::find(words, "--"), words.end())) {
    if (runs_a_command && word.starts_with('[')) word += kWholeWord;
  }
  std::ranges::reverse(words);
  return words;
}

}  // namespace

void Flags::operands(const char* name, std::vector<std::string>& values, const std::string& help) {
  command_->add_option(name, values, help)->transform([](std::string word) {
    if (word.ends_with(kWholeWord)) word.pop_back();
    return word;
  });
}

void Flags::reports(std::vector<std::filesystem::path>& values) {
  add_paths(
      *command_, "REPORT", values,
      "Reports written by run or merge (plain, gzip or zstd), folders of them, or - for stdin")
      ->required();
}

void Flags::excludes(const char* name, const char* other) {
  command_->get_option(name)->excludes(command_->get_option(other));
}

void Flags::needs(const char* name, const char* other) {
  command_->get_option(name)->needs(command_->get_option(other));
}

void Flags::footer(const std::string& text) { command_->footer(text); }

int parse_and_run(std::span<const Subcommand> commands, int argc, char** argv) {
  CLI::App app("Tells whether a numerical difference is hardware floating point or a bug.",
               "samebits");
  app.set_version_flag("--version", fmt::format("samebits {}", version()));
  app.footer("Exit status: 0 done, 1 check failed, 2 bad usage, bad input or an unfinished job.");
  app.failure_message([](const CLI::App* parser, const CLI::Error& error) {
    return printable_lines(CLI::FailureMessage::simple(parser, error));
  });
  app.require_subcommand(0, 1);
  OutputFlags output;
  std::vector<std::pair<const CLI::App*, Action>> actions;
  for (const Subcommand& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    Flags flags(*parser);
    flags.flag("--json", output.json, "Print one JSON object");
    flags.flag("-v,--verbose", output.verbose, "Leave nothing out");
    actions.emplace_back(parser, command.declare(flags));
  }
  try {
    app.parse(words_to_parse(app, argc, argv));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kCannotFinish;
  }
  for (const auto& [parser, action] : actions) {
    if (parser->parsed()) return action(output);
  }
  std::fputs(app.help().c_str(), stderr);
  return kCannotFinish;
}

}  // namespace samebits
