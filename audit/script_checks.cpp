#include "audit/script_checks.h"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "audit/call_record.h"

namespace samebits::audit {
namespace {

// Against the true value of one element.
constexpr const char* kElementCheck = R"(output = {output}
got = output.reshape(-1)[{index}].item()
truth = {truth}
allowance = {allowance}{note}
print(f"element {index}: got {{got!r}}, true value {{truth!r}}, allowance {{allowance:.3g}}")
rounded = torch.tensor(truth, dtype=torch.float64).to(output.dtype).item()
right = got == rounded or abs(got - truth) < allowance or (got != got and truth != truth)
print("The fault is gone." if right else "The fault is there.")
sys.exit(0 if right else 1)
)";

// A share of random draws.
constexpr const char* kShareCheck = R"(draws = {output}.double()
got = ({event}).sum().item()
expected, faulty = {expected} * draws.numel(), {faulty} * draws.numel()
allowance = abs(faulty - expected) / 2  # half of the way to what was found
print(f"count of {event}: got {{got}}, true mean {{expected:.0f}}, allowance {{allowance:.0f}}")
right = abs(got - expected) < allowance
print("The fault is gone." if right else "The fault is there.")
sys.exit(0 if right else 1)
)";

// Where the evidence is no one element.
constexpr const char* kRepeatCheck = R"(pairs = [
{pairs}]
same = all(torch.allclose(got.cpu().double(), wrong.double(), 0, 0, True) for got, wrong in pairs)
print("The fault is there: these are the results that were judged wrong." if same else
      "The results are not those that were judged wrong. Audit this script to judge them.")
sys.exit(1 if same else 0)
)";

constexpr const char* kUndecidedCheck = R"(found = [
{pairs}]
for drawn, wrong in found:
    print("drawn now:", drawn, "judged wrong:", wrong, sep="\n")
print("Other draws cannot be held against those. Audit this script to test them.")
sys.exit(2)
)";

const Operand* operand_in(const Results& results, const Ref& ref) {
  const Value* value = find_value(results, ref);
  return value == nullptr ? nullptr : value->as<Operand>();
}

std::string result_text(const Ref& ref, const Operand& operand) {
  const bool returned = ref.name.find_first_not_of("0123456789") == std::string::npos;
  std::string text = fmt::format("results[{}]", returned ? ref.name : python_text(ref.name));
  if (ref.item) text += fmt::format("[{}]", *ref.item);
  return operand.complex ? "torch.view_as_real(" + text + ")" : text;
}

std::string element_check(const Element& worst, const std::string& output) {
  // Drift and a one-sided rounding stay inside the worst case of legal arithmetic.
  const bool inside = !(worst.error > worst.allowance);
  const std::string note = fmt::format(
      "  # half of the error found; the worst case of rounding is {:.3g}", worst.allowance);
  return fmt::format(kElementCheck, fmt::arg("output", output), fmt::arg("index", worst.index),
                     fmt::arg("truth", python_text(worst.truth)),
                     fmt::arg("allowance", python_text(inside ? worst.error / 2 : worst.allowance)),
                     fmt::arg("note", inside ? note : ""));
}

// The number that follows the first `lead` in the text.
std::optional<double> number_after(std::string_view lead, std::string_view text) {
  const std::size_t at = text.find(lead);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + lead.size());
  double number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// The event that a test of verdict/randomness.h counted, from the start of its words.
std::string event_text(std::string_view words) {
  if (words.starts_with("outside [")) {
    const auto low = number_after("[", words);
    const auto high = number_after(", ", words);
    return low && high ? fmt::format("(draws < {}) | (draws >= {})", *low, *high) : "";
  }
  if (words.starts_with("below ")) {
    const auto limit = number_after(" ", words);
    return limit ? fmt::format("draws < {}", *limit) : "";
  }
  return words.starts_with("zero") ? "draws == 0" : "";
}

// Empty unless the objection is to how many draws fell somewhere.
std::string share_check(std::string_view objection, const std::string& output) {
  constexpr std::string_view kDraws = " draws are ";
  const std::size_t words = objection.find(kDraws);
  const auto hits = number_after("", objection);
  const auto trials = number_after(" of ", objection);
  const auto expected = number_after(", where about ", objection);
  if (words == std::string_view::npos || !hits || !trials || !expected) return "";
  const std::string event = event_text(objection.substr(words + kDraws.size()));
  if (event.empty()) return "";
  return fmt::format(kShareCheck, fmt::arg("output", output), fmt::arg("event", event),
                     fmt::arg("expected", fmt::format("{} / {}", *expected, *trials)),
                     fmt::arg("faulty", fmt::format("{} / {}", *hits, *trials)));
}

}  // namespace

std::string check_of(const Fault& fault, Tensors& tensors) {
  const Judgement& found = fault.judgement;
  // Attention is tagged as random, whether or not it drops anything.
  const Value* dropout = find_value(fault.call.arguments, "dropout_p");
  const bool draws = fault.call.op.random && (dropout == nullptr || python_text(*dropout) != "0.0");
  const std::optional<Ref> worst = worst_result(found);
  const Operand* at_fault = worst ? operand_in(fault.results, *worst) : nullptr;
  if (at_fault != nullptr && !draws)
    return element_check(*found.worst, result_text(*worst, *at_fault));
  std::string pairs;
  std::string last;  // dropout's mask follows its output
  Tensors wrong;
  for_each_operand(fault.results, [&](const Ref& ref, const Operand& operand) {
    last = result_text(ref, operand);
    const std::string name = "result " + ref.text();
    wrong.emplace(name, operand.tensor);
    pairs += fmt::format("    ({}, saved({}, torch.{})),\n", last, python_text(name),
                         name_of(operand.tensor.format()));
  });
  if (std::string check = draws ? share_check(found.detail, last) : ""; !check.empty())
    return check;
  tensors.merge(wrong);
  return fmt::format(fmt::runtime(draws ? kUndecidedCheck : kRepeatCheck),
                     fmt::arg("pairs", pairs));
}

}  // namespace samebits::audit
