# The libraries of cases that bench/run.py loads.
option(WARPFOLD_BENCH_CPU "Build the cases that run on the host" ON)
set(WARPFOLD_BENCH_FAMILIES "" CACHE STRING "Build these folders of GPU cases only, such as groups")
set(WARPFOLD_BENCH_TYPES "" CACHE STRING "Build the GPU cases of these types only, such as f32;i8")
set(WARPFOLD_BENCH_CCCL_INCLUDES "" CACHE STRING "Include folders of a second CCCL to measure")

set(bench_source_dir ${CMAKE_CURRENT_SOURCE_DIR})
set(bench_library_dir ${CMAKE_BINARY_DIR}/cases)

# Each library finds the others beside itself, so the folder can be copied to another machine.
function(add_bench_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_library(${target} SHARED ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${bench_source_dir})
  target_link_libraries(${target} PUBLIC ${arg_LINK})
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17
    CUDA_STANDARD 17
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${bench_library_dir}
    BUILD_RPATH_USE_ORIGIN ON)
  add_dependencies(warpfold_bench ${target})
  set_property(GLOBAL APPEND_STRING PROPERTY bench_manifest "$<TARGET_FILE_NAME:${target}>\n")
endfunction()

# Builds the same sources with the toolkit's CUB and, if one was named, with a second CCCL.
function(add_cub_libraries family)
  add_bench_library(${family}_cub ${ARGN})
  target_compile_definitions(${family}_cub PRIVATE BENCH_CUB_KEY="cub")
  if(WARPFOLD_BENCH_CCCL_INCLUDES)
    add_bench_library(${family}_cccl ${ARGN})
    target_compile_definitions(${family}_cccl PRIVATE BENCH_CUB_KEY="cccl")
    target_include_directories(${family}_cccl BEFORE PRIVATE ${WARPFOLD_BENCH_CCCL_INCLUDES})
  endif()
endfunction()

add_custom_target(warpfold_bench)
add_bench_library(bench_registry SOURCES harness/registry.cpp)

if(WARPFOLD_CUDA)
  add_bench_library(bench_device SOURCES harness/device.cu LINK bench_registry)
  foreach(family arrays axes groups index numbers rows segments select shards)
    if(NOT WARPFOLD_BENCH_FAMILIES OR family IN_LIST WARPFOLD_BENCH_FAMILIES)
      add_subdirectory(${family})
    endif()
  endforeach()
endif()

if(WARPFOLD_BENCH_CPU)
  add_bench_library(bench_cpu SOURCES cpu/scan.cpp LINK bench_registry warpfold::warpfold)
endif()

# The runner loads this list, registry first, and so never a library left by an earlier build.
get_property(manifest GLOBAL PROPERTY bench_manifest)
file(GENERATE OUTPUT ${bench_library_dir}/libraries.txt CONTENT "${manifest}")
