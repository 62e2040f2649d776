# How a test program is built.

option(WARPFOLD_TESTS_TOGETHER "Compile test files in groups, which is quicker on few cores" OFF)
option(WARPFOLD_TESTS_SANITIZE_SIM "Build the simulator's tests with ASan and UBSan" OFF)
option(WARPFOLD_TESTS_NO_GPU "Leave the GPU's tests as unoptimised PTX, since none will run" OFF)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})  # whichever folder makes them

function(absolute_paths result)
  set(paths "")
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    list(APPEND paths ${path})
  endforeach()
  set(${result} ${paths} PARENT_SCOPE)
endfunction()

# Replaces the files in each named list by one that includes them all, so that their headers and
# templates are compiled once. The files of a list must not define the same name.
function(together)
  if(NOT WARPFOLD_TESTS_TOGETHER)
    return()
  endif()
  foreach(name IN LISTS ARGN)
    absolute_paths(files ${${name}})
    if(files)
      set(group ${CMAKE_CURRENT_BINARY_DIR}/together/${name}.cpp)
      list(JOIN files "\"\n#include \"" files)
      file(CONFIGURE OUTPUT ${group} CONTENT "#include \"${files}\"\n")
      set(${name} ${group} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# nvcc warns of a second -O option.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(REGEX REPLACE "-O[1-3]" "" CMAKE_CUDA_FLAGS_${build_type} "${CMAKE_CUDA_FLAGS_${build_type}}")

# Building takes far longer than running, and -O1 is the quickest for the two together.
add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE warpfold::warpfold warpfold_warnings)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
set(cuda_options $<$<NOT:$<CONFIG:Debug>>:-O1>)
if(WARPFOLD_TESTS_NO_GPU)
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+[af]?)(-real)?$" "\\1-virtual")
  set(can_hurry $<VERSION_GREATER_EQUAL:$<CUDA_COMPILER_VERSION>,13>)
  set(is_without_g $<NOT:$<BOOL:$<TARGET_PROPERTY:DEVICE_DEBUG>>>)  # nvcc warns of the two together
  set(cuda_options -O0 $<$<AND:${can_hurry},${is_without_g}>:--Ofast-compile=max>)
