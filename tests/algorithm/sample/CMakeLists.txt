add_to_suite(EVERY_BACKEND sample_test.cpp SIM_AND_GPU plans_test.cpp)
