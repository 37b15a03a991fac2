samebits_library(kernel_samples
  SOURCES known_answers.cpp samples.cpp simulated_gpu.cpp
  PUBLIC samebits_answers samebits_cpu_kernels)

# tests/python/test_portable_arm.py builds it for aarch64 too.
add_executable(print_answers print_answers.cpp)
target_link_libraries(print_answers PRIVATE samebits_kernel_samples)

samebits_test(kernel_arithmetic
  SOURCES adam_test.cpp half_test.cpp random_test.cpp same_bits_test.cpp sums_test.cpp
  LIBRARIES samebits_kernel_samples)

samebits_test(portable_operators SOURCES operators_test.cpp products_test.cpp
  LIBRARIES samebits_kernel_samples)

# `scripts/bench functions` runs it on every float32.
add_executable(check_functions check_functions.cpp)
target_link_libraries(check_functions PRIVATE samebits_cpu_kernels mpfr::mpfr)
add_test(NAME portable_functions COMMAND check_functions 4099)

samebits_test(kernel_workers
  SOURCES cpu_worker_test.cpp real_gpu_test.cpp
  LIBRARIES samebits_kernel_samples samebits_cpu_discovery samebits_cuda_discovery)

# Apart, because it changes the environment that the tests of a real GPU rely on.
samebits_test(gpu_accounting SOURCES gpu_accounting_test.cpp LIBRARIES samebits_cuda_discovery)

if(TARGET samebits_cuda_host)
  add_library(simulated_cublas MODULE simulated_cublas.cpp)
  target_link_libraries(simulated_cublas PRIVATE samebits_cuda_host)
  set_target_properties(simulated_cublas PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  samebits_test(cuda_host
    SOURCES cuda_host_test.cpp simulated_runtime.cpp
    LIBRARIES samebits_cuda_host samebits_cuda_discovery samebits_kernel_samples
    NEEDS simulated_cublas)
  target_compile_definitions(cuda_host_test PRIVATE SIMULATED_CUBLAS="$<TARGET_FILE:simulated_cublas>")

  samebits_test(ptx SOURCES ptx_test.cpp NEEDS samebits_ptx samebits_careless_ptx)
  target_compile_definitions(ptx_test PRIVATE BUILT_PTX="$<TARGET_OBJECTS:samebits_ptx>"
    CARELESS_PTX="$<TARGET_OBJECTS:samebits_careless_ptx>")
endif()
