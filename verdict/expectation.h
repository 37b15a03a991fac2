#pragma once

#include <map>
#include <string>
#include <vector>

#include "verdict/shortfalls.h"
#include "verdict/verdict.h"

namespace samebits {

struct Assessment {
  Judgement judgement;
  Errors errors;
};

// What a result comes to whose gravest element has this fit, before any cause is sought.
Judgement judgement_of(Fit fit);

// What the rule expects of one call. Built once, it judges any number of results.
class Expectation {
 public:
  // Probes are exempt from drift: they are built to cancel.
  enum class Role : std::uint8_t { call, probe };

  explicit Expectation(Call call, Role role = Role::call);

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] std::span<const Truth> truths() const { return truths_; }
  [[nodiscard]] std::span<const Allowance> allowances() const { return allowances_; }
  // No allowance is as wide as its output's range, and some element is clearly away from zero.
  [[nodiscard]] bool can_fail() const;
  // Whether a kernel with this arithmetic can give the result.
  [[nodiscard]] bool admits(const Tensors& outputs, const Arithmetic& arithmetic) const;
  // Judges this result alone. Whether a `precision` was requested is left to the caller.
  Assessment judge(const Tensors& outputs, const Traits& traits = {});

 private:
  struct Item;
  struct Survey;

  [[nodiscard]] std::string wrong_form(const Tensors& outputs) const;
  [[nodiscard]] Survey survey(const Tensors& outputs, std::span<const Allowance> allowances) const;
  [[nodiscard]] Fit gravest_fit(const Survey& found, const Shortfall& shortfall,
                                std::span<const Allowance> wider) const;
  [[nodiscard]] Judgement explain(const Tensors& outputs, const Survey& found,
                                  const Traits& traits) const;

  Call call_;
  Role role_;
  std::vector<OutputSpec> outputs_;
  std::vector<Truth> truths_;
  std::vector<Allowance> allowances_;
  bool has_float64_ = false;
  // By the result's hash. One that needed explaining is not kept, since that depends on the kernel.
  std::map<std::uint64_t, Assessment> judged_;
};

}  // namespace samebits
