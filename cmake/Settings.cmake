set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)  # see Install.cmake
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# The build tree is laid out like an installation, so one lookup (core/installation.h) serves both.
set(SAMEBITS_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(SAMEBITS_WORKER_DIR ${PROJECT_BINARY_DIR}/libexec/samebits)
set(SAMEBITS_DATA_DIR ${PROJECT_BINARY_DIR}/share/samebits)

add_library(samebits_settings INTERFACE)
target_include_directories(samebits_settings INTERFACE ${PROJECT_SOURCE_DIR})
# Error-free transformations and portable bits both need every operation rounded as written.
set(cxx_options -ffp-contract=off -fno-fast-math -Wall -Wextra -Wno-missing-field-initializers)
if(SAMEBITS_WERROR)
  list(APPEND cxx_options -Werror)
endif()
target_compile_options(samebits_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")

# samebits_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes the target samebits_NAME.
function(samebits_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(samebits_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(samebits_${name} PUBLIC samebits_settings ${ARG_PUBLIC}
                        PRIVATE ${ARG_PRIVATE})
endfunction()

# samebits_unit(TARGET NAME SOURCE...) adds sources that are compiled as one. Most of a small file's
# time goes into headers, for the compiler and clang-tidy alike.
function(samebits_unit target name)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${name})
endfunction()

# Compiles text files into TARGET: `#include "embedded/NAME.inc"` gives them as one string literal.
function(samebits_embed target name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} part)
    string(APPEND text "${part}")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.inc
       CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# samebits_ship(TARGET FILE...) copies files, named from the project's root, into the data folder.
function(samebits_ship target)
  foreach(file IN LISTS ARGN)
    add_custom_command(OUTPUT ${SAMEBITS_DATA_DIR}/${file}
      COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/${file} ${SAMEBITS_DATA_DIR}/${file}
      DEPENDS ${PROJECT_SOURCE_DIR}/${file}
      COMMENT "Copying ${file}"
      VERBATIM)
    list(APPEND shipped_copies ${SAMEBITS_DATA_DIR}/${file})
  endforeach()
  add_custom_target(${target} ALL DEPENDS ${shipped_copies})
endfunction()
