samebits_library(html PUBLIC samebits_reports PRIVATE nlohmann_json::nlohmann_json)
samebits_embed(samebits_html shared_style assets/page.css assets/charts.css)
samebits_embed(samebits_html shared_script assets/dom.js assets/charts.js)
samebits_embed(samebits_html report_style assets/report.css)
samebits_embed(samebits_html report_script
  assets/filters.js assets/split.js assets/matrix.js assets/errors.js assets/training.js
  assets/machines.js assets/report.js)

samebits_unit(samebits_html data
  allowance.cpp matrix.cpp matrix_words.cpp page_data.cpp split_notes.cpp standing.cpp)

samebits_unit(samebits_html sections
  audits_section.cpp
  causes_section.cpp findings_section.cpp history.cpp history_section.cpp markup.cpp nights.cpp
  notes_sections.cpp page.cpp shell.cpp)