endif()
target_compile_options(test_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:$<$<NOT:$<CONFIG:Debug>>:-O1>>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;${cuda_options}>"
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:$<TARGET_PROPERTY:DEVICE_DEBUG>>>:-G>")
if(CUDAToolkit_FOUND)
  # Since CUDA 13, Thrust and libcu++ have a folder of their own.
  find_path(WARPFOLD_CCCL_INCLUDE_DIR thrust/version.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
            PATH_SUFFIXES cccl REQUIRED)
  set(toolkit_includes ${WARPFOLD_CCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_include_directories(test_settings SYSTEM INTERFACE ${toolkit_includes})
  target_compile_definitions(test_settings INTERFACE WF_TEST_TOOLKIT)
endif()

set(support support/buffer.cpp support/float_sums.cpp support/subject.cpp support/sweeps.cpp)
together(support)
list(APPEND support support/main.cpp)  # apart, for the programs that have no backend
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC test_settings GTest::gtest)

# test_on_<backend> makes support/fixture.hpp that backend's, and <backend>_tests builds its programs.
add_custom_target(cpu_tests)
add_library(test_on_cpu INTERFACE)
add_library(test_host_memory OBJECT support/host_memory.cpp)
target_link_libraries(test_host_memory PRIVATE test_settings)
target_sources(test_on_cpu INTERFACE $<TARGET_OBJECTS:test_host_memory>)
target_compile_definitions(test_on_cpu INTERFACE WF_TEST_CPU)

if(TARGET warpfold::sim)
  add_custom_target(sim_tests)
  add_library(test_on_sim INTERFACE)
  target_sources(test_on_sim INTERFACE $<TARGET_OBJECTS:test_host_memory>)
  target_link_libraries(test_on_sim INTERFACE warpfold::sim)
endif()

# Stands in for test_support and test_on_sim, with its own copy of the simulator.
if(TARGET warpfold::sim AND WARPFOLD_TESTS_SANITIZE_SIM)
  find_package(Boost CONFIG REQUIRED COMPONENTS context)
  set(simulator ${simulator_sources})
  together(simulator)
  add_library(test_sanitized STATIC ${simulator} ${support} support/host_memory.cpp)
  target_link_libraries(test_sanitized PUBLIC test_settings GTest::gtest PRIVATE Boost::context)
  target_compile_options(test_sanitized PUBLIC ${sanitizer_flags} -UNDEBUG)
  target_link_options(test_sanitized PUBLIC ${sanitizer_flags})
endif()

if(WARPFOLD_CUDA)
  add_custom_target(gpu_tests)
  add_library(test_on_gpu OBJECT support/cuda_objects.cpp support/gpu_memory.cpp)
  target_link_libraries(test_on_gpu PUBLIC test_settings GTest::gtest CUDA::cudart_static)
  target_compile_definitions(test_on_gpu PUBLIC WF_TEST_GPU)
endif()

# Compiles files that do not depend on the backend once, and sets `name` to their objects.
function(add_shared_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE test_settings GTest::gtest)
  set(${name} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

# For files whose build time optimising doubles under sanitizers, while it saves little of their run.
function(unoptimised_under_sanitizers)
  if(WARPFOLD_SANITIZE OR WARPFOLD_TESTS_SANITIZE_SIM)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O0)
  endif()
endfunction()

# Lets Open MPI start more ranks than there are cores, as root too, and keeps them on loopback.
set(mpi_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp
  OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo ASAN_OPTIONS=detect_leaks=0)

# One CTest entry for many tests, because a process takes a second to start on a GPU.
function(add_test_run label name)
  add_test(NAME ${name} COMMAND ${ARGN} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

# Options that are linked come after test_settings' -O1, and so overrule it.
function(overrule_options program)
  add_library(${program}_options INTERFACE)
  target_compile_options(${program}_options INTERFACE ${ARGN})
  target_link_libraries(${program} PRIVATE ${program}_options)
endfunction()

function(add_bare_program backend name)
  add_executable(${name} ${ARGN})
  add_dependencies(${backend}_tests ${name})
  add_test_run(${backend} ${name} ${name})
endfunction()

# A program of the target <backend>_tests, run under the label <backend>. It is left out if it has
# no files, or if this build lacks the backend.
function(add_test_program backend name)
  if(NOT ARGN OR NOT TARGET ${backend}_tests)
    return()
  endif()
  add_bare_program(${backend} ${name} ${ARGN})
  if(backend STREQUAL sim AND WARPFOLD_TESTS_SANITIZE_SIM)
    target_link_libraries(${name} PRIVATE test_sanitized)
    overrule_options(${name} -Og)  # with sanitizers, -O1 takes far longer to build
  else()
    target_link_libraries(${name} PRIVATE test_support test_on_${backend})
  endif()
endfunction()

# A program of its own, or the linker could choose another file's copy of a kernel.
function(add_native_test_program backend name)
  if(NOT ARGN OR NOT TARGET ${backend}_tests)
    return()
  endif()
  add_bare_program(${backend} ${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support test_on_${backend})
  overrule_options(${name} -O3 -march=native -ffp-contract=fast)
endfunction()

# Runs the tests of `program` that match the patterns under one of compute-sanitizer's tools.
function(add_sanitizer_run name tool program)
  find_program(WARPFOLD_COMPUTE_SANITIZER compute-sanitizer HINTS ${CUDAToolkit_BIN_DIR})
  if(NOT WARPFOLD_CUDA OR NOT WARPFOLD_COMPUTE_SANITIZER)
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
  absolute_paths(sources ${ARGN})
  foreach(source IN LISTS sources)
    string(REPLACE "${CMAKE_CURRENT_BINARY_DIR}/" "" name ${source})
    string(REPLACE "${CMAKE_CURRENT_SOURCE_DIR}/" "" name ${name})
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/as_cuda/${name}.cu)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${source}\"\n")
    list(APPEND wrappers ${wrapper})
  endforeach()
  set(${result} ${wrappers} PARENT_SCOPE)
endfunction()
