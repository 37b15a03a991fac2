samebits_library(doctor
  PUBLIC samebits_reports
  PRIVATE samebits_cpu_isa samebits_cuda_discovery samebits_fleet samebits_suites
          samebits_torch_discovery nlohmann_json::nlohmann_json)
samebits_unit(samebits_doctor doctor diagnosis.cpp gpu_checks.cpp python_checks.cpp views.cpp)
