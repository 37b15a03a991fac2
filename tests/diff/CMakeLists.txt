samebits_test(diff_calls LIBRARIES samebits_diff samebits_trace)
samebits_unit(diff_calls_test diff_calls
  alignment_test.cpp calls_test.cpp random_layout_test.cpp resume_test.cpp rounding_test.cpp)
samebits_test(diff_pairing SOURCES pairing_test.cpp LIBRARIES samebits_diff)
