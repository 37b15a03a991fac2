samebits_library(audit SOURCES call_log.cpp services.cpp PUBLIC samebits_trace
  PRIVATE nlohmann_json::nlohmann_json)
samebits_unit(samebits_audit auditor auditor.cpp)
target_sources(samebits_audit PRIVATE launch.cpp)
