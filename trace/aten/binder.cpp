#include "trace/aten/binder.h"

#include <algorithm>

#include "core/error.h"
#include "core/views.h"

namespace samebits::aten {
namespace {

template <class T>
const T* held(const std::vector<Named>& values, const Ref& ref) {
  const Value* value = find_value(values, ref);
  return value == nullptr ? nullptr : value->as<T>();
}

template <class T>
const T& required(const std::vector<Named>& values, const Ref& ref, const char* kind) {
  const T* found = held<T>(values, ref);
  if (found == nullptr) throw Unsupported("'" + ref.text() + "' is not " + kind);
  return *found;
}

const Tensor& real_tensor(const std::vector<Named>& values, const Ref& ref) {
  const auto& operand = required<Operand>(values, ref, "a tensor");
  if (operand.complex) throw Unsupported("'" + ref.text() + "' is complex");
  return operand.tensor;
}

}  // namespace

Tensor Route::followed(const Tensor& tensor) const {
  return shape ? reshaped(viewed(tensor), *shape) : viewed(tensor);
}

Check& Check::input(const std::string& name, Route route) {
  call.inputs.insert_or_assign(name, route.followed(binder->tensor(route.ref)));
  sources.insert_or_assign(name, std::move(route));
  return *this;
}

Check& Check::optional_input(const std::string& name, Route route) {
  return binder->has(route.ref) ? input(name, std::move(route)) : *this;
}

Check& Check::output(const std::string& name, Route route) {
  outputs.insert_or_assign(name, route.followed(binder->result_tensor(route.ref)));
  targets.insert_or_assign(name, std::move(route));
  return *this;
}

Check& Check::attribute(const std::string& name, Attribute value) {
  call.attributes.insert_or_assign(name, std::move(value));
  return *this;
}

bool Binder::has(const Ref& argument) const {
  const Value* value = find_value(call_.arguments, argument);
  return value != nullptr && !value->is_none();
}

bool Binder::is_tensor(const Ref& argument) const {
  return held<Operand>(call_.arguments, argument) != nullptr;
}

const Tensor& Binder::tensor(const Ref& argument) const {
  return real_tensor(call_.arguments, argument);
}

double Binder::number(const Ref& argument) const {
  if (const auto* flag = held<bool>(call_.arguments, argument)) return *flag ? 1 : 0;
  if (const auto* whole = held<std::int64_t>(call_.arguments, argument)) {
    return static_cast<double>(*whole);
  }
  if (is_tensor(argument) && tensor(argument).size() == 1) return tensor(argument).values()[0];
  return required<double>(call_.arguments, argument, "a number");
}

double Binder::number(const Ref& argument, double fallback) const {
  return has(argument) ? number(argument) : fallback;
}

std::int64_t Binder::integer(const Ref& argument) const {
  return required<std::int64_t>(call_.arguments, argument, "an integer");
}

Shape Binder::integers(const Ref& argument) const {
  if (!has(argument)) return {};
  if (held<List>(call_.arguments, argument) == nullptr) return {integer(argument)};
  Shape numbers(length(argument));
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = integer({argument.name, i});
  return numbers;
}

const std::string& Binder::text(const Ref& argument) const {
  if (const auto* symbol = held<Symbol>(call_.arguments, argument)) return symbol->name;
  return required<std::string>(call_.arguments, argument, "text");
}

std::size_t Binder::length(const Ref& list) const {
  return required<List>(call_.arguments, list, "a list").size();
}

std::size_t Binder::dim(const Ref& argument, std::size_t rank) const {
  const std::int64_t given = integer(argument);
  const auto count = static_cast<std::int64_t>(std::max<std::size_t>(rank, 1));
  return static_cast<std::size_t>(given < 0 ? given + count : given);
}

Ref Binder::result(std::size_t n) const {
  if (find_value(results_, "0") != nullptr) return {std::to_string(n)};
  if (n >= call_.op.written.size()) throw Unsupported("a result is missing");
  return {call_.op.written[n]};
}

bool Binder::has_result(const Ref& result) const {
  return held<Operand>(results_, result) != nullptr;
}

const Tensor& Binder::result_tensor(const Ref& result) const {
  return real_tensor(results_, result);
}

Check& Binder::check(std::string rule) {
  return checks.emplace_back(Check{.binder = this, .call = {.operation = std::move(rule)}});
}

}  // namespace samebits::aten
