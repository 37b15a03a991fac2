samebits_test(trace SOURCES views_test.cpp LIBRARIES samebits_trace)
samebits_unit(trace_test layers layers_test.cpp)
