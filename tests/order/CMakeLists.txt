add_to_suite(CPU counter_test.cpp)
