samebits_library(reports
  PUBLIC samebits_verdict
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus zstd::zstd ZLIB::ZLIB
          xxhash::headers)
samebits_embed(samebits_reports known_findings ${CMAKE_CURRENT_SOURCE_DIR}/known_findings.json)

samebits_unit(samebits_reports basics
  audits.cpp machines.cpp names.cpp settings.cpp text.cpp)

samebits_unit(samebits_reports storage
  file/audit_reader.cpp file/byte_reader.cpp file/codecs.cpp file/folders.cpp file/packing.cpp file/record_pool.cpp
  file/record_reader.cpp file/report_reader.cpp report.cpp)

samebits_unit(samebits_reports file
  file/audit_writer.cpp file/json_input.cpp file/json_parser.cpp file/json_reader.cpp file/json_writer.cpp
  file/report_writer.cpp)

samebits_unit(samebits_reports known
  compare/call_pattern.cpp compare/known.cpp)

samebits_unit(samebits_reports compare
  compare/cause_rows.cpp compare/causes.cpp compare/compare.cpp compare/factors.cpp
  compare/findings.cpp compare/members.cpp compare/parting.cpp compare/remedies.cpp)

samebits_unit(samebits_reports gate
  gate/baseline.cpp gate/changes.cpp gate/coverage.cpp gate/demands.cpp gate/excuses.cpp
  gate/gate.cpp gate/ledger.cpp gate/lookup.cpp gate/matching.cpp gate/selector.cpp gate/twins.cpp)

samebits_unit(samebits_reports policy
  gate/policy.cpp gate/toml_reader.cpp)

samebits_unit(samebits_reports gate_views
  views/check_answer.cpp views/check_view.cpp views/gate_notes.cpp views/junit_view.cpp
  views/markdown_view.cpp views/escapes.cpp)

samebits_unit(samebits_reports views
  views/absent_section.cpp views/audit_view.cpp views/audit_words.cpp views/finding_words.cpp
  views/answers.cpp views/cause_section.cpp views/details_view.cpp
  views/finding_sections.cpp views/merge_view.cpp views/run_view.cpp views/screen.cpp
  views/sections.cpp views/summary.cpp)

samebits_unit(samebits_reports json_views
  views/gate_json.cpp views/json_views.cpp)

add_subdirectory(html)
