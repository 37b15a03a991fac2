#include "core/packet.h"

#include <bit>
#include <cstring>

#include "core/error.h"

namespace samebits {
namespace {

constexpr const char* kPacketName = "packet";

// In the order of Value's alternatives.
enum class Tag : std::uint8_t { none, flag, integer, real, text, symbol, opaque, operand, list };

[[noreturn]] void malformed() { throw Error("a malformed operator call arrived"); }

}  // namespace

void Packer::put(std::int64_t number) {
  bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void Packer::put(const std::string& text) {
  put(std::ssize(text));
  bytes_ += text;
}

void Packer::put(const Tensor& tensor) {
  if (luggage_ != nullptr) {
    const std::string name = std::to_string(luggage_->size());
    luggage_->emplace(name, tensor);
    put(name);
    return;
  }
  (*this)(static_cast<std::int64_t>(tensor.format()),
          std::bit_cast<std::int64_t>(tensor.storage().data()), std::ssize(tensor.storage()),
          std::ssize(tensor.shape()));
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    (*this)(tensor.shape()[dim], tensor.strides()[dim]);
  }
  put(tensor.offset());
}

void Packer::put(const Value& value) {
  put(static_cast<std::int64_t>(value.index()));
  if (const auto* flag = value.as<bool>()) put(*flag ? 1 : 0);
  if (const auto* integer = value.as<std::int64_t>()) put(*integer);
  if (const auto* real = value.as<double>()) put(std::bit_cast<std::int64_t>(*real));
  if (const auto* text = value.as<std::string>()) put(*text);
  if (const auto* symbol = value.as<Symbol>()) put(symbol->name);
  if (const auto* opaque = value.as<Opaque>()) put(opaque->what);
  if (const auto* operand = value.as<Operand>()) {
    (*this)(operand->tensor, operand->device, operand->complex, operand->number);
  }
  if (const auto* list = value.as<List>()) {
    put(std::ssize(*list));
    for (const Value& item : *list) put(item);
  }
}

void Packer::put(const std::vector<Named>& values) {
  put(std::ssize(values));
  for (const auto& [name, value] : values) (*this)(name, value);
}

void Packer::put(const Operator& op) {
  (*this)(op.name, op.overload, std::ssize(op.written));
  for (const std::string& name : op.written) put(name);
  (*this)(op.composite, op.view, op.random);
}

void Packer::put(const OperatorCall& call) { (*this)(call.op, call.arguments); }

void Packer::put(const Place& place) {
  (*this)(place.step, place.file, place.line, place.module, place.backward);
}

void Packer::put(const Description& description) {
  for (const Facts* facts :
       {&description.hardware, &description.libraries, &description.switches}) {
    put(std::ssize(*facts));
    for (const auto& [key, value] : *facts) (*this)(key, value);
  }
}

void Packer::close_luggage() const {
  const Tensor packet(Format::uint8, {std::ssize(bytes_)});
  std::memcpy(packet.data(), bytes_.data(), bytes_.size());
  luggage_->emplace(kPacketName, packet);
}

Unpacker::Unpacker(const Tensors& luggage) : luggage_(&luggage) {
  const std::span<std::byte> packet = tensor_named(luggage, kPacketName).storage();
  bytes_ = {reinterpret_cast<const char*>(packet.data()), packet.size()};
}

std::string_view Unpacker::take(std::size_t count) {
  if (count > bytes_.size()) malformed();
  const std::string_view taken = bytes_.substr(0, count);
  bytes_.remove_prefix(count);
  return taken;
}

std::int64_t Unpacker::integer() {
  std::int64_t number = 0;
  std::memcpy(&number, take(sizeof number).data(), sizeof number);
  return number;
}

// Whatever is counted takes at least a byte.
std::size_t Unpacker::count() {
  const auto number = static_cast<std::size_t>(integer());
  if (number > bytes_.size()) malformed();
  return number;
}

std::string Unpacker::text() { return std::string(take(count())); }

Tensor Unpacker::tensor() {
  if (luggage_ != nullptr) return tensor_named(*luggage_, text());
  const auto format = static_cast<Format>(integer());
  auto* const address = std::bit_cast<std::byte*>(integer());
  const Tensor storage = Tensor::over(format, {address, static_cast<std::size_t>(integer())});
  Shape shape(count());
  Shape strides(shape.size());
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    shape[dim] = integer();
    strides[dim] = integer();
  }
  return storage.view(std::move(shape), std::move(strides), integer());
}

Value Unpacker::value(bool in_list) {
  switch (static_cast<Tag>(integer())) {
    case Tag::none:
      return {};
    case Tag::flag:
      return integer() != 0;
    case Tag::integer:
      return integer();
    case Tag::real:
      return std::bit_cast<double>(integer());
    case Tag::text:
      return text();
    case Tag::symbol:
      return Symbol{text()};
    case Tag::opaque:
      return Opaque{text()};
    case Tag::operand:
      return Operand{tensor(), text(), integer() != 0, integer() != 0};
    case Tag::list:
      if (in_list) break;
      List list(count());
      for (Value& item : list) item = value(true);
      return list;
  }
  malformed();
}

std::vector<Named> Unpacker::values() {
  std::vector<Named> values(count());
  for (Named& named : values) named = {text(), value(false)};
  return values;
}

Operator Unpacker::op() {
  Operator op{.name = text(), .overload = text()};
  op.written.resize(count());
  for (std::string& name : op.written) name = text();
  for (bool* flag : {&op.composite, &op.view, &op.random}) *flag = integer() != 0;
  return op;
}

OperatorCall Unpacker::call() { return {op(), values()}; }

Place Unpacker::place() { return {integer(), text(), integer(), text(), text()}; }

Description Unpacker::description() {
  Description description;
  for (Facts* facts : {&description.hardware, &description.libraries, &description.switches}) {
    for (std::size_t left = count(); left > 0; --left) {
      std::string key = text();
      facts->emplace(std::move(key), text());
    }
  }
  return description;
}

}  // namespace samebits
