#include "kernels/operators/hosted.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "core/packet.h"
#include "kernels/operators/catalog.h"
#include "kernels/portable/operations.h"

namespace samebits::operators {
namespace {

using portable::Output;

Shape shape_from(const Dims& dims) { return {dims.begin(), dims.end()}; }

// Every array lies between guard bytes, and its handle is its place in `blocks_`.
class Hosted final : public Device {
 public:
  Hosted(portable::Executor& executor, portable::Draw& generator)
      : executor_(executor), generator_(generator) {}

  Array place(const Tensor& tensor) {
    Array array{.storage = portable::storage_of(tensor.format())};
    for (const Index extent : tensor.shape()) append(array.shape, extent);
    for (const Index stride : tensor.strides()) append(array.strides, stride);
    keep(Guarded::copy_of(tensor), array);
    return array;
  }

  // With its sizes as the operator left them.
  Tensor fetch(const Array& array, const std::string& name, Tensors& faults) const {
    const Tensor whole = blocks_.at(static_cast<std::size_t>(array.handle)).checked(name, faults);
    return whole.view(shape_from(array.shape), shape_from(array.strides), whole.offset());
  }

  void allocate(Array& array) override {
    const Tensor model(format_of(array.storage), {size_of(array)});
    keep(is_floating(array.storage) ? Guarded::blank_like(model) : Guarded::copy_of(model), array);
  }

  void upload(Array& array, const void* from) override {
    const Tensor values(format_of(array.storage), {size_of(array)});
    std::copy_n(static_cast<const std::byte*>(from), size_of(array) * width_of(array.storage),
                values.data());
    keep(Guarded::copy_of(values), array);
  }

  void download(const Array& array, void* to, std::size_t bytes) override {
    const Output& block = blocks_.at(static_cast<std::size_t>(array.handle));
    std::memcpy(to,
                block.fetch().data() +
                    (static_cast<std::byte*>(array.data) - static_cast<std::byte*>(block.data())),
                bytes);
  }

  void run(const portable::Task& task) override { executor_.run(task); }
  portable::Draw draw() override { return generator_.take(); }

 private:
  void keep(Guarded memory, Array& array) {
    array.handle = static_cast<int>(blocks_.size());
    array.data = blocks_.emplace_back(executor_, std::move(memory)).data();
  }

  portable::Executor& executor_;
  portable::Draw& generator_;
  std::vector<Output> blocks_;
};

// `arrays` keeps what the argument points to.
Argument argument_of(const Named& named, Hosted& device, std::vector<Array>& arrays) {
  using Kind = Argument::Kind;
  Argument argument{.name = named.name.c_str()};
  const auto set = [&](Kind kind, auto& field, auto value) {
    argument.kind = kind;
    field = value;
  };
  const Value& value = named.value;
  const auto* const operand = value.as<Operand>();
  if (const auto* const flag = value.as<bool>()) set(Kind::integer, argument.integer, *flag);
  if (const auto* const integer = value.as<std::int64_t>())
    set(Kind::integer, argument.integer, *integer);
  if (const auto* const real = value.as<double>()) set(Kind::real, argument.real, *real);
  if (const auto* const text = value.as<std::string>())
    set(Kind::text, argument.text, text->c_str());
  if (value.as<Symbol>() != nullptr) throw Unsupported("a dtype or layout as an argument");
  if (operand != nullptr)
    set(Kind::array, argument.arrays, &arrays.emplace_back(device.place(operand->tensor)));
  if (const auto* const list = value.as<List>()) {
    for (const Value& item : *list) {
      if (item.as<bool>() != nullptr) append(argument.integers, *item.as<bool>() ? 1 : 0);
      if (item.as<std::int64_t>() != nullptr) append(argument.integers, *item.as<std::int64_t>());
      if (item.as<Operand>() != nullptr) arrays.push_back(device.place(item.as<Operand>()->tensor));
      if (item.is_none()) arrays.emplace_back();
    }
    set(argument.integers.size() > 0 ? Kind::integers : Kind::arrays, argument.arrays,
        arrays.data());
    argument.integer = std::ssize(arrays);
  }
  return argument;
}

}  // namespace

Results run_hosted(const OperatorCall& call, portable::Executor& executor,
                   portable::Draw& generator, Tensors& faults) {
  const Plan plan = plan_for({.name = call.op.name.c_str(), .overload = call.op.overload.c_str()});
  if (plan.treatment != Plan::Treatment::kernel)
    throw Unsupported("no portable kernel for " + call.op.full_name());
  Hosted device(executor, generator);
  std::deque<std::vector<Array>> arrays;
  std::vector<Argument> arguments;
  for (const Named& named : call.arguments)
    arguments.push_back(argument_of(named, device, arrays.emplace_back()));
  const auto is_written = [&](std::string_view name) {
    return std::ranges::count(call.op.written, name) > 0;
  };
  const bool in_place = is_written("self") && arguments.front().kind == Argument::Kind::array;
  Reply reply;
  run({plan.kernel, arguments.data(), static_cast<int>(arguments.size()),
       in_place ? arguments.front().arrays : nullptr},
      device, reply);
  if (reply.outcome != Reply::Outcome::done)
    throw Unsupported(call.op.full_name() + " is left to PyTorch");

  const auto value_of = [&](const Array& array, const std::string& name) {
    return is_present(array) ? Value(Operand{device.fetch(array, name, faults)}) : Value();
  };
  Results results;
  for (int i = 0; i < reply.count; ++i) {
    const std::string name = in_place ? "self" : std::to_string(i);
    results.push_back({name, value_of(reply.results.at(static_cast<std::size_t>(i)), name)});
  }
  for (std::size_t i = in_place ? 1 : 0; i < arguments.size(); ++i) {
    if (!is_written(arguments[i].name)) continue;
    List items;
    for (const Array& array : arrays[i]) items.push_back(value_of(array, arguments[i].name));
    results.push_back({arguments[i].name,
                       arguments[i].kind == Argument::Kind::array ? items.front() : Value(items)});
  }
  return results;
}

Tensors run_call(const Call& call, portable::Executor& executor, portable::Draw& generator) {
  if (call.operation != "operator") return portable::run_operation(call, executor, generator);
  Tensors answer;
  Tensors faults;
  Packer packer(answer);
  packer(run_hosted(Unpacker(call.inputs).call(), executor, generator, faults)).close_luggage();
  answer.merge(faults);
  return answer;
}

}  // namespace samebits::operators
