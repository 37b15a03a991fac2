samebits_test(reports
  SOURCES causes_test.cpp
          compare_test.cpp format_test.cpp known_test.cpp records.cpp views_test.cpp
  LIBRARIES samebits_reports nlohmann_json::nlohmann_json)

samebits_test(gate SOURCES records.cpp LIBRARIES samebits_reports)
samebits_unit(gate_test gate
  gate/changes_test.cpp gate/gate_test.cpp gate/matching_test.cpp gate/outputs_test.cpp
  gate/policy_test.cpp gate/twins_test.cpp)
