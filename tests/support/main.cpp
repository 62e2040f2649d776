#include <gtest/gtest.h>

#include <cstdio>

int main(int argc, char** argv) {
  constexpr int skipped = 77;  // what tests/programs.cmake tells CTest
  testing::InitGoogleTest(&argc, argv);
  if (RUN_ALL_TESTS() != 0) return 1;
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  if (tests.test_to_run_count() == 0) {
    std::fputs("The filter selects no test.\n", stderr);
    return 1;
  }
  return tests.skipped_test_count() == tests.test_to_run_count() ? skipped : 0;
}
