# To add a test file, name it in one of these lists. A list that is passed to `together` may be
# compiled as one file, so its files must not define the same name.

# Built for the simulator, the CPU and the GPU.
set(on_every_backend
  algorithm/flat/iterators_test.cpp
  algorithm/flat/integer_sums_test.cpp
  algorithm/flat/mixed_types_test.cpp
  algorithm/flat/operators_test.cpp
  algorithm/flat/options_test.cpp
  algorithm/flat/real_operators_test.cpp
  algorithm/flat/real_sums_test.cpp
  algorithm/flat/rounding_test.cpp
  algorithm/flat/structs_test.cpp
  algorithm/flat/in_range_test.cpp
  number/double_word_scan_test.cpp
  op/accumulator_test.cpp)
# The same, where the toolkit's headers are there.
set(on_every_backend_with_toolkit
  algorithm/flat/thrust_test.cpp
  algorithm/flat/toolkit_types_test.cpp)
# The same, for files whose only kernels are those of support/common_calls.hpp. They skip nvcc.
set(on_every_backend_with_common_calls
  runtime/reuse_test.cpp
  algorithm/flat/bad_input_test.cpp
  algorithm/flat/lengths_test.cpp)
# Built for the simulator and the GPU, which have `on.launch`.
set(on_launching_backends
  runtime/cooperative_test.cpp
  runtime/launch_test.cpp
  algorithm/flat/pipelined_test.cpp
  number/convert_test.cpp
  number/double_word_group_test.cpp
  number/double_word_kernel_test.cpp)
set(on_sim
  runtime/sim_schedule_test.cpp)
set(on_cpu
  runtime/cpu_test.cpp
  number/double_word_test.cpp
  op/operators_test.cpp
  algorithm/flat/pipeline_plan_test.cpp
  algorithm/flat/tile_plan_test.cpp
  runtime/tables/tuning_table_test.cpp
  support/oracle_test.cpp)
# Here a .cpp file goes to the host compiler.
set(on_gpu
  runtime/cooperative_gpu_test.cu
  runtime/gpu/graph_test.cpp
  runtime/gpu/helpers_test.cpp
  runtime/gpu/memory_test.cpp
  runtime/gpu/pipeline_test.cpp
  runtime/gpu/resource_test.cpp
  runtime/gpu/stream_test.cu
  algorithm/flat/huge_test.cu)
# The collectives, in programs of their own for the simulator and the GPU.
set(of_groups
  group/batch_test.cpp
  group/callers_types_test.cpp
  group/cooperation_test.cpp
  group/everyday_use_test.cpp
  group/long_sequence_test.cpp
  group/numbers_test.cpp
  group/stops_test.cpp
  group/whole_blocks_test.cpp
  group/within_block_test.cpp)
# The calls along an axis, in programs of their own for every backend.
set(along_axes
  algorithm/axis/float_sums_test.cpp
  algorithm/axis/log_add_exp_test.cpp
  algorithm/axis/operators_test.cpp
  algorithm/axis/recurrence_test.cpp)
# Segments, in programs of their own for every backend.
set(of_segments
  algorithm/segments/cuts_test.cpp
  algorithm/segments/offsets_test.cpp)
# The row functions, in programs of their own for every backend. Their kernels are in subjects.cpp.
set(of_rows
  algorithm/rows/calls_test.cpp
  algorithm/rows/shapes_test.cpp)
# Built again with flags that tempt a compiler to change a result.
set(under_aggressive_flags
  algorithm/flat/rounding_test.cpp)

find_package(GTest REQUIRED)
find_package(CUDAToolkit QUIET)
include(programs.cmake)

together(on_every_backend on_every_backend_with_common_calls on_launching_backends on_cpu of_groups)
if(CUDAToolkit_FOUND)
  list(APPEND on_every_backend ${on_every_backend_with_toolkit})
endif()
set(common_calls support/common_calls.cpp)
set(group_support group/script.cpp group/subject.cpp)

together(along_axes)
add_library(axis_support OBJECT algorithm/axis/layout.cpp algorithm/axis/subject.cpp
                                algorithm/axis/sweeps.cpp)
target_link_libraries(axis_support PRIVATE test_settings GTest::gtest)
set(axis_support $<TARGET_OBJECTS:axis_support>)

together(of_segments)
add_library(segments_support OBJECT algorithm/segments/subject.cpp algorithm/segments/sweeps.cpp)
target_link_libraries(segments_support PRIVATE test_support)
set(segments_support $<TARGET_OBJECTS:segments_support>)

add_library(rows_support OBJECT algorithm/rows/oracle.cpp algorithm/rows/trial.cpp)
target_link_libraries(rows_support PRIVATE test_support)
together(of_rows)
list(APPEND of_rows $<TARGET_OBJECTS:rows_support>)

add_custom_target(cpu_tests)
add_test_program(cpu cpu_rows ${of_rows} algorithm/rows/plan_test.cpp algorithm/rows/subjects.cpp)
add_test_program(cpu cpu_segments ${of_segments} ${segments_support} algorithm/segments/plan_test.cpp)
add_test_program(cpu cpu_axis ${along_axes} ${axis_support} algorithm/axis/bad_input_test.cpp
                 algorithm/axis/plan_test.cpp)
