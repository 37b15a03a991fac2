#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "judge/files/words.h"
#include "judge/opinion.h"
#include "reports/file/json_writer.h"
#include "reports/text.h"

namespace samebits {
namespace {

struct JudgeArguments {
  std::string operation;
  std::string result;
  std::vector<std::string> words;
  std::vector<std::string> accepted;
  bool strict = false;
};

std::string json_text(const user::Opinion& opinion) {
  OrderedJson object = json_of(opinion.judgement);
  object["operation"] = opinion.operation;
  if (opinion.judgement.cause.empty()) object["cause"] = nullptr;
  object["conforms"] = opinion.conforms;
  if (const std::optional<Errors>& errors = opinion.errors) {
    object["errors"] = {{"reference", errors->reference},
                        {"reference_ulps", errors->reference_ulps}};
  }
  object["explanation"] = user::explanation_of(opinion);
  return json_line(std::move(object));
}

user::Opinion opinion_for(const JudgeArguments& arguments) {
  try {
    user::Invocation invocation{arguments.operation};
    const user::Value result = user::value_of_word(arguments.result);
    for (const std::string& word : arguments.words) {
      invocation.arguments.push_back(user::argument_of_word(word));
    }
    return user::opinion_of_result(invocation, result,
                                   {.strict = arguments.strict, .accepted = arguments.accepted});
  } catch (const Error& error) {
    // It may quote a file's header.
    throw Error(printable(error.what()));
  }
}

int judge_command(const JudgeArguments& arguments, const OutputFlags& flags) {
  const user::Opinion opinion = opinion_for(arguments);
  print((flags.json ? json_text(opinion) : user::explanation_of(opinion)) + "\n");
  return opinion.conforms ? kSuccess : kGateFailed;
}

}  // namespace

Action declare_judge(Flags& flags) {
  const auto arguments = std::make_shared<JudgeArguments>();
  flags.operand("OPERATION", arguments->operation, "PyTorch's name for it, such as sum or addmm");
  flags.operand("RESULT", arguments->result, "Its result; for Adam, the new P,M,V");
  flags.operands("ARGUMENT", arguments->words, "As in PyTorch: VALUE or NAME=VALUE");
  flags.flag("--strict", arguments->strict, "Fail on an unproven result too");
  flags.words("--accept", "CAUSE", arguments->accepted,
              "Pass this cause of lost precision, such as tf32");
  flags.footer(
      "An array is FILE.npy, FILE.npy:FORMAT (for bfloat16 and float8) or FILE.safetensors:NAME.\n"
      "  samebits judge sum out.npy x.npy dim=-1\n"
      "  samebits judge mm dump.safetensors:c dump.safetensors:a dump.safetensors:b");
  return [arguments](const OutputFlags& output) { return judge_command(*arguments, output); };
}

}  // namespace samebits
