// One kernel's answers at one shape: to the caller's inputs, and to probes.
#pragma once

#include <vector>

#include "verdict/expectation.h"

namespace samebits {

// An input on which a kernel goes wrong.
struct Counterexample {
  Call call;
  Tensors outputs;
  Judgement judgement;
};

struct TrialResult {
  Tensors outputs;  // of the first run
  bool repeatable = true;
  Errors errors;
  // One for each distinct result of the call, and one for each probe that found something.
  std::vector<Judgement> judgements;
};

class Hearing {
 public:
  Hearing(const Call& call, const Kernel& kernel, Effort effort);

  void put_call(Expectation& expectation, int runs);
  void put_probe(const Probe& probe, Expectation& expectation);
  // A probe at another shape could have failed, and did not.
  void vouch() { vouched_ = true; }

  [[nodiscard]] bool is_vouched_for() const { return vouched_; }
  [[nodiscard]] bool found_bug() const;
  // The first for each verdict and cause.
  [[nodiscard]] const std::vector<Counterexample>& findings() const { return findings_; }
  [[nodiscard]] TrialResult result() const;

 private:
  void note(Counterexample finding);
  bool is_worth_a_hunt(const Probe& probe, const Judgement& judgement);
  [[nodiscard]] bool ignores_change(const Probe& probe, const Tensors& outputs) const;

  Call call_;
  Kernel kernel_;
  Effort effort_;
  Traits traits_;
  TrialResult own_;  // on the caller's inputs
  std::vector<Judgement> from_probes_;
  std::vector<Counterexample> findings_;
  bool vouched_ = false;
  int narrow_hunts_ = 0;
};

// What a blind bound comes to, once a probe could have failed and did not.
void vouch_for(Judgement& judgement);

// Drops the findings that another one accounts for.
void keep_root_causes(std::vector<Judgement>& judgements);

}  // namespace samebits
