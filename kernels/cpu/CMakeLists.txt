samebits_library(cpu_isa SOURCES isa.cpp PRIVATE hwy::hwy)

samebits_library(cpu_loops
  SOURCES loops.cpp product_loops.cpp
  PUBLIC samebits_portable samebits_cpu_isa
  PRIVATE hwy::hwy)
samebits_unit(samebits_cpu_loops runners map_runner.cpp runners.cpp sum_runner.cpp)
# The loops that convert and copy are left to the compiler, which at -O2 is too cautious with them.
target_compile_options(samebits_cpu_loops PRIVATE -ftree-vectorize -fno-math-errno)

samebits_library(cpu_kernels SOURCES backend.cpp planted.cpp
  PUBLIC samebits_cpu_loops samebits_operators)

add_executable(samebits-cpu-worker worker.cpp)
target_link_libraries(samebits-cpu-worker PRIVATE samebits_cpu_kernels)
set_target_properties(samebits-cpu-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SAMEBITS_WORKER_DIR})

samebits_library(cpu_discovery SOURCES discover.cpp PUBLIC samebits_core PRIVATE samebits_cpu_isa)
add_dependencies(samebits_cpu_discovery samebits-cpu-worker)
