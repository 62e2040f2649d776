add_to_suite(
  EVERY_BACKEND
    extremes_test.cpp
    iterators_test.cpp
    map_test.cpp
    integer_sums_test.cpp
    mixed_types_test.cpp
    operators_test.cpp
    options_test.cpp
    real_operators_test.cpp
    real_sums_test.cpp
    rounding_test.cpp
    structs_test.cpp
    in_range_test.cpp
  APART ../../support/common_calls.cpp
  COMMON_CALLS_ONLY bad_input_test.cpp lengths_test.cpp
  SIM_AND_GPU pipelined_test.cpp
  CPU pipeline_plan_test.cpp tile_plan_test.cpp
  GPU huge_test.cu
  NATIVE rounding_test.cpp
  FAST_MATH rounding_test.cpp
  OLDER_BUILD older_build_test.cu)
if(CUDAToolkit_FOUND)
  add_to_suite(APART thrust_test.cpp toolkit_types_test.cpp)
endif()

add_sanitizer_run(memcheck_more memcheck gpu_suite Alignment.Floats Iterators.* GpuGraph.Replays*)
add_sanitizer_run(memcheck_huge memcheck gpu_suite Huge.ByteScanPast*)
