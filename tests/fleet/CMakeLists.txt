samebits_test(fleet LIBRARIES samebits_fleet)
samebits_unit(fleet_test fleet absence_test.cpp nodes_test.cpp roll_call_test.cpp
              ../reports/records.cpp)
