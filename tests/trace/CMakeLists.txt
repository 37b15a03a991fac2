samebits_test(trace SOURCES views_test.cpp LIBRARIES samebits_trace)
samebits_unit(trace_test layers layers_test.cpp)
samebits_test(examiner LIBRARIES samebits_audit)
samebits_unit(examiner_test all examine_test.cpp schedule_test.cpp)
