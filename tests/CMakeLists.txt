find_package(GTest REQUIRED)

# samebits_test(NAME SOURCES ... LIBRARIES ... [NEEDS targets run by the test ...])
function(samebits_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES;NEEDS" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE SAMEBITS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Test bodies compile much faster unoptimised; the libraries under test keep their flags.
  target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  # One level below the build root, like bin/, so that tests find the workers as samebits does.
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  if(ARG_NEEDS)
    add_dependencies(${name}_test ${ARG_NEEDS})
  endif()
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

foreach(folder core reference verdict kernels trace suites reports record diff spread fuzz fleet)
  add_subdirectory(${folder})
endforeach()

# pytest builds the example as a project of its own. This shows it, and the public headers, to
# clang-tidy and editors.
add_library(samebits_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/kernels_test.cpp)
target_link_libraries(samebits_example PRIVATE samebits_shared GTest::gmock)
