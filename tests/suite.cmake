# The programs <backend>_suite, which the folders with few or small test files share, so that their
# common headers and kernels are compiled once.

set(suite_lists
  EVERY_BACKEND      # for the CPU, the simulator and the GPU
  APART              # the same, but never compiled together with other files
  COMMON_CALLS_ONLY  # the same, with no kernels but support/common_calls.hpp's, so they skip nvcc
  SIM_AND_GPU        # for the backends that have `on.launch`
  CPU
  SIM
  GPU                # here a .cpp file goes to the host compiler
  NATIVE             # built again with host flags that tempt a compiler to change a result
  FAST_MATH          # built again with nvcc's --use_fast_math
  OLDER_BUILD)       # built only as PTX for sm_75

# add_to_suite(LIST FILES... [LIST FILES...]...), with the lists above. The files of one list, from
# whichever folder, may be compiled as one, so they must not define the same name.
function(add_to_suite)
  cmake_parse_arguments(files "" "" "${suite_lists}" ${ARGN})
  if(files_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "add_to_suite needs one of ${suite_lists} before ${files_UNPARSED_ARGUMENTS}")
  endif()
  foreach(name IN LISTS suite_lists)
    absolute_paths(files ${files_${name}})
    set_property(GLOBAL APPEND PROPERTY suite_${name} ${files})
  endforeach()
endfunction()

function(add_suite_programs)
  foreach(name IN LISTS suite_lists)
    get_property(files GLOBAL PROPERTY suite_${name})
    list(REMOVE_DUPLICATES files)
    string(TOLOWER ${name} name)
    set(${name}_files "${files}")
  endforeach()
  together(every_backend_files common_calls_only_files sim_and_gpu_files cpu_files fast_math_files)
  set(kernel_files ${every_backend_files} ${apart_files})

  add_test_program(cpu cpu_suite ${kernel_files} ${common_calls_only_files} ${cpu_files})
  add_native_test_program(cpu cpu_native ${native_files})
  add_test_program(sim sim_suite ${kernel_files} ${common_calls_only_files} ${sim_and_gpu_files}
                   ${sim_files})
  add_native_test_program(sim sim_native ${native_files})
  if(NOT WARPFOLD_CUDA)
    return()
  endif()

  as_cuda(kernels ${kernel_files} ${sim_and_gpu_files})
  add_test_program(gpu gpu_suite ${kernels} ${common_calls_only_files} ${gpu_files})
  as_cuda(kernels ${fast_math_files})
  add_test_program(gpu gpu_fast_math ${kernels})
  add_test_program(gpu gpu_older_build ${older_build_files})
  if(TARGET gpu_fast_math)
    target_compile_options(gpu_fast_math PRIVATE --use_fast_math)
  endif()
  if(TARGET gpu_older_build)
    set_target_properties(gpu_older_build PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  endif()
  if(TARGET gpu_suite)
    # A Process* suite needs a process in which CUDA is still untouched, so each has its own run.
    set_tests_properties(gpu_suite PROPERTIES ENVIRONMENT "GTEST_FILTER=-Process*")
    add_sanitizer_runs(gpu_suite)
  endif()
endfunction()
