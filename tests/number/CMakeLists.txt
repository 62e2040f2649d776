add_to_suite(
  EVERY_BACKEND double_word_scan_test.cpp
  SIM_AND_GPU convert_test.cpp double_word_group_test.cpp double_word_kernel_test.cpp
              exponential_kernel_test.cpp
  CPU double_word_test.cpp
  FAST_MATH convert_test.cpp double_word_kernel_test.cpp exponential_kernel_test.cpp)

find_path(WARPFOLD_MPFR_INCLUDE_DIR mpfr.h)
find_library(WARPFOLD_MPFR_LIBRARY mpfr)
if(WARPFOLD_MPFR_INCLUDE_DIR AND WARPFOLD_MPFR_LIBRARY)
  add_test_program(cpu cpu_mpfr double_word_error_test.cpp double_word_exact_test.cpp
                   exponential_error_test.cpp)
  add_native_test_program(cpu cpu_mpfr_native double_word_error_test.cpp)
  foreach(program cpu_mpfr cpu_mpfr_native)
    target_include_directories(${program} SYSTEM PRIVATE ${WARPFOLD_MPFR_INCLUDE_DIR})
    target_link_libraries(${program} PRIVATE ${WARPFOLD_MPFR_LIBRARY})
  endforeach()
else()
  message(STATUS "MPFR was not found, so the errors of exp, log and double words will not be tested")
endif()
