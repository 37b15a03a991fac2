samebits_library(diff SOURCES rounding.cpp random_layout.cpp
  PUBLIC samebits_trace_file samebits_reports PRIVATE nlohmann_json::nlohmann_json)
samebits_unit(samebits_diff causes causes.cpp settings.cpp)
samebits_unit(samebits_diff ledger difference.cpp drift.cpp ledger.cpp readings.cpp)
samebits_unit(samebits_diff calls alignment.cpp arithmetic.cpp branches.cpp calls.cpp program.cpp
  unmatched.cpp unseen.cpp)
samebits_unit(samebits_diff state batches.cpp carried.cpp generator_names.cpp generators.cpp
  lost_state.cpp schedule.cpp)
samebits_unit(samebits_diff lining batch_move.cpp history.cpp lining.cpp part_comparison.cpp seam.cpp
  seam_generators.cpp)
samebits_unit(samebits_diff snapshots snapshots.cpp state_only.cpp)
samebits_unit(samebits_diff pairing parts/pairing.cpp parts/roots.cpp parts/runs.cpp)
samebits_unit(samebits_diff parts compare.cpp parts/search.cpp parts/workers.cpp)

samebits_library(diff_views PUBLIC samebits_diff PRIVATE samebits_html nlohmann_json::nlohmann_json)
samebits_embed(samebits_diff_views drift_script views/drift.js)
samebits_unit(samebits_diff_views views
  views/json_view.cpp views/page.cpp views/text_view.cpp views/words.cpp)
