set(on_every_backend
  bucket_test.cpp
  reductions_test.cpp
  softmax_test.cpp)
together(on_every_backend)
unoptimised_under_sanitizers(${on_every_backend})

add_test_program(cpu cpu_index ${on_every_backend})
add_test_program(sim sim_index ${on_every_backend})
as_cuda(kernels ${on_every_backend})
add_test_program(gpu gpu_index ${kernels})
add_sanitizer_runs(gpu_index)
