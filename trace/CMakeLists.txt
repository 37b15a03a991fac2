samebits_library(trace SOURCES aten/bindings.cpp PUBLIC samebits_verdict)
samebits_unit(samebits_trace binder aten/binder.cpp handling.cpp)

samebits_unit(samebits_trace examiner examine.cpp pieces/inspection.cpp pieces/parallel.cpp
  pieces/probing.cpp pieces/sampling.cpp pieces/tiling.cpp)

samebits_unit(samebits_trace estimates estimate/comparison.cpp estimate/diagnosis.cpp
  estimate/estimate.cpp estimate/nature.cpp estimate/positions.cpp estimate/recurrent.cpp
  estimate/variants.cpp)
samebits_unit(samebits_trace pooling aten/pooling.cpp)

samebits_unit(samebits_trace products aten/attention.cpp aten/convolutions.cpp aten/products.cpp)

samebits_unit(samebits_trace pointwise aten/movement.cpp aten/pointwise/arithmetic.cpp
              aten/pointwise/copies.cpp aten/pointwise/exact.cpp aten/pointwise/indexing.cpp
              aten/pointwise/integers.cpp aten/pointwise/item.cpp aten/pointwise/mapping.cpp
              aten/pointwise/rows.cpp aten/pointwise/scattered_sums.cpp)

samebits_unit(samebits_trace optimizers aten/grad_scaler.cpp aten/optimizers.cpp aten/stretch.cpp
              aten/draws/bindings.cpp aten/draws/choices.cpp aten/draws/sample.cpp
              aten/draws/varying.cpp)
samebits_unit(samebits_trace layers aten/exact_reductions.cpp aten/losses.cpp
              aten/normalisations.cpp aten/reductions.cpp)

samebits_unit(samebits_trace causes causes/families.cpp causes/fusing.cpp causes/prints.cpp
              causes/survey.cpp)
