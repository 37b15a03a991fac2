add_library(samebits_fuzz_targets STATIC targets.cpp libfuzzer.cpp)
target_link_libraries(samebits_fuzz_targets PUBLIC samebits_reports samebits_judge_files
  PRIVATE samebits_trace_file zstd::zstd)
target_compile_definitions(samebits_fuzz_targets
  PRIVATE SAMEBITS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(samebits_fuzz_targets PRIVATE -O0)

samebits_test(mutation SOURCES mutation_test.cpp LIBRARIES samebits_fuzz_targets)

option(SAMEBITS_FUZZ "Build only for scripts/fuzz, with libFuzzer and sanitizers" OFF)
if(SAMEBITS_FUZZ)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  foreach(library core reports judge_files trace_file fuzz_targets)
    target_compile_options(samebits_${library}
      PRIVATE ${sanitizers} -fsanitize=fuzzer-no-link -O1 -gline-tables-only)
    target_compile_definitions(samebits_${library} PRIVATE _GLIBCXX_ASSERTIONS)
  endforeach()
  add_executable(samebits_fuzz libfuzzer.cpp)
  target_link_libraries(samebits_fuzz PRIVATE samebits_fuzz_targets)
  target_link_options(samebits_fuzz PRIVATE ${sanitizers} -fsanitize=fuzzer)
endif()
