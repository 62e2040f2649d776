if(NOT WARPFOLD_BENCH_TYPES OR WARPFOLD_BENCH_TYPES MATCHES "(^|;)(f32|bf16)(;|$)")
  add_bench_library(bench_rows SOURCES cases.cu layer_norms.cu log_sums.cu rms_norms.cu softmaxes.cu
                    LINK bench_device warpfold::warpfold)
  target_compile_options(bench_rows PRIVATE --extended-lambda)
endif()