add_test_program(cpu cpu_suite ${on_every_backend} ${common_calls}
                 ${on_every_backend_with_common_calls} ${on_cpu})
add_native_test_program(cpu cpu_native ${under_aggressive_flags})

find_path(WARPFOLD_MPFR_INCLUDE_DIR mpfr.h)
find_library(WARPFOLD_MPFR_LIBRARY mpfr)
if(WARPFOLD_MPFR_INCLUDE_DIR AND WARPFOLD_MPFR_LIBRARY)
  add_test_program(cpu cpu_mpfr number/double_word_error_test.cpp number/double_word_exact_test.cpp)
  add_native_test_program(cpu cpu_mpfr_native number/double_word_error_test.cpp)
  foreach(program cpu_mpfr cpu_mpfr_native)
    target_include_directories(${program} SYSTEM PRIVATE ${WARPFOLD_MPFR_INCLUDE_DIR})
    target_link_libraries(${program} PRIVATE ${WARPFOLD_MPFR_LIBRARY})
  endforeach()
else()
  message(STATUS "MPFR was not found, so the errors of fltflt and dbldbl will not be tested")
endif()

if(TARGET warpfold::sim)
  add_custom_target(sim_tests)
  add_test_program(sim sim_suite ${on_every_backend} ${common_calls}
                   ${on_every_backend_with_common_calls} ${on_launching_backends} ${on_sim})
  add_native_test_program(sim sim_native ${under_aggressive_flags})
  add_test_program(sim sim_axis ${along_axes} ${axis_support})
  add_test_program(sim sim_groups ${of_groups} ${group_support})
  if(WARPFOLD_SANITIZE OR WARPFOLD_TESTS_SANITIZE_SIM)
    # With sanitizers, optimising these doubles the time to build and saves little of the run.
    set_source_files_properties(${of_groups} ${of_segments} PROPERTIES COMPILE_OPTIONS -O0)
  endif()
  add_test_program(sim sim_rows ${of_rows} algorithm/rows/in_kernel_test.cpp algorithm/rows/subjects.cpp)
  add_test_program(sim sim_segments ${of_segments} ${segments_support})
  file(GLOB simulator_tests CONFIGURE_DEPENDS runtime/sim/*.cpp)
  together(simulator_tests)
  add_test_program(sim sim_itself ${simulator_tests})
endif()

if(WARPFOLD_CUDA)
  add_custom_target(gpu_tests)
  as_cuda(kernels ${on_every_backend} ${common_calls} ${on_launching_backends})
  add_test_program(gpu gpu_suite ${kernels} ${on_every_backend_with_common_calls} ${on_gpu})
  set(under_fast_math ${under_aggressive_flags} number/convert_test.cpp
                      number/double_word_kernel_test.cpp)
  together(under_fast_math)
  as_cuda(kernels ${under_fast_math})
  add_test_program(gpu gpu_fast_math ${kernels})
  target_compile_options(gpu_fast_math PRIVATE --use_fast_math)
  as_cuda(kernels ${of_groups})
  add_test_program(gpu gpu_groups ${kernels} ${group_support} group/cooperative_groups_test.cu)
  as_cuda(kernels ${along_axes})
  add_test_program(gpu gpu_axis ${kernels} ${axis_support} algorithm/axis/huge_test.cu)
  add_sanitizer_runs(gpu_axis)
  as_cuda(kernels ${of_segments})
  add_test_program(gpu gpu_segments ${kernels} ${segments_support} algorithm/segments/huge_test.cu)
  add_sanitizer_runs(gpu_segments)
  set(row_kernels algorithm/rows/in_kernel_test.cpp algorithm/rows/subjects.cpp)
  together(row_kernels)
  as_cuda(kernels ${row_kernels})
  add_test_program(gpu gpu_rows ${kernels} ${of_rows} algorithm/rows/green_context_test.cpp algorithm/rows/huge_test.cu)
  add_sanitizer_runs(gpu_rows)
  add_test_program(gpu gpu_rows_older_build algorithm/rows/older_build_test.cu algorithm/flat/older_build_test.cu)
  set_target_properties(gpu_rows_older_build PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  add_test_program(gpu gpu_device_debug runtime/device_debug_test.cu)
  set_target_properties(gpu_device_debug PROPERTIES DEVICE_DEBUG ON)
  include(gpu_runs.cmake)
endif()

# Programs of their own, since they are built with a tuning table.
_warpfold_write_tables(${CMAKE_CURRENT_BINARY_DIR}/tuning ${CMAKE_CURRENT_SOURCE_DIR}/runtime/tables/table.json)
if(TARGET warpfold::sim)
  add_test_program(sim sim_tuning runtime/tables/tables_test.cpp)
  target_include_directories(sim_tuning PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/tuning)
endif()
if(WARPFOLD_CUDA)
  as_cuda(kernels runtime/tables/tables_test.cpp)
  add_test_program(gpu gpu_tuning ${kernels})
  target_include_directories(gpu_tuning PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/tuning)
endif()

include(algorithm/carry/programs.cmake)
if(WARPFOLD_CUDA)
  include(runtime/linking/programs.cmake)
endif()

# Sanitizers change nothing that these look at.
if(NOT WARPFOLD_SANITIZE)
  add_subdirectory(compile)
endif()
