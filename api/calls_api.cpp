// The functions of core/calls_abi.h, and two for record/startup/torch_calls.py. Only judging leaves
// the program's floating-point environment: changing it would cost more than most calls.

#include "api/recording.h"
#include "api/serving.h"
#include "core/calls_abi.h"
#include "core/packet.h"
#include "record/calls/judging.h"
#include "record/calls/scribe.h"
#include "trace/handling.h"

namespace samebits {
namespace {

using record::OpenCall;
using record::Recorder;
using record::Scribe;

Scribe* scribe = nullptr;  // never destroyed, since threads may outlive static destructors
calls::Services reading_services;
HookServices judging_services;
thread_local Scribe::Ticket last_ticket;

// Whatever goes wrong must neither reach the program nor pass in silence.
template <class Work>
void or_gap(Work work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    with_recorder([&](Recorder& recorder) {
      recorder.note_gap("calls that could not be recorded", error.what());
    });
  }
}

template <class Work>
void with_scribe(Work work) noexcept {
  or_gap([&] {
    const std::scoped_lock lock(Recorder::current()->mutex);
    work();
  });
}

}  // namespace
}  // namespace samebits

using namespace samebits;

const char* samebits_calls_start(HookServices judging, calls::Services reading) {
  return with_recorder([&](Recorder& recorder) {
    reading_services = reading;
    judging_services = Serving::as_program(judging);
    scribe = new Scribe(recorder, reading);
    recorder.add(*scribe);
  });
}

void samebits_calls_summarise(const calls::View* view, calls::Wants wants, calls::Team team,
                              calls::Summary* summary) {
  or_gap([&] { *summary = record::summary_of(*view, wants, team); });
}

std::uint32_t samebits_calls_meet(HookBytes op, Handling* handling) {
  std::uint32_t number = 0;
  *handling = Handling::look_inside;
  with_scribe([&] {
    const Operator met = Unpacker({op.data, op.size}).op();
    number = scribe->meet(met);
    *handling = handling_of(met);
  });
  return number;
}

bool samebits_calls_name_slots(std::uint32_t op, HookBytes slots) {
  bool matters = false;
  with_scribe([&] {
    record::Habits& habits = scribe->habits_of(op);
    for (Unpacker packet({slots.data, slots.size}); !packet.at_end();) {
      std::string name = packet.text();
      habits.add_slot(std::move(name), static_cast<int>(packet.integer()));
    }
    matters = habits.effect != record::Effect::nothing;
  });
  return matters;
}

void* samebits_calls_begin(std::uint32_t op, const calls::Scene* scene,
                           const calls::Datum* arguments, std::size_t count) {
  std::unique_ptr<OpenCall> call;
  std::vector<void*> dead;
  bool begun = false;
  with_scribe([&] {
    call = std::make_unique<OpenCall>();
    if (scribe->ledger().is_crowded()) scribe->ledger().sweep(dead);
    scribe->begin(*call, op, *scene, {arguments, count});
    if (scribe->wants_description(*call)) {
      const std::string device = record::device_name(scene->gpu);
      scribe->describe(device, record::description_of(device, judging_services));
    }
    begun = true;
  });
  for (void* storage : dead) reading_services.release(storage);
  if (!begun) samebits_calls_close(call.release());
  return call.release();
}

bool samebits_calls_admit(const void* call, std::uint32_t op, std::uint64_t signature,
                          std::uint64_t elements) {
  bool admitted = false;
  with_scribe([&] {
    admitted = scribe->admit(static_cast<const OpenCall*>(call), op, signature, elements);
  });
  return admitted;
}

bool samebits_calls_end(void* call, const calls::Datum* results, std::size_t count) {
  bool updated_all = false;
  last_ticket = {};
  with_scribe([&] {
    const std::size_t before = scribe->ticket().calls;
    updated_all = scribe->end(*static_cast<OpenCall*>(call), {results, count});
    if (scribe->ticket().calls > before) last_ticket = scribe->ticket();
  });
  return updated_all;
}

void samebits_calls_close(void* call) {
  const std::unique_ptr<OpenCall> open(static_cast<OpenCall*>(call));
  if (open != nullptr) with_scribe([&] { scribe->close(*open); });
}

// Without the lock, since a rerun may wait for Python's.
void samebits_calls_judge(std::uint64_t signature, HookBytes call) {
  const Serving serving;
  or_gap([&] {
    audit::Schedule::Turn turn;
    with_scribe([&] { turn = scribe->sampler().take_turn(signature); });
    Unpacker packet({call.data, call.size});
    const OperatorCall made = packet.call();
    std::optional<Judgement> judgement = record::judgement_of(
        signature, made, packet.values(), judging_services, turn, Recorder::current()->options());
    if (judgement) with_scribe([&] { scribe->attach(last_ticket, std::move(*judgement)); });
  });
}

void samebits_calls_node_runs(std::uint64_t node) {
  with_scribe([&] { scribe->node_runs(node); });
}

void samebits_calls_unseen(const char* kind, const char* name) {
  with_scribe([&] { Recorder::current()->note_gap(kind, name); });
}

void samebits_calls_lose_sight() {
  with_scribe([] { scribe->lose_sight(); });
}

void samebits_calls_item(int role, const char* name, const calls::View* view, bool after) {
  const DefaultEnvironment environment;
  with_scribe([&] { scribe->enter(static_cast<record::Role>(role), name, *view, after); });
}

extern "C" const char* samebits_record_name_generator(std::int64_t address, const char* name) {
  return with_recorder([&](Recorder&) { scribe->name_generator(address, name); });
}

extern "C" const char* samebits_record_await_updates() {
  return with_recorder([](Recorder&) { scribe->await_updates(); });
}
