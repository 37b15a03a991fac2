# Each process of the command runs this Python, which calls samebits_nudges.
file(GLOB startup CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} startup/*.py)
samebits_ship(samebits_spread_data ${startup})

samebits_library(nudges PUBLIC samebits_core PRIVATE xxhash::headers)
samebits_unit(samebits_nudges nudges nudge.cpp tally.cpp)
add_dependencies(samebits_nudges samebits_spread_data)

samebits_library(spread SOURCES metric.cpp
  PUBLIC samebits_nudges samebits_audit PRIVATE nlohmann_json::nlohmann_json)
samebits_unit(samebits_spread spread conclusion.cpp figure.cpp reruns.cpp statistics.cpp views.cpp)
