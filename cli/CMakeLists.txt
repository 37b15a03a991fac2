add_executable(samebits flags.cpp)
samebits_unit(samebits commands
  check_command.cpp
  doctor_command.cpp
  fleet_command.cpp
  main.cpp
  merge_command.cpp
  merge_output.cpp
  output.cpp
  page_output.cpp
  progress_bar.cpp
  run_command.cpp
  run_flags.cpp)
target_sources(samebits PRIVATE judge_command.cpp)
target_link_libraries(samebits PRIVATE
  samebits_doctor samebits_fleet samebits_html samebits_judge_files samebits_reports samebits_suites
  CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(samebits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SAMEBITS_BIN_DIR})
# Whoever builds the program can then import the Python package too.
add_dependencies(samebits samebits_shared)
# Passing flags on gains nothing from optimisation, and CLI11 compiles much faster without it.
target_compile_options(samebits PRIVATE -O0)
