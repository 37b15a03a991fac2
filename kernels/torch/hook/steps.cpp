// An unfused step of an optimizer, as one call for each parameter. startup/steps.py tells when a
// step begins and ends. The operators in between are not watched, since the step's rule covers
// them.
#include <ATen/OpMathType.h>

#include <cfenv>
#include <map>

#include "kernels/torch/hook/watch.h"

namespace samebits::hook {
namespace {

// The parameters whose state is copied at one time have at most as many elements as the largest
// one, or this many.
constexpr std::int64_t kLeastRoom = std::int64_t{1} << 22;

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size() + 1) {
    words.emplace_back(text.substr(start, text.find(' ', start) - start));
  }
  return words;
}

// What a step is given.
struct StepTable {
  std::vector<std::string> names;   // of the lists of tensors, then of the options
  c10::TensorImpl* const* tensors;  // list after list, the parameters first; null for None
  std::size_t lists;
  std::size_t count;
  std::vector<c10::IValue> options;  // the learning rate first
  bool capturable = false;

  [[nodiscard]] std::vector<c10::IValue> arguments(std::size_t parameter) const {
    std::vector<c10::IValue> values;
    values.reserve(names.size());
    for (std::size_t list = 0; list < lists; ++list) {
      values.push_back(tensor_at(tensors[(list * count) + parameter]));
    }
    values.insert(values.end(), options.begin(), options.end());
    return values;
  }
};

// The rule takes real tensors of one format and shape, and coefficients that are as exact as the
// arithmetic. Those made from a tensor have its format, and a capturable step makes them from a
// float32 count; it also divides by the step size, which overflows in float16.
bool has_rule(const StepTable& table, const std::vector<c10::IValue>& arguments) {
  const at::Tensor& parameter = arguments.front().toTensor();
  const at::ScalarType type = parameter.scalar_type();
  if (!c10::isFloatingType(type) || c10::isFloat8Type(type)) return false;
  if (table.capturable && (type == at::kDouble || type == at::kHalf)) return false;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (!arguments[i].isTensor()) continue;
    const at::Tensor& tensor = arguments[i].toTensor();
    const at::ScalarType own = tensor.scalar_type();
    bool fits = own == type && tensor.sizes() == parameter.sizes();
    if (table.names[i] == "step") fits = own == at::kDouble || own == at::kFloat;
    if (table.names[i] == "lr") fits = own == at::kDouble || own == at::toOpMathType(type);
    if (!fits) return false;
  }
  return true;
}

// Memory that two parameters share is stepped twice.
bool share_memory(const StepTable& table) {
  std::vector<std::pair<const char*, const char*>> spans;
  for (std::size_t i = 0; i < table.count; ++i) {
    const c10::TensorImpl& parameter = *table.tensors[i];
    if (parameter.numel() == 0) continue;
    std::int64_t reach = 1;
    for (std::size_t dim = 0; dim < parameter.sizes().size(); ++dim) {
      reach += (parameter.sizes()[dim] - 1) * parameter.strides()[dim];
    }
    const auto* start = static_cast<const char*>(parameter.data());
    spans.emplace_back(start, start + (static_cast<std::size_t>(reach) * parameter.itemsize()));
  }
  std::ranges::sort(spans);
  return std::ranges::adjacent_find(
             spans, [](const auto& a, const auto& b) { return b.first < a.second; }) != spans.end();
}

std::vector<SlotName> slots_of_step(const Operator& op, const StepTable& table) {
  std::vector<SlotName> slots;
  slots.reserve(table.names.size());
  for (const std::string& name : table.names) {
    const bool is_written = std::ranges::count(op.written, name) > 0;
    const bool is_flag =
        slots.size() >= table.lists && table.options[slots.size() - table.lists].isBool();
    slots.push_back({name, is_written ? calls::kChanged : is_flag ? 0 : calls::kScalar});
  }
  return slots;
}

std::uint32_t number_of(Watch& watch, const Operator& op, const StepTable& table) {
  static auto* const numbers = new std::map<std::pair<const Watch*, std::string>, std::uint32_t>;
  const std::scoped_lock lock(table_mutex());
  const auto [entry, is_new] = numbers->try_emplace({&watch, op.full_name()});
  Handling handling{};
  if (is_new) entry->second = watch.observer.meet(op, handling);
  if (is_new && watch.follower != nullptr) {
    watch.follower->name_slots(entry->second, op, slots_of_step(op, table));
  }
  return entry->second;
}

class Step {
 public:
  Step(Watch& watch, Operator op, StepTable table)
      : watch_(watch), op_(std::move(op)), table_(std::move(table)) {}

  // How many of the parameters to step now. Nothing if the step is left to be judged operator by
  // operator.
  std::optional<std::size_t> begin() {
    std::optional<std::size_t> taken;
    visit(watch_, op_.name.c_str(), [&] {
      if (outline()) taken = admit();
      if (watch_.follower != nullptr) watch_.follower->rests();
    });
    // PyTorch then spares its operators the boxing of their arguments. A profiler must see them.
    if (watch_.follower != nullptr && !at::hasThreadLocalCallbacks()) unobserved_.emplace();
    return taken;
  }

  void end(c10::TensorImpl* const* tensors) {
    table_.tensors = tensors;
    std::fenv_t programs;
    std::fegetenv(&programs);
    for (const Taken& taken : taken_) {
      visit(watch_, op_.name.c_str(), [&] {
        const std::vector<c10::IValue> after = table_.arguments(taken.parameter);
        if (taken.followed != nullptr) taken.followed->ends(after, {});
        if (!taken.call) return;
        Results results = named(after, false);
        std::erase_if(results, [&](const Named& result) {
          return result.value.is_none() || std::ranges::count(op_.written, result.name) == 0;
        });
        watch_.observer.judge(signatures_[taken.parameter], *taken.call, results,
                              watch_.observer.place());
      });
    }
    std::fesetenv(&programs);
  }

