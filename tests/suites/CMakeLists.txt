samebits_test(suites SOURCES catalog_test.cpp known_answers_test.cpp
  LIBRARIES samebits_suites samebits_cpu_kernels)
