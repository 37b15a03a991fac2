add_library(samebits_bench MODULE library.cpp)
target_link_libraries(samebits_bench PRIVATE samebits_reference_fast samebits_core hwy::hwy)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(fingerprint_bench EXCLUDE_FROM_ALL fingerprint.cpp)
  target_link_libraries(fingerprint_bench PRIVATE samebits_trace_file benchmark::benchmark)
endif()
