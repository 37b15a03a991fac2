// One call of one of PyTorch's operators, as a plain value: what the hook sees and an audit judges.
// The hook compiles this too, so it uses the standard library alone.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.h"

namespace samebits {

// A tensor among the arguments or results, in host memory, with its own strides.
struct Operand {
  Tensor tensor;
  std::string device = "cpu";  // where the operator has it
  bool complex = false;        // its real and imaginary parts then make a last dimension of 2
  bool number = false;         // a Python number, which does not decide the result's format
};

// Something that Python spells torch.NAME: "float32", "channels_last", "strided".
struct Symbol {
  std::string name;
};

// An argument that cannot be written down, such as a generator. A rerun passes None for it.
struct Opaque {
  std::string what;
};

// None is the first alternative. A device is text.
struct Value : std::variant<std::monostate, bool, std::int64_t, double, std::string, Symbol, Opaque,
                            Operand, std::vector<Value>> {
  using variant::variant;

  [[nodiscard]] bool is_none() const { return index() == 0; }
  // Null if it holds something else.
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(this);
  }
  template <class T>
  [[nodiscard]] T* as() {
    return std::get_if<T>(this);
  }
};

using List = std::vector<Value>;

struct Named {
  std::string name;
  Value value;
};

using Arguments = std::vector<Named>;
// What was returned, named "0", "1" and so on, then each argument that the operator may write to,
// as it is afterwards, under its own name. A written argument is not listed again as returned.
using Results = std::vector<Named>;

// One value among arguments or results: a whole one, or an item of a list.
struct Ref {
  Ref(const char* name) : name(name) {}
  Ref(std::string name, std::optional<std::size_t> item = std::nullopt)
      : name(std::move(name)), item(item) {}

  // "self", "tensors[2]"
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Ref&) const = default;

  std::string name;
  std::optional<std::size_t> item;
};

// Null if there is no such value.
const Value* find_value(const std::vector<Named>& values, const Ref& ref);
Value* find_value(std::vector<Named>& values, const Ref& ref);
// Visits each tensor, those in lists too.
void for_each_operand(const std::vector<Named>& values,
                      const std::function<void(const Ref&, const Operand&)>& visit);
void change_each_operand(std::vector<Named>& values,
                         const std::function<void(const Ref&, Operand&)>& change);

// What the schema and the dispatcher say of an operator.
struct Operator {
  std::string name;                  // "aten::add_"
  std::string overload;              // "Tensor", or empty
  std::vector<std::string> written;  // the arguments that it may write to
  bool composite = false;            // it only calls other operators, which the hook sees too
  bool view = false;                 // it returns an alias, or changes only sizes and strides
  bool random = false;               // it may draw from a generator

  // "aten::add_.Tensor"
  [[nodiscard]] std::string full_name() const;
};

struct OperatorCall {
  Operator op;
  Arguments arguments;  // in the schema's order, as they were before the call
};

// Where in the user's program a call was made.
struct Place {
  std::int64_t step = 1;  // one more than the optimizer steps that have ended
  std::string file;       // of the innermost line of the user's own; for backward, the forward one
  std::int64_t line = 0;
  std::string module;    // "encoder.layers.0.norm1 (LayerNorm)"
  std::string backward;  // the autograd node that made the call: "AddmmBackward0"
};

}  // namespace samebits
