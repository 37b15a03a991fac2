samebits_library(trace SOURCES aten/bindings.cpp PUBLIC samebits_verdict)
samebits_unit(samebits_trace binder aten/binder.cpp handling.cpp)

samebits_unit(samebits_trace examiner examine.cpp)

samebits_unit(samebits_trace estimates estimate/estimate.cpp)

samebits_unit(samebits_trace products aten/products.cpp)

samebits_unit(samebits_trace exact aten/movement.cpp)

samebits_unit(samebits_trace layers aten/exact_reductions.cpp aten/reductions.cpp)
