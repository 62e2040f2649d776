if(NOT WARPFOLD_BENCH_TYPES OR WARPFOLD_BENCH_TYPES MATCHES "(^|;)(f32|bf16)(;|$)")
  add_bench_library(bench_axes SOURCES cases.cu other_scans.cu recurrences.cu sums.cu
                    LINK bench_device warpfold::warpfold)
  target_compile_options(bench_axes PRIVATE --extended-lambda)
endif()
