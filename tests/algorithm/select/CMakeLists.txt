add_to_suite(EVERY_BACKEND select_test.cpp COMMON_CALLS_ONLY trial.cpp GPU huge_test.cu)
