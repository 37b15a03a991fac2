// The observer of `samebits record`: the hook's side of core/calls_abi.h, and the entry points that
// record/startup/torch_calls.py calls.
#include <ATen/Context.h>
#include <ATen/SequenceNumber.h>
#include <torch/csrc/autograd/function.h>

#include <list>

#include "kernels/torch/hook/extensions.h"
#include "kernels/torch/hook/places.h"
#include "kernels/torch/hook/python.h"
#include "kernels/torch/hook/reading.h"
#include "kernels/torch/hook/serving.h"
#include "kernels/torch/hook/watch.h"

namespace samebits::hook {
namespace {

using calls::Datum;

struct Slots {
  std::size_t arguments = 0;
  std::vector<int> traits;
  std::optional<std::size_t> generator;
  bool random = false;
  bool allocates = false;
};

// A loop without an optimizer: Python ends its step once the parameters have been updated, or else
// when the next graph begins.
std::atomic<void (*)()> end_of_step = nullptr;
thread_local bool step_is_over = false;

void end_awaited_step() {
  if (auto* const end = end_of_step.exchange(nullptr)) end();
}

// Reused from call to call.
std::vector<Datum>& fresh_data() {
  thread_local std::vector<Datum> data;
  data.clear();
  return data;
}

// A library's own threads, such as those of the collectives, run beside the program in no order.
bool is_programs_thread() {
  return (python::is_running() && python::api().thread_state() != nullptr) ||
         torch::autograd::get_current_node() != nullptr;
}

class RecordedCall final : public Followed {
 public:
  RecordedCall(const Slots& slots, const Beginning& call, Places& places, bool printed)
      : slots_(slots),
        op_(call.op),
        printed_(printed),
        is_opaque_(call.sight == calls::Sight::opaque) {
    std::vector<Datum>& data = fresh_data();
    for (std::size_t i = 0; i < call.inputs.size(); ++i) add_data(call.inputs[i], i, data);
    // A boxed call lets go of its arguments before it ends.
    for (const Datum& datum : data) {
      const bool is_held = !held_.empty() && held_.back().first == datum.slot;
      if (datum.kind == Datum::Kind::tensor && !is_held)
        held_.emplace_back(datum.slot, call.inputs[datum.slot]);
    }
    const at::Tensor state = choose_generator(call) ? add_state(data) : at::Tensor();
    const Site site = slots.allocates ? Site() : places.site_of_call();
    if (const auto node = torch::autograd::get_current_node()) backward_ = node->name();
    const calls::Scene scene{.sight = call.sight,
                             .printed = printed,
                             .in_optimizer = places.is_in_optimizer(),
                             .grad_mode = c10::GradMode::is_enabled(),
                             .gpu = call.cuda ? std::max<int>(call.cuda->index(), 0) : -1,
                             .next_node = at::sequence_number::peek(),
                             .within = call.within.value_or(call.op),
                             .lead = call.lead,
                             .lead_extent = call.lead_extent,
                             .file = bytes_of(site.file),
                             .line = site.line,
                             .module = bytes_of(site.module),
                             .backward = bytes_of(backward_)};
    open_ = samebits_calls_begin(call.op, &scene, data.data(), data.size());
  }
  RecordedCall(const RecordedCall&) = delete;
  RecordedCall& operator=(const RecordedCall&) = delete;
  ~RecordedCall() override { samebits_calls_close(open_); }

  bool admit(std::uint64_t signature, std::uint64_t elements) override {
    return printed_ && open_ != nullptr && samebits_calls_admit(open_, op_, signature, elements);
  }

  void ends(Inputs inputs, Inputs returned) override {
    if (open_ == nullptr) return;
    std::vector<Datum>& data = fresh_data();
    for (std::size_t i = 0; i < returned.size(); ++i) {
      const std::size_t slot = slots_.arguments + i;
      if ((slots_.traits.at(slot) & calls::kChanged) == 0) add_data(returned[i], slot, data);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) add_data(inputs[i], i, data);
    for (const auto& [slot, value] : held_) {
      const bool matters = is_opaque_ || (slots_.traits[slot] & calls::kChanged) != 0;
      if (inputs.empty() && matters) add_data(value, slot, data);
    }
    const at::Tensor state = generator_ ? add_state(data) : at::Tensor();
    if (samebits_calls_end(open_, data.data(), data.size())) step_is_over = true;
  }

 private:
  bool choose_generator(const Beginning& call) {
    if (!slots_.random) return false;
    const at::Generator& usual = at::globalContext().defaultGenerator(call.cuda.value_or(at::kCPU));
    const bool is_given = slots_.generator && call.inputs[*slots_.generator].isGenerator() &&
                          call.inputs[*slots_.generator].toGenerator().defined();
    generator_ = is_given ? call.inputs[*slots_.generator].toGenerator() : usual;
    if (*generator_ == usual) default_device_ = usual.device().str();
    return true;
  }

  // The Datum lasts as long as what is returned.
  at::Tensor add_state(std::vector<Datum>& data) {
    const std::scoped_lock lock(generator_->mutex());
    at::Tensor state = generator_->get_state();
    const auto address = reinterpret_cast<std::int64_t>(generator_->unsafeGetGeneratorImpl());
    data.push_back({.kind = Datum::Kind::generator,
                    .integer = default_device_.empty() ? address : 0,
                    .text = bytes_of(default_device_),
                    .view = view_of(state).value()});
    return state;
  }

