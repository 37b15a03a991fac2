#include "trace/aten/pointwise/item.h"

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/pointwise/rows.h"

namespace samebits::aten::pointwise {
namespace {

Tensor tensor_of_number(const Value& value, double number) {
  if (const auto* whole = value.as<std::int64_t>()) return integers_of({}, {whole, 1});
  return Tensor::of(value.as<bool>() != nullptr ? Format::boolean : Format::float64, {},
                    {&number, 1});
}

}  // namespace

std::optional<Term> Item::find(const Names& names) const {
  const auto name = std::ranges::find_if(names, [&](const char* one) { return binder.has(one); });
  if (name == names.end()) return std::nullopt;
  const Arguments& arguments = binder.call().arguments;
  const bool listed = find_value(arguments, *name)->as<List>() != nullptr;
  const Ref ref(*name, listed ? position : std::nullopt);
  const Value* value = find_value(arguments, ref);
  if (value == nullptr) throw Unsupported("'" + ref.text() + "' is missing");
  if (!binder.is_tensor(ref)) return Term{tensor_of_number(*value, binder.number(ref)), {}, true};
  const Tensor& tensor = binder.tensor(ref);
  if (ref.name == "scalars" && position) {
    return Term{reshaped(narrowed(tensor, 0, *position, 1), {}), {}, true};
  }
  return Term{tensor, ref, value->as<Operand>()->number};
}

Term Item::term(const char* name) const {
  std::optional<Term> found = find({name});
  if (!found) throw Unsupported(std::string("'") + name + "' is missing");
  return *std::move(found);
}

void bind_items(Bindings& bindings, const std::string& name,
                const std::function<void(const Item&)>& bind) {
  bindings["aten::" + name] = [bind](Binder& binder) { bind({binder, std::nullopt}); };
  bindings["aten::_foreach_" + name] = [bind](Binder& binder) {
    const Value* results = find_value(binder.results(), binder.result());
    const List* list = results == nullptr ? nullptr : results->as<List>();
    if (list == nullptr) throw Unsupported("the result is not a list");
    std::map<const std::byte*, int> writes;
    const auto start_of = [&](std::size_t i) {
      const Tensor& result = binder.result_tensor(Item{binder, i}.result());
      return result.size() == 0 ? nullptr : result.data();
    };
    for (std::size_t i = 0; i < list->size(); ++i) ++writes[start_of(i)];
    for (std::size_t i = 0; i < list->size(); ++i) {
      if (start_of(i) == nullptr || writes[start_of(i)] == 1) {
        bind({binder, i});
      } else {
        binder.conclude({.verdict = Verdict::unproven,
                         .detail = "a tensor is listed twice, and so is changed in no set order"});
      }
    }
  };
}

// Tensors with dimensions outrank those without.
Format promoted_float(std::span<const Term> terms) {
  for (const bool has_dimensions : {true, false}) {
    std::optional<Format> widest;
    for (const Term& term : terms) {
      const Format format = term.tensor.format();
      if (term.is_number || !is_float(format) || (term.tensor.rank() > 0) != has_dimensions)
        continue;
      const bool is_double = format == Format::float64 || widest == Format::float64;
      const Format joint = is_double ? Format::float64 : Format::float32;
      widest = widest.value_or(format) == format ? format : joint;
    }
    if (widest) return *widest;
  }
  return Format::float32;
}

}  // namespace samebits::aten::pointwise
