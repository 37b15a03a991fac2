#include "core/operator_call.h"

#include <algorithm>

namespace samebits {
namespace {

template <class Values>
auto* find_in(Values& values, const Ref& ref) {
  const auto found = std::ranges::find(values, ref.name, &Named::name);
  auto* whole = found == values.end() ? nullptr : &found->value;
  if (whole == nullptr || !ref.item) return whole;
  auto* list = whole->template as<List>();
  return list != nullptr && *ref.item < list->size() ? &(*list)[*ref.item] : nullptr;
}

template <class Values, class Visit>
void visit_operands(Values& values, const Visit& visit) {
  for (auto& [name, value] : values) {
    if (auto* operand = value.template as<Operand>()) visit(Ref(name), *operand);
    auto* list = value.template as<List>();
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
      if (auto* operand = (*list)[i].template as<Operand>()) visit(Ref(name, i), *operand);
    }
  }
}

}  // namespace

std::string Ref::text() const { return item ? name + "[" + std::to_string(*item) + "]" : name; }

const Value* find_value(const std::vector<Named>& values, const Ref& ref) {
  return find_in(values, ref);
}

Value* find_value(std::vector<Named>& values, const Ref& ref) { return find_in(values, ref); }

void for_each_operand(const std::vector<Named>& values,
                      const std::function<void(const Ref&, const Operand&)>& visit) {
  visit_operands(values, visit);
}

void change_each_operand(std::vector<Named>& values,
                         const std::function<void(const Ref&, Operand&)>& change) {
  visit_operands(values, change);
}

std::string Operator::full_name() const { return overload.empty() ? name : name + "." + overload; }

}  // namespace samebits
