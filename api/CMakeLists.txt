# PyTorch's switches are read by the adapter's own code, which needs no LibTorch.
set(adapter ${PROJECT_SOURCE_DIR}/kernels/torch/adapter)
add_library(samebits_shared SHARED
  audit_api.cpp c_api.cpp dlpack.cpp hook_api.cpp values.cpp ${adapter}/describe.cpp ${adapter}/system.cpp)
target_sources(samebits_shared PRIVATE keras_api.cpp parts_api.cpp record_api.cpp)
target_sources(samebits_shared PRIVATE calls_api.cpp portable_api.cpp simulation_api.cpp spread_api.cpp)
target_link_libraries(samebits_shared PRIVATE samebits_record samebits_judge samebits_nudges
  samebits_portable_process ${CMAKE_DL_LIBS})
target_include_directories(samebits_shared PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(samebits_shared INTERFACE cxx_std_17)
set_target_properties(samebits_shared PROPERTIES
  OUTPUT_NAME samebits EXPORT_NAME samebits
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Only the C functions are visible, so nothing in it can clash with the host program's libraries.
target_link_options(samebits_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
# A conda Python loads its own libstdc++ first, which may be older than this compiler's. Its unused
# parts are dropped, because one of them asks for a newer C library than anything else does.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ SAMEBITS_HAS_STATIC_LIBSTDCXX)
if(SAMEBITS_HAS_STATIC_LIBSTDCXX)
  target_link_options(samebits_shared PRIVATE -static-libstdc++ LINKER:--gc-sections)
endif()
