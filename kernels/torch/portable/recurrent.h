// Recurrent layers and cells. PyTorch has one sequence for the CPU and others for CUDA.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace samebits::binding {

enum class Cell : std::uint8_t { tanh, relu, gru, lstm };

// These take the arguments of aten::lstm and its relatives, and give their results.
std::vector<at::Tensor> padded_layers(Cell cell, at::ArrayRef<c10::IValue> given);
std::vector<at::Tensor> packed_layers(Cell cell, at::ArrayRef<c10::IValue> given);
std::vector<at::Tensor> one_cell(Cell cell, at::ArrayRef<c10::IValue> given);

}  // namespace samebits::binding
