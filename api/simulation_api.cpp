// What record/startup/torch_simulation.py calls, on the terms of record_api.cpp.

#include "api/recording.h"
#include "record/simulated_gpu.h"

extern "C" {

// The name of the simulated generator. Null if no GPU is simulated.
const char* samebits_record_simulated_generator() {
  using namespace samebits::record;
  return Recorder::current()->options().simulated_gpu.empty() ? nullptr : kSimulatedGenerator;
}

// `layout` is the storage's bytes, and the input's offset, shape and strides.
const char* samebits_record_simulated_mask(samebits::CudaGenerator* generator, const char* format,
                                           std::byte* storage, const std::int64_t* layout, int rank,
                                           double p, bool in_place, std::uint8_t* mask) {
  using namespace samebits;
  return with_recorder([&](record::Recorder& recorder) {
    const std::int64_t* shape = layout + 2;
    const std::int64_t* strides = shape + rank;
    const Tensor x =
        Tensor::over(format_named(format).value(), {storage, static_cast<std::size_t>(layout[0])})
            .view(Shape(shape, strides), Shape(strides, strides + rank), layout[1]);
    record::draw_dropout_mask(record::simulated_grid(recorder.options().simulated_gpu), *generator,
                              x, p, in_place, {mask, x.size()});
  });
}
}
