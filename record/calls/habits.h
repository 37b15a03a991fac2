// What a recording has to know of an operator, beyond what its schema says.
#pragma once

#include <string>
#include <vector>

#include "core/operator_call.h"

namespace samebits::record {

// What a call does with an argument, or with something that it returns.
enum class Use : std::uint8_t {
  ignored,  // it says where or how to compute, or it is the generator
  shape,    // the tensor's values are not read
  read,
  spoilt,       // read, and perhaps left in any state
  updated,      // read and written
  statistics,   // read, and perhaps written unannounced
  overwritten,  // written, whatever it held
  scratch,      // it may keep whatever the allocator left there
};

struct Slot {
  std::string name;
  Use use = Use::read;
  bool returned = false;
  bool shown = false;  // its numbers cannot be training data
};

enum class Effect : std::uint8_t {
  computes,
  copies,     // one tensor, perhaps into another format
  allocates,  // as `empty` does
  lifts,      // it takes over values that were written from Python or NumPy
  receives,   // it puts a tensor on a given storage, perhaps another process's
  exchanges,  // a collective: other processes read and write its tensors after it has returned
  applies,    // a function of the program's own, whose calls autograd does not see
  nothing,
};

struct Habits {
  explicit Habits(const Operator& op);
  // `traits` are those of calls::SlotTrait. The arguments come first.
  void add_slot(std::string slot_name, int traits);

  Operator op;
  std::string full_name;
  std::uint64_t name_hash;  // the same for every overload
  Effect effect;
  bool moves;
  bool is_layer;  // in a module, it applies weights
  std::vector<Slot> slots;
};

}  // namespace samebits::record
