samebits_library(trace_file SOURCES fingerprint.cpp PUBLIC samebits_verdict)

# Each process of the command runs this Python. It ships as it is.
file(GLOB_RECURSE startup CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} startup/*.py)
samebits_ship(samebits_record_data ${startup})

samebits_library(record SOURCES options.cpp recorder.cpp
  PUBLIC samebits_trace_file samebits_audit)
add_dependencies(samebits_record samebits_record_data)
