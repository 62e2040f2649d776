# How a test program is built.

# nvcc warns of a second -O option.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(REGEX REPLACE "-O[1-3]" "" CMAKE_CUDA_FLAGS_${build_type} "${CMAKE_CUDA_FLAGS_${build_type}}")

# Building takes far longer than running, and -O1 is the quickest for the two together.
add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE warpfold::warpfold warpfold_warnings)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_settings INTERFACE $<$<NOT:$<CONFIG:Debug>>:-O1>
                                               $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
if(CUDAToolkit_FOUND)
  # Since CUDA 13, Thrust and libcu++ have a folder of their own.
  find_path(WARPFOLD_CCCL_INCLUDE_DIR thrust/version.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
            PATH_SUFFIXES cccl REQUIRED)
  set(toolkit_includes ${WARPFOLD_CCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_include_directories(test_settings SYSTEM INTERFACE ${toolkit_includes})
  target_compile_definitions(test_settings INTERFACE WF_TEST_TOOLKIT)
endif()

add_library(test_support STATIC support/buffer.cpp support/float_sums.cpp support/main.cpp
                                support/subject.cpp support/sweeps.cpp)
target_link_libraries(test_support PUBLIC test_settings GTest::gtest)

# test_on_<backend> makes support/fixture.hpp that backend's.
add_library(test_on_cpu INTERFACE)
add_library(test_host_memory OBJECT support/host_memory.cpp)
target_link_libraries(test_host_memory PRIVATE test_settings)
target_sources(test_on_cpu INTERFACE $<TARGET_OBJECTS:test_host_memory>)
target_compile_definitions(test_on_cpu INTERFACE WF_TEST_CPU)

if(TARGET warpfold::sim)
  add_library(test_on_sim INTERFACE)
  target_sources(test_on_sim INTERFACE $<TARGET_OBJECTS:test_host_memory>)
  target_link_libraries(test_on_sim INTERFACE warpfold::sim)
endif()

if(WARPFOLD_CUDA)
  add_library(test_on_gpu OBJECT support/cuda_objects.cpp support/gpu_memory.cpp)
  target_link_libraries(test_on_gpu PUBLIC test_settings GTest::gtest CUDA::cudart_static)
  target_compile_definitions(test_on_gpu PUBLIC WF_TEST_GPU)
endif()

# One CTest entry for many tests, because a process takes a second to start on a GPU.
function(add_test_run label name)
  add_test(NAME ${name} COMMAND ${ARGN} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# A program of the target <backend>_tests, run under the label <backend>.
function(add_test_program backend name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support test_on_${backend})
  add_dependencies(${backend}_tests ${name})
  add_test_run(${backend} ${name} ${name})
endfunction()

# A program of its own, or the linker could choose another file's copy of a kernel.
function(add_native_test_program backend name)
  add_test_program(${backend} ${name} ${ARGN})
  # Linked last, so that this -O3 comes after the -O1.
  add_library(${name}_flags INTERFACE)
  target_compile_options(${name}_flags INTERFACE -O3 -march=native -ffp-contract=fast)
  target_link_libraries(${name} PRIVATE ${name}_flags)
endfunction()

# Runs the tests of `program` that match the patterns under one of compute-sanitizer's tools.
function(add_sanitizer_run name tool program)
  find_program(WARPFOLD_COMPUTE_SANITIZER compute-sanitizer HINTS ${CUDAToolkit_BIN_DIR})
  if(NOT WARPFOLD_COMPUTE_SANITIZER)
    return()
  endif()
  list(JOIN ARGN ":" filter)
  add_test_run(sanitizer ${name} ${WARPFOLD_COMPUTE_SANITIZER} --tool ${tool} --error-exitcode 1
               --require-cuda-init no $<TARGET_FILE:${program}> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT WARPFOLD_TEST_NO_GUARDS=1)
endfunction()

# Runs a program's Brief suite, a few short trials of each path through its kernels, under each tool.
function(add_sanitizer_runs program)
  foreach(tool memcheck racecheck synccheck initcheck)
    add_sanitizer_run(${tool}_${program} ${tool} ${program} Brief.*)
  endforeach()
endfunction()

# CMake gives a file one language, so nvcc gets each through a .cu file that includes it.
function(as_cuda result)
  set(wrappers "")
  foreach(source IN LISTS ARGN)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/as_cuda/${source}.cu)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${source}\"\n")
    list(APPEND wrappers ${wrapper})
  endforeach()
  set(${result} ${wrappers} PARENT_SCOPE)
endfunction()