  const Slots& slots_;
  std::uint32_t op_;
  bool printed_;
  bool is_opaque_;
  c10::SmallVector<std::pair<std::size_t, c10::IValue>, 8> held_;
  std::optional<at::Generator> generator_;
  std::string default_device_;
  std::string backward_;
  void* open_ = nullptr;
};

class Recording final : public Observer, public Follower {
 public:
  Follower* follower() override { return this; }

  std::uint32_t meet(const Operator& op, Handling& handling) override {
    return samebits_calls_meet(bytes_of(Packer()(op)), &handling);
  }
  bool admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements) override {
    return is_programs_thread() && samebits_calls_admit(nullptr, op, signature, elements);
  }
  void judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
             const Place& /*place*/) override {
    samebits_calls_judge(signature, bytes_of(Packer()(call, results)));
  }
  void unseen(const char* kind, const std::string& name) override {
    if (kind == unseen::kCompiled) samebits_calls_lose_sight();
    samebits_calls_unseen(kind, name.c_str());
  }
  void made_nodes(std::uint64_t first, std::uint64_t end) override {
    places_.made_nodes(first, end);
  }
  void range_begins(std::string_view name) override { places_.range_begins(name); }
  void range_ends(std::string_view name) override { places_.range_ends(name); }

  // The caller holds the tables' mutex.
  bool name_slots(std::uint32_t op, const Operator& met,
                  const std::vector<SlotName>& names) override {
    Slots& slots = slots_[op];
    slots.random = met.random;
    slots.allocates = met.name.find("empty") != std::string::npos;
    Packer packer;
    for (const auto& [name, traits] : names) {
      if (name == "generator") slots.generator = slots.traits.size();
      if ((traits & calls::kReturned) == 0) ++slots.arguments;
      slots.traits.push_back(traits);
      packer(name, std::int64_t{traits});
    }
    return samebits_calls_name_slots(op, bytes_of(packer));
  }

  std::unique_ptr<Followed> begins(const Beginning& call) override {
    if (end_of_step != nullptr && c10::GradMode::is_enabled() &&
        std::ranges::any_of(call.inputs, [](const c10::IValue& input) {
          return input.isTensor() && input.toTensor().defined() && input.toTensor().requires_grad();
        })) {
      end_awaited_step();
    }
    const Slots* slots = nullptr;
    {
      const std::scoped_lock lock(table_mutex());
      slots = &slots_.at(call.op);
    }
    return std::make_unique<RecordedCall>(*slots, call, places_, is_programs_thread());
  }

  void function_begins(Inputs inputs) override {
    static const std::uint32_t op = [this] {
      const Operator function{.name = calls::kFunction};
      Handling handling{};
      const std::scoped_lock lock(table_mutex());
      const std::uint32_t number = meet(function, handling);
      name_slots(number, function, {{"inputs"}});
      return number;
    }();
    c10::impl::GenericList tensors(c10::AnyType::get());
    for (const c10::IValue& input : inputs) {
      if (input.isTensor()) tensors.push_back(input);
    }
    const c10::IValue list(tensors);
    begins({.op = op, .inputs = list, .sight = calls::Sight::idle});
  }

  void rests() override {
    Places::forget_call();
    if (std::exchange(step_is_over, false)) end_awaited_step();
  }
  void node_runs(std::uint64_t node) override { samebits_calls_node_runs(node); }

 private:
  Places places_;
  std::unordered_map<std::uint32_t, Slots> slots_;
};

}  // namespace

// Records until the process ends, forks and all. Returns null, or why it cannot.
extern "C" [[gnu::visibility("default")]] const char* samebits_record_calls() {
  if (const char* complaint = samebits_calls_start(hook_services(), reading_services())) {
    return complaint;
  }
  start_watching(*new Recording);
  return nullptr;
}

// Makes Items of tensors. `names` ends each with a zero. Sets the address of each tensor that could
// be read to null, and returns how many could not.
extern "C" [[gnu::visibility("default")]] std::int64_t samebits_record_tensors(
    int role, const char* names, c10::TensorImpl** tensors, std::int64_t count, bool after) {
  const Unwatched unwatched;
  std::int64_t unread = 0;
  for (c10::TensorImpl*& address : std::span(tensors, static_cast<std::size_t>(count))) {
    const c10::IValue tensor = tensor_at(address);
    if (const std::optional<calls::View> view = view_of(tensor.toTensor())) {
      samebits_calls_item(role, names, &*view, after);
      address = nullptr;
    } else {
      ++unread;
    }
    names += std::string_view(names).size() + 1;
  }
  return unread;
}

// While it is paused, this thread's calls are not recorded.
extern "C" [[gnu::visibility("default")]] void samebits_record_pause(bool paused) {
  thread_local std::list<Unwatched> pauses;
  if (paused) {
    pauses.emplace_back();
  } else {
    pauses.pop_back();
  }
}

// `end` is called once, as the step ends. Null withdraws it.
extern "C" [[gnu::visibility("default")]] void samebits_record_await_step(void (*end)()) {
  end_of_step = end;
}

extern "C" [[gnu::visibility("default")]] void samebits_record_extensions() {
  const std::string custom(unseen::kCustom);
  for (const std::string& name : loaded_extensions()) {
    samebits_calls_unseen(custom.c_str(), name.c_str());
  }
}

}  // namespace samebits::hook
