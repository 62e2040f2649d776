add_to_suite(
  APART ../support/common_calls.cpp
  COMMON_CALLS_ONLY reuse_test.cpp
  SIM_AND_GPU cooperative_test.cpp cuda_names_test.cpp launch_test.cpp
  CPU copy_items_test.cpp cpu_test.cpp
  SIM sim_schedule_test.cpp
  GPU cooperative_gpu_test.cu)

add_subdirectory(sim)
add_subdirectory(tables)
if(WARPFOLD_CUDA)
  add_subdirectory(gpu)
  add_subdirectory(linking)
  add_test_program(gpu gpu_device_debug device_debug_test.cu)
  set_target_properties(gpu_device_debug PROPERTIES DEVICE_DEBUG ON)
endif()
