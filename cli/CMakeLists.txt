# CLI11 compiles much faster unoptimised. It is linked last, because the first copy of a template
# serves the whole program: unoptimised strings and maps would halve the speed of everything.
samebits_library(flags SOURCES flags.cpp PUBLIC samebits_reports PRIVATE CLI11::CLI11)
target_compile_options(samebits_flags PRIVATE -O0)

add_executable(samebits)
samebits_unit(samebits commands
  check_command.cpp
  doctor_command.cpp
  fleet_command.cpp
  main.cpp
  merge_command.cpp
  merge_output.cpp
  output.cpp
  page_output.cpp
  portable_command.cpp
  progress_bar.cpp
  record_command.cpp
  run_command.cpp
  run_flags.cpp
  spread_command.cpp)
target_sources(samebits PRIVATE audit_command.cpp diff_command.cpp judge_command.cpp)
target_link_libraries(samebits PRIVATE
  samebits_audit samebits_doctor samebits_fleet samebits_html samebits_judge_files samebits_reports
  samebits_diff_views samebits_portable_command samebits_recording samebits_spread samebits_suites
  nlohmann_json::nlohmann_json samebits_flags)
set_target_properties(samebits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SAMEBITS_BIN_DIR})
# Whoever builds the program can then import the Python package too.
add_dependencies(samebits samebits_shared)
