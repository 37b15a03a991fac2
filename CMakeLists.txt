cmake_minimum_required(VERSION 3.22)
project(samebits VERSION 0.1.0 LANGUAGES NONE)

option(SAMEBITS_TESTS "Build the GoogleTest programs" OFF)
option(SAMEBITS_BENCHMARKS "Build the benchmarks" OFF)
option(SAMEBITS_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Packages.cmake)
samebits_require_compiler()
enable_language(C CXX)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

# Each folder may use only those before it.
foreach(folder core reference verdict judge kernels trace suites reports audit record diff spread
               portable fleet doctor api cli)
  add_subdirectory(${folder})
endforeach()
include(cmake/Install.cmake)

if(SAMEBITS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SAMEBITS_BENCHMARKS)
  add_subdirectory(bench)
endif()
