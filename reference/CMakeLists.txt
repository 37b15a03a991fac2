add_subdirectory(fast)

samebits_library(reference
  SOURCES axes.cpp formula.cpp lanes.cpp mlp.cpp roundoff.cpp numbers/ball.cpp numbers/mpfr.cpp
          probes/elementwise.cpp probes/experiments.cpp probes/patterns.cpp probes/slots.cpp
          probes/sums.cpp
          rules/activations.cpp rules/adam.cpp rules/adam_probes.cpp rules/arithmetic.cpp
          rules/convolution.cpp rules/convolution_patches.cpp rules/convolution_probes.cpp
          rules/cross_entropy.cpp
          rules/functions.cpp rules/moments.cpp
          rules/norm.cpp rules/partition.cpp rules/product.cpp
          rules/product_probes.cpp rules/rules.cpp rules/scatter_add.cpp
          rules/sum.cpp rules/variance.cpp
  PUBLIC samebits_core mpfr::mpfr
  PRIVATE samebits_reference_fast)

samebits_unit(samebits_reference attention
  rules/attention/backward.cpp rules/attention/forward.cpp rules/attention/weights.cpp
  rules/multiplication.cpp)

target_sources(samebits_reference PRIVATE screen.cpp rules/product_screen.cpp)

samebits_unit(samebits_reference pooling rules/pooling.cpp rules/windows.cpp)

samebits_unit(samebits_reference optimizers rules/adagrad.cpp rules/optimizer.cpp rules/sgd.cpp)
samebits_unit(samebits_reference normalisations rules/normalisation.cpp
              rules/normalisation_backward.cpp rules/rows.cpp)
samebits_unit(samebits_reference losses rules/losses.cpp rules/nll_loss.cpp rules/softmax.cpp
              rules/softmax_backward.cpp)
samebits_unit(samebits_reference pointwise pointwise/activations.cpp pointwise/arithmetic.cpp
              pointwise/functions.cpp pointwise/rules.cpp pointwise/tracked.cpp)
