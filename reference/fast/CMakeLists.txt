samebits_library(reference_fast
  SOURCES comparison.cpp exact_sum.cpp float_accumulator.cpp magnitudes.cpp product.cpp
          wide_product.cpp
  PRIVATE samebits_core hwy::hwy)
