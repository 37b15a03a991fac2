// Results whose elements are copies or casts of other values, and so need no allowance.
#pragma once

#include "trace/aten/binder.h"
#include "trace/aten/pointwise/rows.h"

namespace samebits::aten::pointwise {

// The first element of `got` is that of `source`, or a legal cast of it.
bool is_cast_of(const Row& got, const Row& source);

// Collects the gravest mismatch in one result. Every `part` and `got` is a view of that result.
class ExactResult {
 public:
  ExactResult(Binder& binder, Ref result);

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }

  // Sources and masks are broadcast to the part.
  void expect(const Tensor& part, const Tensor& source);
  void expect_where(const Tensor& mask, bool set, const Tensor& source);
  void expect(const Row& got, const Row& source, std::size_t length);
  void expect_integer(const Row& got, std::int64_t truth);

  // Hands the judgement to the binder.
  void conclude() { binder_.conclude(judgement_); }

 private:
  void note(const Row& got, double truth, Judgement judgement);

  Binder& binder_;
  Ref result_;
  Tensor tensor_;
  Judgement judgement_;
};

// A tensor without dimensions that holds zero.
inline Tensor zero_of(Format format) { return {format, {}}; }

}  // namespace samebits::aten::pointwise
