samebits_test(fingerprint SOURCES fingerprint_test.cpp LIBRARIES samebits_trace_file hwy::hwy)