 private:
  // A parameter whose step is followed or admitted.
  struct Taken {
    std::size_t parameter;
    std::unique_ptr<Followed> followed;
    std::optional<OperatorCall> call;
  };

  bool outline() {
    number_ = number_of(watch_, op_, table_);
    for (std::size_t i = 0; i < table_.count; ++i) {
      const std::vector<c10::IValue> arguments = table_.arguments(i);
      const Outline outline(number_, arguments, 0, watch_.follower == nullptr);
      if (!outline.has_values || !outline.obstacle.empty() || !has_rule(table_, arguments) ||
          (outline.cuda && is_captured(*outline.cuda))) {
        return false;
      }
      signatures_.push_back(outline.signature);
      elements_.push_back(outline.elements);
      devices_.push_back(outline.cuda);
    }
    return !share_memory(table_);
  }

  // The single path is a loop over the parameters, so it can stop where the room ends and go on
  // later. The foreach path cannot, so its parameters take turns from step to step; but a
  // recording must be able to judge all of a step.
  std::size_t admit() {
    static std::atomic<std::size_t> turn = 0;
    const bool divisible = op_.overload == "single";
    std::int64_t room = kLeastRoom;
    for (std::size_t i = 0; i < table_.count; ++i)
      room = std::max(room, table_.tensors[i]->numel());
    if (!divisible && watch_.follower != nullptr) room = std::numeric_limits<std::int64_t>::max();
    const std::size_t first = divisible ? 0 : turn.load();
    bool all_fit = true;
    for (std::size_t k = 0; k < table_.count; ++k) {
      const std::size_t i = (first + k) % table_.count;
      if (table_.tensors[i]->numel() > room) {
        if (divisible) return i;
        if (std::exchange(all_fit, false)) turn = i;
        watch_.note(unseen::kDeferred, op_.name);
      } else if (take(i)) {
        room -= table_.tensors[i]->numel();
      }
    }
    return table_.count;
  }

  // Returns whether its step is admitted.
  bool take(std::size_t i) {
    Taken taken{.parameter = i};
    if (watch_.follower != nullptr) {
      const std::vector<c10::IValue> arguments = table_.arguments(i);
      taken.followed =
          watch_.follower->begins({.op = number_, .inputs = arguments, .cuda = devices_[i]});
    }
    const bool admitted = taken.followed != nullptr
                              ? taken.followed->admit(signatures_[i], elements_[i])
                              : watch_.observer.admit(number_, signatures_[i], elements_[i]);
    if (admitted) taken.call = {op_, named(table_.arguments(i), true)};
    if (admitted || taken.followed != nullptr) taken_.push_back(std::move(taken));
    return admitted;
  }

  // The gradient is copied too: a foreach step with Nesterov's momentum overwrites it.
  [[nodiscard]] std::vector<Named> named(const std::vector<c10::IValue>& values, bool copy) const {
    std::vector<Named> result;
    result.reserve(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      result.push_back({table_.names[i], value_of(values[i], c10::Argument(), copy)});
    }
    return result;
  }

  Watch& watch_;
  Operator op_;
  StepTable table_;
  std::uint32_t number_ = 0;
  std::vector<std::uint64_t> signatures_;
  std::vector<std::uint64_t> elements_;
  std::vector<std::optional<at::Device>> devices_;
  std::vector<Taken> taken_;
  Unwatched unwatched_;
  std::optional<at::DisableRecordFunctionGuard> unobserved_;
};

thread_local std::optional<Step> open_step;

}  // namespace

// The three texts list names. `tensors` ends with the learning rate, if that is a tensor, and
// `values` holds the numbers and then the flags. Returns how many parameters to step before the
// end.
extern "C" [[gnu::visibility("default")]] std::int64_t samebits_step_begins(
    const char* optimizer, const char* path, const char* lists, const char* numbers,
    const char* flags, c10::TensorImpl* const* tensors, std::int64_t count, const double* values) {
  Watch* const watch = plain_watch();
  if (watch == nullptr) return count;
  Operator op{.name = std::string("torch.optim.") + optimizer,
              .overload = path,
              .written = words_in(lists)};
  StepTable table{op.written, tensors, op.written.size(), static_cast<std::size_t>(count)};
  std::erase(op.written, "grad");
  for (const std::string& name : words_in(numbers)) {
    table.names.push_back(name);
    table.options.emplace_back(*values++);
  }
  for (const std::string& name : words_in(flags)) {
    table.names.push_back(name);
    table.options.emplace_back(*values++ != 0);
    if (name == "capturable") table.capturable = table.options.back().toBool();
  }
  table.names.emplace_back("foreach");  // with it, these are the options of torch.optim's classes
  table.options.emplace_back(op.overload == "foreach");
  if (c10::TensorImpl* rate = tensors[table.lists * table.count])
    table.options[0] = tensor_at(rate);
  const auto taken = open_step.emplace(*watch, std::move(op), std::move(table)).begin();
  if (!taken) open_step.reset();
  return taken ? static_cast<std::int64_t>(*taken) : count;
}

// `tensors` is as before, with those that the step has made; null if the step has failed.
extern "C" [[gnu::visibility("default")]] void samebits_step_ends(c10::TensorImpl* const* tensors) {
  if (open_step && tensors != nullptr) open_step->end(tensors);
  open_step.reset();
}

}  // namespace samebits::hook
