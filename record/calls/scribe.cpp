// The Scribe's steps, prints and judgements. flow.cpp follows values through a call.
#include "record/calls/scribe.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace samebits::record {
namespace {

Text text_in(HookBytes bytes) { return {bytes.data, bytes.size}; }

// A cast may round.
bool only_moves(const OpenCall& call, std::span<const OpenCall::Operand> outputs) {
  return call.habits->moves && std::ranges::none_of(call.inputs, [&](const auto& input) {
           return is_float(input.format) && !outputs.empty() && input.format != outputs[0].format;
         });
}

Stage stage_of(const OpenCall* call, bool has_trained) {
  if (call == nullptr) return has_trained ? Stage::forward : Stage::set_up;
  if (call->phase == Phase::optimizer) return Stage::optimizer;
  if (call->phase == Phase::backward) return Stage::backward;
  if (call->records) return Stage::forward;
  return call->habits->moves ? Stage::moving : Stage::set_up;
}

}  // namespace

std::string device_name(std::int32_t gpu) {
  return gpu < 0 ? "cpu" : "cuda:" + std::to_string(gpu);
}

Scribe::Scribe(Recorder& recorder, const calls::Services& services)
    : recorder_(recorder),
      ledger_(services, recorder.folder() / "lineages"),
      first_process_(getpid()) {
  begin_step();
}

std::uint32_t Scribe::meet(const Operator& op) {
  habits_.emplace_back(op);
  return static_cast<std::uint32_t>(habits_.size() - 1);
}

void Scribe::name_generator(std::int64_t address, std::string name) {
  generator_names_[address] = std::move(name);
}

// Switches are usually set by then.
void Scribe::note_training() {
  if (!std::exchange(has_trained_, true)) described_.clear();
}

void Scribe::node_runs(std::uint64_t node) {
  note_training();
  batches_.node_runs(node);
  // Once OpenMP has started its threads, it hangs in any fork. A backward pass will have started
  // them, if its tensors are large.
  ledger_.uses_threads = !is_fork_;
}

void Scribe::lose_sight() {
  if (!std::exchange(is_blind_, true)) ++ledger_.blindness;
}

void Scribe::enter(Role role, std::string_view name, const View& view, bool after) {
  holdings_.enter(role, name, view, after, stamp_);
}

Text Scribe::form_text(const View& view) {
  const std::uint64_t hash = form_hash(view);
  auto& [known, text] = forms_[(hash >> 1) % forms_.size()];
  if (std::exchange(known, hash) != hash) text = recorder_.keep(form_of(view));
  return text;
}

// Half of the room is kept for the training.
bool Scribe::has_room() const {
  return recorder_.step().calls.size() < (has_trained_ ? kMostCalls : kMostCalls / 2);
}

void Scribe::print(const OpenCall& call) {
  Step& step = recorder_.step();
  if (!has_room()) {
    ++step.further_calls;
    for (const auto& output : outputs_) {
      step.further_hash = chained(step.further_hash, output.look.hash);
    }
    return;
  }
  const calls::Scene& scene = call.scene;
  const bool is_backward = call.phase == Phase::backward;
  step.calls.push_back({.operation = call.habits->full_name,
                        .within = is_backward ? Text() : habits_.at(scene.within).op.name,
                        .phase = call.phase,
                        .moves = only_moves(call, outputs_),
                        .device = recorder_.keep(device_name(scene.gpu)),
                        .source = recorder_.keep(text_in(scene.file), scene.line),
                        .module = recorder_.keep(text_in(scene.module)),
                        .backward = recorder_.keep(text_in(scene.backward)),
                        .arguments = call.arguments,
                        .options = call.options,
                        .first_tensor = static_cast<std::uint32_t>(step.tensors.size()),
                        .input_count = static_cast<std::uint32_t>(call.inputs.size()),
                        .output_count = static_cast<std::uint32_t>(outputs_.size()),
                        .draw = call.draw});
  for (const auto* operands : {&call.inputs, &std::as_const(outputs_)}) {
    for (const OpenCall::Operand& operand : *operands) {
      const auto& [recipe, descent] = operand.look.lineage;
      step.tensors.push_back({.hash = operand.look.hash,
                              .recipe = descent.learned ? 0 : recipe,
                              .form = operand.form,
                              .descent = descent});
      spots_.push_back(operand.spot);
    }
  }
}

bool Scribe::admit(const OpenCall* call, std::uint32_t op, std::uint64_t signature,
                   std::uint64_t elements) {
  if (!has_room()) return false;
  return sampler_->admit(
      recorder_.options(),
      {recorder_.step().number, stage_of(call, has_trained_), op, signature, elements});
}

// A call that only calls others has no print. Its fault goes to the last of those, unless one of
// them has a fault that accounts for it.
void Scribe::attach(const Ticket& ticket, Judgement judgement) {
  if (ticket.stamp != stamp_ || ticket.calls == 0) return;
  Step& step = recorder_.step();
  CallPrint& call = step.calls.at(ticket.calls - 1);
  const bool is_own = !call.judgement && (call.operation == judgement.operation ||
                                          call.operation.starts_with(judgement.operation + "."));
  if (!is_own && !is_fault(&judgement)) return;
  for (std::size_t i = ticket.calls; !is_own && i-- > 0;) {
    const CallPrint& part = step.calls[i];
    if (part.within != call.within || part.source.line != call.source.line) break;
    if (is_fault(step.judgement(part))) return;
  }
  call.judgement = step.judgements.size();
  step.judgements.push_back(std::move(judgement));
}

bool Scribe::wants_description(const OpenCall& call) {
  const std::int64_t step = recorder_.step().number;
  if (call.scene.sight == calls::Sight::idle ||
      std::ranges::count(described_, call.scene.gpu) > 0) {
    return false;
  }
  described_.push_back(call.scene.gpu);
  return std::has_single_bit(static_cast<std::uint64_t>(step)) ||
         recorder_.options().judges_all_of(step) || devices_ == nullptr ||
         !devices_->contains(device_name(call.scene.gpu));
}

void Scribe::describe(const std::string& device, Description description) {
  using Devices = std::map<std::string, Description, std::less<>>;
  Devices all = devices_ == nullptr ? Devices() : *devices_;
  all[device] = std::move(description);
  if (devices_ == nullptr || all != *devices_) devices_ = std::make_shared<Devices>(std::move(all));
}

void Scribe::complete(Step& step) {
  holdings_.settle(has_trained_ && !is_blind_ && !had_opaque_call_);
  std::vector<std::pair<Spot, Text>> batch;
  batches_.complete(
      recorder_, [&](const auto& origin) { return !holdings_.name_at(origin.spot).empty(); },
      [&](const auto& origin, Text name) { batch.emplace_back(origin.spot, name); });
  for (const auto& [where, name] : batch) holdings_.add_name(where, name);
  for (std::size_t i = 0; i < std::min(spots_.size(), step.tensors.size()); ++i) {
    step.tensors[i].name = holdings_.name_at(spots_[i]);
  }
  step.devices = devices_;
  begin_step();
}

void Scribe::restart() {
  sampler_.emplace();
  is_fork_ = getpid() != first_process_;
  ledger_.uses_threads = false;
  begin_step();
}

void Scribe::begin_step() {
  ++stamp_;
  has_trained_ = had_opaque_call_ = false;
  described_.clear();
  spots_.clear();
  forms_ = {};
  holdings_.clear();
  batches_.clear();
  ledger_.distrust();
}

}  // namespace samebits::record
