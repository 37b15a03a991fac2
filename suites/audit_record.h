// What an audit of a user's program measured. Its size follows the operators, not the calls.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "verdict/verdict.h"

namespace samebits {

// Each part is empty where it is unknown.
struct CallSite {
  std::string file;
  std::uint64_t line = 0;
  std::string module;
  std::string backward;  // the autograd node that made the call; the line is then the forward one
};

struct AuditedTensor {
  std::string name;  // "self", "tensors[2]"
  std::string format;
  Shape shape;
  Shape strides;
  double largest = 0;  // of the finite magnitudes
  bool finite = true;
};

// The calls of one operator with one verdict, graver than `rounding`, and one cause. But for the
// counts and `elsewhere`, it describes the first of them.
struct AuditFinding {
  Judgement judgement;
  std::string backend;
  std::uint64_t calls = 0;
  std::uint64_t step = 1;
  std::uint64_t last_step = 1;
  CallSite site;
  std::vector<CallSite> elsewhere;  // the first few
  std::vector<AuditedTensor> tensors;
  Facts arguments;         // the others, as Python spells them
  bool on_probe = false;   // the judgement is about other values in the same kernel
  std::string within;      // an operator that called this one, and was spoilt by it
  std::string reproducer;  // a script's path
  std::string not_saved;   // why there is none
};

struct CallCounts {
  std::uint64_t seen = 0;
  // Each judged call is in one of these three.
  std::uint64_t by_rule = 0;
  std::uint64_t by_estimate = 0;
  std::uint64_t by_neither = 0;
  std::uint64_t sampled = 0;  // judged on a part of their outputs
  std::uint64_t exact = 0;
  std::uint64_t rounded = 0;

  [[nodiscard]] std::uint64_t judged() const { return by_rule + by_estimate + by_neither; }
};

struct AuditedOperator {
  std::string name;
  bool arithmetic = true;  // else it only moves, casts or fills data
  CallCounts calls;
};

struct Unseen {
  std::string kind;  // "compiled graphs"
  std::uint64_t count = 0;
  std::vector<std::string> examples;
};

struct AuditRecord {
  std::vector<std::string> command;
  std::string failure;  // "exited with status 3"; empty if the program ended well
  std::uint64_t processes = 0;
  std::vector<AuditedOperator> operators;
  std::vector<AuditFinding> findings;
  std::vector<Unseen> unseen;
};

}  // namespace samebits
