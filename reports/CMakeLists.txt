samebits_library(reports
  SOURCES
    compare/known.cpp
  PUBLIC samebits_verdict
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus zstd::zstd ZLIB::ZLIB)
samebits_embed(samebits_reports known_findings ${CMAKE_CURRENT_SOURCE_DIR}/known_findings.json)

samebits_unit(samebits_reports basics
  machines.cpp names.cpp settings.cpp text.cpp)

samebits_unit(samebits_reports file
  file/json_reader.cpp file/json_writer.cpp file/report_reader.cpp report.cpp)

samebits_unit(samebits_reports compare
  compare/cause_rows.cpp compare/causes.cpp compare/compare.cpp compare/factors.cpp
  compare/findings.cpp compare/members.cpp compare/parting.cpp compare/remedies.cpp)

samebits_unit(samebits_reports gate
  gate/baseline.cpp gate/gate.cpp gate/matching.cpp)

samebits_unit(samebits_reports views
  views/absent_section.cpp
  views/answers.cpp views/cause_section.cpp views/check_view.cpp views/details_view.cpp
  views/finding_sections.cpp views/merge_view.cpp views/run_view.cpp views/screen.cpp
  views/sections.cpp views/summary.cpp)

samebits_unit(samebits_reports json_views
  views/json_views.cpp)
