# The further runs of the GPU's programs.

# The Process* suites need a process in which CUDA is still untouched.
set_tests_properties(gpu_suite PROPERTIES ENVIRONMENT "GTEST_FILTER=-Process*")
add_test_run(gpu gpu_capture_first gpu_suite --gtest_filter=ProcessThatStartsWithCapture.*)
add_test_run(gpu gpu_graph_overlap gpu_suite --gtest_filter=ProcessThatOverlapsAGraph.*)
add_test_run(gpu gpu_hidden gpu_suite --gtest_filter=ProcessWithNoGpu.*)
set_tests_properties(gpu_hidden PROPERTIES ENVIRONMENT "CUDA_VISIBLE_DEVICES=")
set_tests_properties(gpu_groups PROPERTIES ENVIRONMENT "GTEST_FILTER=-Process*")
add_test_run(gpu gpu_groups_stop gpu_groups --gtest_filter=ProcessThatStops.*)

add_sanitizer_runs(gpu_suite)
add_sanitizer_run(memcheck_more memcheck gpu_suite Alignment.Floats Iterators.* GpuGraph.Replays*)
add_sanitizer_run(memcheck_huge memcheck gpu_suite Huge.ByteScanPast*)
foreach(tool memcheck racecheck synccheck)
  add_sanitizer_run(${tool}_gpu_groups ${tool} gpu_groups Brief.*)
endforeach()
