samebits_library(audit SOURCES services.cpp PUBLIC samebits_trace samebits_reports
  PRIVATE samebits_suites nlohmann_json::nlohmann_json)
samebits_unit(samebits_audit journal entries.cpp journal.cpp options.cpp private_folder.cpp
  session.cpp)
samebits_unit(samebits_audit account
  account.cpp call_log.cpp call_record.cpp reproducer.cpp script.cpp script_checks.cpp)
samebits_unit(samebits_audit auditor auditor.cpp)
target_sources(samebits_audit PRIVATE launch.cpp)
target_sources(samebits_audit PRIVATE schedule.cpp)
