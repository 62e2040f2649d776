set(on_every_backend
  marks_test.cpp
  offsets_test.cpp)
together(on_every_backend)
unoptimised_under_sanitizers(${on_every_backend})
add_shared_objects(segments_support subject.cpp sweeps.cpp)

add_test_program(cpu cpu_segments ${on_every_backend} ${segments_support} plan_test.cpp)
add_test_program(sim sim_segments ${on_every_backend} ${segments_support})
as_cuda(kernels ${on_every_backend})
add_test_program(gpu gpu_segments ${kernels} ${segments_support} huge_test.cu)
add_sanitizer_runs(gpu_segments)
