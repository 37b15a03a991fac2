// How the Scribe follows values from a call's arguments to its results.
#include <unistd.h>

#include <algorithm>

#include "record/calls/scribe.h"
#include "record/simulated_gpu.h"

namespace samebits::record {
namespace {

using calls::Sight;
using Kind = calls::Datum::Kind;

bool is_read(Use use) { return use >= Use::read && use <= Use::statistics; }
bool is_written(Use use) { return use >= Use::updated; }

void add_to(Lineage& lineage, const Lineage& more) {
  lineage.recipe =
      lineage.recipe == 0 || more.recipe == 0 ? 0 : chained(lineage.recipe, more.recipe);
  lineage.descent.learned = lineage.descent.learned || more.descent.learned;
  lineage.descent.drawn = lineage.descent.drawn || more.descent.drawn;
}

Phase phase_of(const calls::Scene& scene, bool records) {
  if (scene.backward.size > 0) return Phase::backward;
  return scene.in_optimizer && !records ? Phase::optimizer : Phase::forward;
}

bool is_seen_through(const OpenCall& call) {
  return call.scene.sight == Sight::open || call.scene.sight == Sight::opaque;
}

}  // namespace

void Scribe::begin(OpenCall& call, std::uint32_t op, const calls::Scene& scene, Data arguments) {
  call.habits = &habits_.at(op);
  call.scene = scene;
  call.stamp = stamp_;
  if (is_seen_through(call)) ++ledger_.blindness;
  // A worker's other thread copies what it sends, at no set time.
  if (recorder_.part().kind == PartKind::worker && gettid() != getpid()) call.scene.printed = false;
  const Effect effect = call.habits->effect;
  if (scene.sight == Sight::idle && effect != Effect::copies && effect != Effect::applies) return;
  call.records = scene.grad_mode && std::ranges::any_of(arguments, [](const calls::Datum& datum) {
                   return datum.view.requires_grad;
                 });
  call.phase = phase_of(scene, call.records);
  const bool in_module = scene.module.size > 0;
  if (call.records && in_module) note_training();
  call.trains = call.phase != Phase::optimizer && (in_module || has_trained_);
  had_opaque_call_ =
      had_opaque_call_ || (scene.sight == Sight::opaque && effect != Effect::exchanges);

  call.arguments = hash_of_arguments(*call.habits, arguments);
  call.lineage.recipe = chained(call.habits->name_hash, call.arguments);
  call.unwanted = unwanted_results(*call.habits, arguments);
  call.lags = scene.gpu >= 0 && is_set(*call.habits, arguments, "non_blocking");
  text_.clear();
  append_options(*call.habits, arguments, text_);
  call.options = recorder_.keep(text_);
  call.is_modelled = in_module && call.habits->is_layer;
  read_arguments(call, arguments);
  if (call.phase == Phase::forward && scene.printed) note_batch(call, arguments);
  if (call.phase != Phase::forward && call.lineage.descent.learned) call.lineage.recipe = 0;
}

void Scribe::read_arguments(OpenCall& call, Data arguments) {
  const bool exchanges = call.habits->effect == Effect::exchanges;
  call.inputs.reserve(arguments.size());
  for (const calls::Datum& datum : arguments) {
    const Use use = call.habits->slots.at(datum.slot).use;
    if (datum.kind == Kind::generator) {
      const auto named = generator_names_.find(datum.integer);
      const std::string_view device(datum.text.data, datum.text.size);
      std::string name = named != generator_names_.end() ? named->second : "";
      if (datum.integer == 0) name = device == "cpu" ? "torch" : "torch " + std::string(device);
      call.draw = {.generator = recorder_.keep(name), .before = summary_of(datum.view, {}).hash};
    } else if (datum.kind == Kind::unreadable) {
      add_to(call.lineage, {.descent = {.learned = datum.view.requires_grad}});
    } else if (datum.kind == Kind::tensor && !exchanges && is_read(use)) {
      read_input(call, datum,
                 is_written(use) && !call.records && !call.trains && call.phase == Phase::forward);
    }
  }
  for (const calls::Datum& datum : arguments) {
    const Use use = call.habits->slots.at(datum.slot).use;
    if (datum.kind != Kind::tensor || !is_written(use) || exchanges) continue;
    Memory& memory = ledger_.memory_of(datum.view);
    const bool loads = use == Use::overwritten && !call.lineage.descent.learned;
    const bool is_untracked_forward = call.trains && call.phase == Phase::forward && !call.records;
    const bool may_be_state =
        memory.is_state || recorder_.step().number == 1 || !memory.lineage.descent.drawn;
    if (loads || call.phase == Phase::optimizer) {
      memory.found_in = 0;
    } else if (use == Use::statistics || (is_untracked_forward && may_be_state)) {
      holdings_.keep_as_found(memory, datum.view, stamp_);
    }
    ledger_.prepare(memory, datum.view);
  }
}

void Scribe::read_input(OpenCall& call, const calls::Datum& datum, bool initialises) {
  const View& view = datum.view;
  Memory& memory = ledger_.memory_of(view);
  if (view.requires_grad && !initialises) memory.lineage.descent.learned = true;
  const bool selects = call.habits->moves && call.habits->effect != Effect::copies &&
                       !memory.lineage.descent.learned;
  const Look look = ledger_.read(memory, view, selects);
  call.is_modelled = call.is_modelled || memory.is_modelled;
  // Building a model reads its tensors too.
  if (call.trains || call.records || call.phase != Phase::forward || recorder_.step().number > 1) {
    holdings_.note_use(memory, stamp_);
  }
  const bool is_updated = is_written(call.habits->slots[datum.slot].use);
  // A kernel that computes with undefined values has been told to disregard them, as by beta=0.
  if (!look.defined && (call.habits->moves || is_updated)) call.reads_undefined = true;
  const bool spared = look.defined && look.hash == 0 && memory.content == Memory::Content::outside;
  call.spared = call.spared || spared;
  add_to(call.lineage, spared ? Lineage{1, look.lineage.descent} : look.lineage);
  call.inputs.push_back({&memory, spot_of(memory, view), look, form_text(view), datum.slot,
                         covers_storage(view) ? geometry_of(view) : 0, view.format});
}

// Attention is tagged as random for its dropout alone.
void Scribe::end_draw(OpenCall& call, Data results) {
  const auto generator = std::ranges::find(results, Kind::generator, &calls::Datum::kind);
  if (!call.draw || generator == results.end()) return call.draw.reset();
  call.draw->after = summary_of(generator->view, {}).hash;
  if (const std::optional<Draw> simulated = take_simulated_draw()) call.draw = simulated;
  if (call.draw->after == call.draw->before) return call.draw.reset();
  add_to(call.lineage, {call.draw->before, {.drawn = true}});
}

// For a tensor that the call may have written, or that it has not finished with.
void Scribe::end_unseen(const OpenCall& call, const View& view) {
  Memory& memory = ledger_.memory_of(view);
  const bool in_module = call.scene.module.size > 0;
  switch (call.habits->effect) {
    case Effect::allocates:
      return Ledger::replace(memory, Memory::Content::unwritten, {.recipe = 1});
    case Effect::lifts:
      memory.made_in_module = in_module;
      if (memory.content != Memory::Content::unwritten) return;
      return Ledger::replace(memory, Memory::Content::outside, {.descent = {.outside = true}});
    case Effect::receives:
      return ledger_.receive(memory, view);
    case Effect::exchanges: {
      // What the other processes add is compared in their own Parts.
      memory.exposed = true;
      const bool is_made = memory.content == Memory::Content::made;
      const Descent descent{memory.lineage.descent.learned, memory.lineage.descent.drawn, !is_made};
      return Ledger::replace(memory, is_made ? memory.content : Memory::Content::outside,
                             {memory.lineage.recipe, descent});
    }
    default:
      memory.made_in_module = in_module;
      Ledger::replace(
          memory, Memory::Content::outside,
          {.descent = {call.lineage.descent.learned, call.lineage.descent.drawn, true}});
  }
}

std::uint64_t Scribe::hash_of_output(const OpenCall& call, Memory& memory, const View& view) {
  if (call.lags && view.gpu < 0) {
    const bool is_copy = call.inputs.size() == 1 && call.inputs[0].form == form_text(view);
    return is_copy ? call.inputs[0].look.hash : 0;
  }
  // The step's end will ask for the sketch, and now the values are in the cache.
  return ledger_.hash_anew(memory, view,
                           memory.is_state && call.phase == Phase::optimizer &&
                               call.habits->op.name.starts_with("torch.optim."));
}

OpenCall::Operand Scribe::write_output(const OpenCall& call, const calls::Datum& datum,
                                       std::size_t nth) {
  const View& view = datum.view;
  const Slot& slot = call.habits->slots[datum.slot];
  Memory& memory = ledger_.memory_of(view);
  const auto first_returned = std::ranges::find(call.habits->slots, true, &Slot::returned);
  const auto position = &slot - std::to_address(first_returned);
  const bool is_unwanted = slot.returned && position < 64 && ((call.unwanted >> position) & 1) != 0;
  Look look{.lineage = {.recipe = 1}, .defined = false};
  if (slot.use != Use::scratch && !is_unwanted && !call.reads_undefined) {
    look = {hash_of_output(call, memory, view), call.lineage};
    add_to(look.lineage, {chained(nth, form_hash(view))});
    if (call.spared) look.lineage.recipe = look.hash;
  }
  const auto before = std::ranges::find(call.inputs, datum.slot, &OpenCall::Operand::slot);
  const bool is_copy = call.habits->effect == Effect::copies && call.inputs.size() == 1 &&
                       look.defined && call.inputs[0].look.hash == look.hash;
  if (slot.use == Use::statistics && before != call.inputs.end() &&
      before->look.hash == look.hash) {
    look = before->look;
  } else if (is_copy) {
    const OpenCall::Operand& source = call.inputs[0];
    look = source.look;
    ledger_.copy(memory, view, look, slot.returned, *source.memory,
                 covers_storage(view) && source.layout == geometry_of(view));
  } else {
    ledger_.write(memory, view, look, slot.returned);
  }
  if (slot.returned || slot.use == Use::overwritten) {
    memory.made_in_module = call.scene.module.size > 0;
    memory.origin = call.origin;
  }
  memory.is_modelled = call.is_modelled;
  if (call.phase == Phase::optimizer) memory.written_in_optimizer = stamp_;
  return {&memory, spot_of(memory, view), look, form_text(view), datum.slot, 0, view.format};
}

bool Scribe::end(OpenCall& call, Data results) {
  const Sight sight = call.scene.sight;
  const bool is_unseen =
      sight == Sight::opaque || (sight == Sight::idle && call.habits->effect != Effect::copies);
  end_draw(call, results);
  outputs_.clear();
  bool updated_all = false;
  for (const calls::Datum& datum : results) {
    if (datum.kind != Kind::tensor) continue;
    const Use use = call.habits->slots.at(datum.slot).use;
    if (is_unseen) {
      const bool may_be_written = is_written(use) || call.habits->effect == Effect::exchanges;
      if (may_be_written) end_unseen(call, datum.view);
    } else if (use == Use::spoilt) {
      ledger_.memory_of(datum.view).hashes = {};
    } else if (is_written(use)) {
      outputs_.push_back(write_output(call, datum, outputs_.size()));
      updated_all = holdings_.note_update(outputs_.back().spot) || updated_all;
    }
  }
  if (!is_unseen && sight != Sight::idle && call.scene.printed && call.stamp == stamp_) print(call);
  return updated_all;
}

void Scribe::close(const OpenCall& call) {
  if (call.habits == nullptr || !is_seen_through(call)) return;
  --ledger_.blindness;
  if (call.habits->effect != Effect::exchanges) ledger_.distrust();
}

}  // namespace samebits::record
