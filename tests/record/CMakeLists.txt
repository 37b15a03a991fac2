samebits_test(scribe SOURCES scribe_test.cpp LIBRARIES samebits_record)
samebits_test(fingerprint SOURCES fingerprint_test.cpp LIBRARIES samebits_trace_file hwy::hwy)

samebits_test(trace_file LIBRARIES samebits_trace_file zstd::zstd)
samebits_unit(trace_file_test trace_file trace_damage_test.cpp trace_file_test.cpp)

samebits_test(keras SOURCES keras_test.cpp LIBRARIES samebits_record)
