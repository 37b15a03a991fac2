// How an operator's arguments and results reach the rules.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "core/call.h"
#include "core/operator_call.h"
#include "verdict/verdict.h"

namespace samebits::aten {

// The way from an argument or result to a rule's tensor. Probes take it backwards.
struct Route {
  using View = std::function<Tensor(const Tensor&)>;

  Ref ref;
  std::optional<Shape> shape;  // the rule's; it keeps the view's logical order
  View view;                   // must share the storage, as those of core/views.h but `reshaped` do

  [[nodiscard]] Tensor viewed(const Tensor& tensor) const { return view ? view(tensor) : tensor; }
  [[nodiscard]] Tensor followed(const Tensor& tensor) const;
};

class Binder;

// One call of one rule, and what the operator gave for it.
struct Check {
  Check& input(const std::string& name, Route route);
  // Nothing if the argument is None.
  Check& optional_input(const std::string& name, Route route);
  Check& output(const std::string& name, Route route);
  Check& attribute(const std::string& name, Attribute value);

  const Binder* binder;
  // An input may also be put here without a route. A probe that changes it is then left out.
  Call call;
  Tensors outputs;
  std::map<std::string, Route> sources;
  std::map<std::string, Route> targets;
};

// Its accessors throw Unsupported where an argument is not of the kind asked for, and so does a
// binding for a call that its rule does not cover. The call is then estimated.
class Binder {
 public:
  Binder(const OperatorCall& call, const Results& results) : call_(call), results_(results) {}
  Binder(const Binder&) = delete;
  Binder& operator=(const Binder&) = delete;
  ~Binder() = default;

  [[nodiscard]] const OperatorCall& call() const { return call_; }
  [[nodiscard]] const Results& results() const { return results_; }

  // False for None, and for a name that this overload lacks.
  [[nodiscard]] bool has(const Ref& argument) const;
  [[nodiscard]] bool is_tensor(const Ref& argument) const;
  [[nodiscard]] const Tensor& tensor(const Ref& argument) const;
  // Also of a flag, an integer or a tensor of one element.
  [[nodiscard]] double number(const Ref& argument) const;
  [[nodiscard]] double number(const Ref& argument, double fallback) const;
  [[nodiscard]] bool flag(const Ref& argument) const { return number(argument, 0) != 0; }
  [[nodiscard]] std::int64_t integer(const Ref& argument) const;
  // Empty for None; one integer counts as a list.
  [[nodiscard]] Shape integers(const Ref& argument) const;
  // Also of a Symbol.
  [[nodiscard]] const std::string& text(const Ref& argument) const;
  [[nodiscard]] std::size_t length(const Ref& list) const;
  // The argument as a dimension of a tensor of this rank, from zero.
  [[nodiscard]] std::size_t dim(const Ref& argument, std::size_t rank) const;

  // The nth result of the operator's plain form, wherever this form puts it: returned, in `self`
  // if in place, or in an `out` argument.
  [[nodiscard]] Ref result(std::size_t n = 0) const;
  [[nodiscard]] bool has_result(const Ref& result) const;
  [[nodiscard]] const Tensor& result_tensor(const Ref& result) const;

  Check& check(std::string rule);
  // For what needs no allowance, such as moving data.
  void conclude(Judgement judgement) { conclusions.push_back(std::move(judgement)); }

  std::deque<Check> checks;
  std::vector<Judgement> conclusions;

 private:
  const OperatorCall& call_;
  const Results& results_;
};

}  // namespace samebits::aten
