add_to_suite(GPU
  graph_test.cpp
  helpers_test.cpp
  memory_test.cpp
  pipeline_test.cpp
  resource_test.cpp
  stream_test.cu)

# These need a process in which CUDA is still untouched.
add_test_run(gpu gpu_capture_first gpu_suite --gtest_filter=ProcessThatStartsWithCapture.*)
add_test_run(gpu gpu_graph_overlap gpu_suite --gtest_filter=ProcessThatOverlapsAGraph.*)
add_test_run(gpu gpu_hidden gpu_suite --gtest_filter=ProcessWithNoGpu.*)
set_tests_properties(gpu_hidden PROPERTIES ENVIRONMENT "CUDA_VISIBLE_DEVICES=")
