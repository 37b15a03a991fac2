samebits_library(portable
  SOURCES adam.cpp executor.cpp operands.cpp operations.cpp
  PUBLIC samebits_core random123::headers)
