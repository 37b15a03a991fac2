set(SAMEBITS_CUDA AUTO CACHE STRING "Build the CUDA worker: AUTO, ON or OFF")
set_property(CACHE SAMEBITS_CUDA PROPERTY STRINGS AUTO ON OFF)
if(NOT SAMEBITS_CUDA MATCHES "^(AUTO|ON|OFF)$")
  message(FATAL_ERROR "SAMEBITS_CUDA must be AUTO, ON or OFF, not '${SAMEBITS_CUDA}'")
endif()

include(Toolkit.cmake)
set(problem "SAMEBITS_CUDA is OFF")
if(NOT SAMEBITS_CUDA STREQUAL "OFF")
  samebits_find_cuda(problem)
endif()

samebits_library(cuda_discovery
  SOURCES account.cpp cublas_search.cpp discover.cpp machine.cpp survey.cpp
  PUBLIC samebits_core)

if(problem)
  if(SAMEBITS_CUDA STREQUAL "ON")
    message(FATAL_ERROR "SAMEBITS_CUDA is ON, but ${problem}")
  endif()
  message(STATUS "Building without CUDA: ${problem}")
  file(CONFIGURE OUTPUT why_no_cuda.txt CONTENT "@problem@" @ONLY)
  file(CONFIGURE OUTPUT release.txt CONTENT "")
  target_sources(samebits_cuda_discovery PRIVATE toolkit_absent.cpp)
  samebits_embed(samebits_cuda_discovery why_no_cuda ${CMAKE_CURRENT_BINARY_DIR}/why_no_cuda.txt)
  return()
endif()

enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
file(CONFIGURE OUTPUT release.txt CONTENT ${CUDAToolkit_VERSION_MAJOR})  # for scripts/bundle
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_FLAGS_RELEASE "-O2 -DNDEBUG")

# The oldest compute capability that has code: 6.0, for float64 atomics, unless a number is named.
string(REGEX MATCHALL "[0-9]+" capabilities "${CMAKE_CUDA_ARCHITECTURES}")
list(SORT capabilities COMPARE NATURAL)
list(APPEND capabilities 60)
list(GET capabilities 0 least_capability)

# The host side calls CUDA but is not tied to it, so that the tests can link it to a simulation.
samebits_library(cuda_host
  SOURCES backend.cpp cublas_library.cpp device.cpp libraries.cpp
  PUBLIC samebits_operators ${CMAKE_DL_LIBS})
target_include_directories(samebits_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(samebits_cuda_host PRIVATE SAMEBITS_LEAST_CAPABILITY=${least_capability})

samebits_library(cuda_kernels SOURCES launch.cu cub_sum.cu
  PUBLIC random123::headers CUDA::cudart_static)
# Portable bits need every operation rounded as written, with subnormals.
target_compile_options(samebits_cuda_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--ftz=false;--prec-div=true;--prec-sqrt=true>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Wno-deprecated-gpu-targets>")

# For tests/kernels/native/ptx_test.cpp: the kernels as they are built, and as they must not be.
if(SAMEBITS_TESTS)
  foreach(name samebits_ptx samebits_careless_ptx)
    add_library(${name} OBJECT launch.cu)
    target_link_libraries(${name} PRIVATE samebits_settings random123::headers)
    set_target_properties(${name} PROPERTIES
      CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES ${least_capability}-virtual)
  endforeach()
  target_compile_options(samebits_ptx PRIVATE
    $<TARGET_PROPERTY:samebits_cuda_kernels,COMPILE_OPTIONS>)
  target_compile_options(samebits_careless_ptx PRIVATE --use_fast_math -Wno-deprecated-gpu-targets)
endif()

add_executable(samebits-cuda-worker worker.cpp survey.cpp)
target_link_libraries(samebits-cuda-worker PRIVATE samebits_cuda_host samebits_cuda_kernels)

# Its CUDA runtime stays hidden, so that it and PyTorch's each keep to their own.
add_library(samebits-cuda MODULE module.cpp)
target_link_libraries(samebits-cuda PRIVATE samebits_cuda_kernels)
target_link_options(samebits-cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(samebits-cuda-worker samebits-cuda PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${SAMEBITS_WORKER_DIR} LIBRARY_OUTPUT_DIRECTORY ${SAMEBITS_WORKER_DIR})

target_sources(samebits_cuda_discovery PRIVATE toolkit_present.cpp)
set_property(SOURCE toolkit_present.cpp PROPERTY COMPILE_DEFINITIONS
  SAMEBITS_TOOLKIT_VERSION="${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}"
  SAMEBITS_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
add_dependencies(samebits_cuda_discovery samebits-cuda-worker)
