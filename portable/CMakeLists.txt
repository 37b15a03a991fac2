samebits_library(portable_journal SOURCES journal.cpp
  PUBLIC samebits_reports nlohmann_json::nlohmann_json)

# Within each process of the user's program.
samebits_library(portable_process
  PUBLIC samebits_portable_journal samebits_operators samebits_cpu_loops ${CMAKE_DL_LIBS})
samebits_unit(samebits_portable_process process devices.cpp scopes.cpp)
if(TARGET samebits-cuda)
  add_dependencies(samebits_portable_process samebits-cuda)
endif()

# The command's own side.
samebits_library(portable_command SOURCES command.cpp
  PUBLIC samebits_portable_journal PRIVATE samebits_audit samebits_cpu_isa)
