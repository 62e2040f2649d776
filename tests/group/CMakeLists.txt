set(on_sim_and_gpu
  batch_test.cpp
  callers_types_test.cpp
  cooperation_test.cpp
  everyday_use_test.cpp
  long_sequence_test.cpp
  monotone_test.cpp
  numbers_test.cpp
  stops_test.cpp
  whole_blocks_test.cpp
  within_block_test.cpp)
together(on_sim_and_gpu)
unoptimised_under_sanitizers(${on_sim_and_gpu})
set(group_support script.cpp subject.cpp)

add_test_program(sim sim_groups ${on_sim_and_gpu} ${group_support})
if(WARPFOLD_CUDA)
  as_cuda(kernels ${on_sim_and_gpu})
  add_test_program(gpu gpu_groups ${kernels} ${group_support} cooperative_groups_test.cu)
  # A kernel that stops spoils its process, so those tests have one of their own.
  set_tests_properties(gpu_groups PROPERTIES ENVIRONMENT "GTEST_FILTER=-Process*")
  add_test_run(gpu gpu_groups_stop gpu_groups --gtest_filter=ProcessThatStops.*)
  add_test_run(gpu gpu_groups_overlap gpu_groups --gtest_filter=ProcessThatOverlapsAGrid.*)
  foreach(tool memcheck racecheck synccheck)
    add_sanitizer_run(${tool}_gpu_groups ${tool} gpu_groups Brief.*)
  endforeach()
endif()
