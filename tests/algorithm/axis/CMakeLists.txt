set(on_every_backend
  backward_test.cpp
  float_sums_test.cpp
  log_add_exp_test.cpp
  operands_test.cpp
  operators_test.cpp
  recurrence_backward_test.cpp
  recurrence_test.cpp
  several_axes_test.cpp
  statistics_test.cpp)
together(on_every_backend)
add_shared_objects(axis_support layout.cpp subject.cpp sweeps.cpp)

add_test_program(cpu cpu_axis ${on_every_backend} ${axis_support} bad_input_test.cpp plan_test.cpp)
add_test_program(sim sim_axis ${on_every_backend} ${axis_support})
as_cuda(kernels ${on_every_backend})
add_test_program(gpu gpu_axis ${kernels} ${axis_support} huge_test.cu)
add_sanitizer_runs(gpu_axis)
