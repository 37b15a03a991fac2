samebits_library(fleet PUBLIC samebits_reports)
samebits_unit(samebits_fleet fleet absence.cpp driver.cpp fleet.cpp nodes.cpp roll_call.cpp)

configure_file(driver.py ${SAMEBITS_DATA_DIR}/fleet/driver.py COPYONLY)
