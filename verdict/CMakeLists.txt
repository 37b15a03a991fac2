samebits_library(verdict
  SOURCES directed.cpp element.cpp expectation.cpp hearing.cpp hunt.cpp judge.cpp narrowing.cpp
          randomness.cpp requested.cpp result.cpp shortfalls.cpp shrink.cpp traits.cpp trial.cpp
          verdict.cpp
  PUBLIC samebits_core samebits_reference)
add_subdirectory(hardware)
add_subdirectory(replay)
target_sources(samebits_verdict PRIVATE distribution.cpp)
