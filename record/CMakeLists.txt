samebits_library(trace_file SOURCES fingerprint.cpp PUBLIC samebits_verdict)
target_sources(samebits_trace_file PRIVATE fingerprint_loops.cpp simulated_gpu.cpp)
target_link_libraries(samebits_trace_file PRIVATE hwy::hwy samebits_gpu_models samebits_reports)

# Each process of the command runs this Python. It ships as it is.
file(GLOB_RECURSE startup CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} startup/*.py)
samebits_ship(samebits_record_data ${startup})

samebits_library(record SOURCES options.cpp recorder.cpp
  PUBLIC samebits_trace_file samebits_audit)
add_dependencies(samebits_record samebits_record_data)
samebits_unit(samebits_record calls calls/arguments.cpp calls/batches.cpp calls/entering.cpp
  calls/exchange.cpp
  calls/flow.cpp calls/habits.cpp calls/holdings.cpp calls/ledger.cpp calls/memory.cpp
  calls/sampler.cpp calls/scribe.cpp calls/views.cpp)
target_sources(samebits_record PRIVATE calls/judging.cpp)

samebits_unit(samebits_trace_file file
  file/chunks.cpp file/reading.cpp file/steps.cpp file/writing.cpp)
target_link_libraries(samebits_trace_file PRIVATE xxhash::headers zstd::zstd)
target_sources(samebits_record PRIVATE losses.cpp)

# The command's own side.
samebits_library(recording PUBLIC samebits_record
  PRIVATE samebits_suites nlohmann_json::nlohmann_json)
samebits_unit(samebits_recording recording recording.cpp summary.cpp)

samebits_unit(samebits_record keras keras_adam.cpp roles.cpp)
