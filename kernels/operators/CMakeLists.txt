samebits_library(operators PUBLIC samebits_portable)
samebits_unit(samebits_operators basics
  array.cpp catalog.cpp context.cpp hosted.cpp plan.cpp steps.cpp)
samebits_unit(samebits_operators layers
  convolution.cpp losses.cpp normalisation.cpp pooling.cpp products.cpp resampling.cpp softmax.cpp)
samebits_unit(samebits_operators others
  elementwise.cpp optimizers.cpp random.cpp ranges.cpp reductions.cpp scatter.cpp)
