add_to_suite(
  EVERY_BACKEND accumulator_test.cpp
  CPU operators_test.cpp)
