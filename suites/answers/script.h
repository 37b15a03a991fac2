// The calls whose results are the known answers of the portable operators. They need nothing but
// core/, so they also run where only the kernels can be built.
#pragma once

#include <functional>
#include <span>

#include "core/hash.h"
#include "core/inputs.h"
#include "core/operator_call.h"

namespace samebits::answers {

using Backend = std::function<Tensors(const Call&)>;

// Sends the call as the operation "operator".
Results run_operator(const Backend& backend, const OperatorCall& call);

class Script {
 public:
  // Sees each call once it has run. It may use the backend.
  using Observer = std::function<void(const OperatorCall&, const Results&)>;

  Script(std::string_view family, Data data, Layout layout, Backend backend,
         Observer observer = {});

  // Of the script's kind of data and layout.
  Value reals(const Shape& shape) { return reals(shape, data_); }
  Value reals(const Shape& shape, Data data);
  Value magnitudes(const Shape& shape);
  // Ordinary values in (0, 1).
  Value fractions(const Shape& shape);
  // From 0 to before `bound`.
  Value indices(const Shape& shape, std::size_t bound, Format format = Format::int64);

  // Returns the results in their order. `name` is as in "add.Tensor" or "uniform_". An operator
  // that is named for it writes to `self`; `written` names what else it may write to.
  List call(const std::string& name, Arguments arguments, std::vector<std::string> written = {});

  // Of every result so far.
  [[nodiscard]] std::string answer() const { return hash_.text(); }

 private:
  Value tensor(Format format, const Shape& shape, std::span<const double> values) const;

  Data data_;
  Layout layout_;
  Backend backend_;
  Observer observer_;
  Random random_;
  Hash hash_;
  std::int64_t calls_ = 0;
};

Value ints(const Shape& values);
Shape shape_of(const Value& tensor);
Arguments operator+(Arguments first, const Arguments& second);

struct Family {
  std::string_view name;
  void (*run)(Script&);
};

std::span<const Family> families();
inline constexpr std::array kData{Data::ordinary, Data::wide, Data::subnormal, Data::nonfinite};

// What kPromise means for that family and kind of data, in any layout.
std::string_view known_answer(std::string_view family, Data data);

void run_arithmetic(Script& s);
void run_functions(Script& s);
void run_activations(Script& s);
void run_reductions(Script& s);
void run_draws(Script& s);
void run_optimizers(Script& s);
void run_products(Script& s);
void run_convolutions(Script& s);
void run_norms(Script& s);
void run_losses(Script& s);
void run_scatters(Script& s);
void run_pooling(Script& s);

}  // namespace samebits::answers
