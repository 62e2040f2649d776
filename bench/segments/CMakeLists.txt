if(NOT WARPFOLD_BENCH_TYPES OR "f32" IN_LIST WARPFOLD_BENCH_TYPES)
  add_bench_library(bench_segments SOURCES cases.cu LINK bench_device)
  target_compile_options(bench_segments PRIVATE --extended-lambda)
  add_bench_library(bench_segments_warpfold SOURCES warpfold.cu
                    LINK bench_segments warpfold::warpfold)
  add_cub_libraries(bench_segments SOURCES cub_by_keys.cu cub_by_offsets.cu LINK bench_segments)
endif()
