samebits_library(answers PUBLIC samebits_core)
samebits_unit(samebits_answers answers
  answers/elements.cpp answers/known.cpp answers/layers.cpp answers/script.cpp)
# Long lists of arguments, which take the optimiser minutes.
target_compile_options(samebits_answers PRIVATE -O0)

samebits_library(suites
  SOURCES case.cpp catalog.cpp machine.cpp run.cpp runner.cpp selection.cpp
          procedures/adam.cpp procedures/explaining.cpp
          procedures/operation.cpp procedures/procedure.cpp
          procedures/random.cpp procedures/training.cpp procedures/training_audit.cpp
  PUBLIC samebits_verdict
  PRIVATE samebits_cpu_discovery samebits_cuda_discovery samebits_gpu_models samebits_torch_discovery
          samebits_answers samebits_trace)
samebits_unit(samebits_suites programs
  digits.cpp layers/layer_cases.cpp layers/layers.cpp layers/models.cpp layers/program.cpp
  procedures/programs.cpp)
add_dependencies(samebits_suites samebits-simulated-worker)
samebits_embed(samebits_suites digits ${CMAKE_CURRENT_SOURCE_DIR}/data/digits.csv)
