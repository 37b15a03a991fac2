samebits_test(spread LIBRARIES samebits_spread)
samebits_unit(spread_test spread conclusion_test.cpp metric_test.cpp nudge_test.cpp
              statistics_test.cpp)
