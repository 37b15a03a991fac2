// The tensors that are the training's state, as Items, and their names on the calls' prints.
#pragma once

#include "record/calls/ledger.h"
#include "record/recorder.h"

namespace samebits::record {

inline Spot spot_of(const Memory& memory, const View& view) {
  return {memory.serial, view.offset * element_bytes(view)};
}

// A `stamp` tells a step from every other of this process.
class Holdings {
 public:
  Holdings(Recorder& recorder, Ledger& ledger) : recorder_(recorder), ledger_(ledger) {}

  void enter(Role role, std::string_view name, const View& view, bool after, std::uint64_t stamp);
  // Before the training writes to what may be state.
  void keep_as_found(Memory& memory, const View& view, std::uint64_t stamp);
  // A call has read it.
  void note_use(Memory& memory, std::uint64_t stamp);

  // From now on `note_update` says when the last of this step's parameters has been written.
  void await_updates();
  bool note_update(const Spot& spot);

  // These two need `settle` first.
  void settle(bool saw_every_use);
  [[nodiscard]] Text name_at(const Spot& spot) const;
  void add_name(const Spot& spot, Text name);
  void clear();

 private:
  struct Held {
    Spot spot;
    std::int64_t end;  // the byte after its last
    Role role;
    Text name;
    bool awaited = false;
  };

  Recorder& recorder_;
  Ledger& ledger_;
  std::vector<Held> held_;
  std::vector<std::uint64_t> used_;  // serials
  std::size_t awaited_ = 0;
};

}  // namespace samebits::record
