# The kernels of these are in subjects.cpp, so they skip nvcc.
set(on_every_backend
  calls_test.cpp
  shapes_test.cpp)
together(on_every_backend)
add_shared_objects(rows_support oracle.cpp trial.cpp)
set(with_kernels in_kernel_test.cpp operands_test.cpp subjects.cpp)

add_test_program(cpu cpu_rows ${on_every_backend} ${rows_support} operands_test.cpp plan_test.cpp
                 subjects.cpp)
add_test_program(sim sim_rows ${on_every_backend} ${rows_support} ${with_kernels})
together(with_kernels)
as_cuda(kernels ${with_kernels})
add_test_program(gpu gpu_rows ${kernels} ${on_every_backend} ${rows_support}
                 green_context_test.cpp huge_test.cu)
add_sanitizer_runs(gpu_rows)
add_to_suite(OLDER_BUILD older_build_test.cu)
