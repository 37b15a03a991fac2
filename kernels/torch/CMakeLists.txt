samebits_library(torch_discovery
  SOURCES backends.cpp cache.cpp compile.cpp discover.cpp environment.cpp
  PUBLIC samebits_core)

# The adapter is compiled on first use, against the PyTorch under test, so it ships as source.
set(adapter_sources adam.cpp describe.cpp device.cpp entry.cpp functions.cpp host.cpp program.cpp
                    random.cpp system.cpp training.cpp)
list(TRANSFORM adapter_sources PREPEND adapter/)
set(shipped ${adapter_sources} adapter/describe.h adapter/device.h adapter/host.h adapter/isa.h
            adapter/operations.h adapter/system.h worker.py)
file(GLOB hook_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} hook/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} portable/*.cpp)
file(GLOB others CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     hook/*.h portable/*.h startup/*.py)
list(APPEND shipped ${hook_sources} ${binding_sources} ${others})
list(TRANSFORM shipped PREPEND kernels/torch/)
foreach(name call format guard operator_call packet serve tensor wire)
  list(APPEND shipped core/${name}.cpp core/${name}.h)
endforeach()
list(APPEND shipped core/backend.h core/calls_abi.h core/error.h core/fingerprint_definition.h
                    core/float_modes.cpp core/hook_abi.h kernels/operators/abi.h
                    kernels/portable/arithmetic.h kernels/portable/half.h kernels/portable/view.h)

samebits_ship(samebits_torch_data ${shipped})
add_dependencies(samebits_torch_discovery samebits_torch_data)

# Puts the adapter's sources in compile_commands.json, for clang-tidy and editors.
set(SAMEBITS_LINT_PYTHON "" CACHE STRING "A Python whose PyTorch headers the adapter is linted with")
if(SAMEBITS_LINT_PYTHON)
  execute_process(COMMAND ${SAMEBITS_LINT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/worker.py locate
                  OUTPUT_VARIABLE location COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "samebits:prefix=([^\n]*).*samebits:module=([^\n]*)/__init__" _ "${location}")
  unset(torch_headers)
  find_path(torch_headers torch/csrc/api/include/torch/types.h
            PATHS ${CMAKE_MATCH_2}/include ${CMAKE_MATCH_1}/include
            NO_DEFAULT_PATH NO_CACHE REQUIRED)
  add_library(samebits_torch_adapter OBJECT EXCLUDE_FROM_ALL ${adapter_sources})
  samebits_unit(samebits_torch_adapter hook ${hook_sources}
                ${PROJECT_SOURCE_DIR}/examples/libtorch/train.cpp)
  samebits_unit(samebits_torch_adapter binding ${binding_sources}
                ${PROJECT_SOURCE_DIR}/examples/libtorch/portable.cpp)
  target_include_directories(samebits_torch_adapter PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
  target_link_libraries(samebits_torch_adapter PRIVATE samebits_settings)
  target_include_directories(samebits_torch_adapter SYSTEM PRIVATE
                             ${torch_headers} ${torch_headers}/torch/csrc/api/include)
endif()
