// A few of PyTorch's operators, forward and then backward, as a plain value. The backend runs them
// as a user's program would, and reports every call that they come down to.
#pragma once

#include <string>
#include <vector>

#include "core/call.h"
#include "core/hash.h"
#include "core/operator_call.h"

namespace samebits {

class Program {
 public:
  // Each returns what stands for its tensor among later arguments.
  Value constant(const std::string& name, const Tensor& tensor);
  Value parameter(const std::string& name, const Tensor& tensor);  // it gets a gradient
  // "add.Tensor", with its leading arguments in order. Of several results it is the first.
  Value operator()(const std::string& op, const List& arguments);

  // From the last result, whose gradient repeats these values.
  void backward(const Tensor& gradient) { gradient_ = gradient; }
  void autocast(Format format) { attributes_["autocast"] = std::string(name_of(format)); }

  // The backend's operation `program`; docs/operations.md describes it.
  [[nodiscard]] Call call() const;
  // Of its operators and tensors, and not of how they travel, which may change between releases.
  [[nodiscard]] Hash hash() const;

 private:
  Arguments constants_;
  Arguments parameters_;
  std::vector<OperatorCall> steps_;
  Tensor gradient_;
  Attributes attributes_;
};

// What the backend answers.
struct Transcript {
  explicit Transcript(const Tensors& answer);

  Tensors outputs;  // "out", and each parameter's gradient under its name
  std::vector<std::pair<OperatorCall, Results>> calls;
};

// A list of integers, as an argument.
Value integers(const Shape& numbers);

}  // namespace samebits
