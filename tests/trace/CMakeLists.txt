samebits_test(trace SOURCES views_test.cpp LIBRARIES samebits_trace)
