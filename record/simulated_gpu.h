// `record --simulate`: the dropout masks that a GPU would draw, for a program on the CPU.
#pragma once

#include "record/step.h"
#include "verdict/hardware/cuda_random.h"

namespace samebits::record {

// The Item of the generator that those masks come from. Its state is laid out as a real GPU's.
inline constexpr const char* kSimulatedGenerator = "torch cuda:0 (simulated)";

// A model's name, or multiprocessors with optional threads: "30", "30x1536". Throws Error
// otherwise.
CudaGrid simulated_grid(std::string_view gpu);

// "30 multiprocessors of 1,536 threads"
std::string grid_text(CudaGrid grid);
// What every output says of such a run: "dropout masks of a simulated GPU with ...".
std::string simulation_text(std::string_view gpu);

// Writes a 1 for each element of x that is kept, in logical order. Only x's layout is read.
void draw_dropout_mask(CudaGrid grid, CudaGenerator& generator, const Tensor& x, double p,
                       bool in_place, std::span<std::uint8_t> mask);
// This thread's last use of the generator, once. The hook sees only the CPU's, which stood still.
std::optional<Draw> take_simulated_draw();

}  // namespace samebits::record
