samebits_library(core
  SOURCES call.cpp files.cpp format.cpp glob.cpp guard.cpp hash.cpp inputs.cpp installation.cpp
          float_modes.cpp serve.cpp tensor.cpp wire.cpp worker.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE xxhash::headers random123::headers)
samebits_unit(samebits_core operators operator_call.cpp packet.cpp views.cpp)
samebits_unit(samebits_core processes interrupt.cpp process.cpp process_tree.cpp)
set_source_files_properties(installation.cpp PROPERTIES
  COMPILE_DEFINITIONS SAMEBITS_VERSION="${PROJECT_VERSION}")
