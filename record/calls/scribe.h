// Writes a process's calls into its steps. Its methods need the Recorder's mutex.
#pragma once

#include <deque>
#include <unordered_map>

#include "record/calls/arguments.h"
#include "record/calls/batches.h"
#include "record/calls/open_call.h"
#include "record/calls/sampler.h"

namespace samebits::record {

// The methods are those of core/calls_abi.h.
class Scribe final : public Contributor {
 public:
  // Which print a judgement belongs to.
  struct Ticket {
    std::uint64_t stamp = 0;
    std::size_t calls = 0;  // of the step, up to and with it
  };

  Scribe(Recorder& recorder, const calls::Services& services);

  std::uint32_t meet(const Operator& op);
  [[nodiscard]] Habits& habits_of(std::uint32_t op) { return habits_.at(op); }
  void name_generator(std::int64_t address, std::string name);

  void begin(OpenCall& call, std::uint32_t op, const calls::Scene& scene, Data arguments);
  // Returns whether it updated the last of the awaited parameters.
  bool end(OpenCall& call, Data results);
  void close(const OpenCall& call);
  void node_runs(std::uint64_t node);
  void lose_sight();

  void enter(Role role, std::string_view name, const View& view, bool after);
  void await_updates() { holdings_.await_updates(); }

  bool admit(const OpenCall* call, std::uint32_t op, std::uint64_t signature,
             std::uint64_t elements);
  [[nodiscard]] Sampler& sampler() { return *sampler_; }
  [[nodiscard]] Ticket ticket() const { return {stamp_, recorder_.step().calls.size()}; }
  void attach(const Ticket& ticket, Judgement judgement);

  // Whether the device's description is due, as switches may have changed.
  bool wants_description(const OpenCall& call);
  void describe(const std::string& device, Description description);

  [[nodiscard]] Ledger& ledger() { return ledger_; }

  void complete(Step& step) override;
  void restart() override;

 private:
  void read_arguments(OpenCall& call, Data arguments);
  void read_input(OpenCall& call, const calls::Datum& datum, bool initialises);
  void note_batch(OpenCall& call, Data arguments);
  std::optional<Origin> origin_of(const OpenCall& call, const OpenCall::Operand& input,
                                  const View& view);
  void end_draw(OpenCall& call, Data results);
  void end_unseen(const OpenCall& call, const View& view);
  std::uint64_t hash_of_output(const OpenCall& call, Memory& memory, const View& view);
  OpenCall::Operand write_output(const OpenCall& call, const calls::Datum& datum, std::size_t nth);
  void print(const OpenCall& call);
  [[nodiscard]] bool has_room() const;
  Text form_text(const View& view);
  void note_training();
  void begin_step();

  Recorder& recorder_;
  Ledger ledger_;
  Holdings holdings_{recorder_, ledger_};
  Batches batches_;
  std::optional<Sampler> sampler_{std::in_place};
  std::deque<Habits> habits_;
  std::unordered_map<std::int64_t, std::string> generator_names_;
  std::shared_ptr<const std::map<std::string, Description, std::less<>>> devices_;
  int first_process_;
  bool is_fork_ = false;
  bool is_blind_ = false;

  // Of the step that is under way.
  std::uint64_t stamp_ = 0;
  bool has_trained_ = false;
  bool had_opaque_call_ = false;
  std::vector<std::int32_t> described_;
  std::vector<Spot> spots_;  // one for each TensorPrint
  std::array<std::pair<std::uint64_t, Text>, 256> forms_;

  std::vector<OpenCall::Operand> outputs_;
  std::string text_;
};

// "cpu", "cuda:0"
std::string device_name(std::int32_t gpu);

}  // namespace samebits::record
