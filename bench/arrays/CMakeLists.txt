# For each type: its name, its spelling in C++ and its header.
set(sum_types
    "i8,std::int8_t,cstdint"
    "i16,std::int16_t,cstdint"
    "i32,std::int32_t,cstdint"
    "i64,std::int64_t,cstdint"
    "i128,__int128,cstdint"
    "f16,__half,cuda_fp16.h"
    "bf16,__nv_bfloat16,cuda_bf16.h"
    "f32,float,cstdint"
    "f64,double,cstdint"
    "cf32,cuda::std::complex<float>,cuda/std/complex")

# Sets `result` to the sources of `library` (warpfold or cub) for the chosen types.
function(array_sources library result)
  set(sources "")
  foreach(row IN LISTS sum_types)
    string(REPLACE "," ";" row "${row}")
    list(POP_FRONT row type item item_header)
    if(NOT WARPFOLD_BENCH_TYPES OR type IN_LIST WARPFOLD_BENCH_TYPES)
      configure_file(sums.cu.in ${library}_${type}.cu @ONLY)
      list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${library}_${type}.cu)
    endif()
  endforeach()
  if(NOT WARPFOLD_BENCH_TYPES OR WARPFOLD_BENCH_TYPES MATCHES "(^|;)(f32|f32x2|u8)(;|$)")
    list(APPEND sources ${library}_others.cu)
  endif()
  if(NOT WARPFOLD_BENCH_TYPES OR WARPFOLD_BENCH_TYPES MATCHES "(^|;)(f32|f32x2|i32|u8)(;|$)")
    list(APPEND sources ${library}_mapped.cu)
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

add_bench_library(bench_arrays SOURCES cases.cu LINK bench_device)
target_compile_options(bench_arrays PRIVATE --extended-lambda)

array_sources(warpfold warpfold_sources)
array_sources(cub cub_sources)
if(NOT WARPFOLD_BENCH_TYPES OR WARPFOLD_BENCH_TYPES MATCHES "(^|;)(fltflt|dbldbl)(;|$)")
  list(APPEND warpfold_sources accurate_sums.cu)
endif()
if(cub_sources)
  add_cub_libraries(bench_arrays SOURCES ${cub_sources} LINK bench_arrays)
endif()
if(warpfold_sources)
  add_bench_library(bench_arrays_warpfold SOURCES ${warpfold_sources}
                    LINK bench_arrays warpfold::warpfold)
endif()
