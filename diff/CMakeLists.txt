samebits_library(diff SOURCES rounding.cpp random_layout.cpp
  PUBLIC samebits_trace_file samebits_reports PRIVATE nlohmann_json::nlohmann_json)
samebits_unit(samebits_diff causes causes.cpp settings.cpp)
