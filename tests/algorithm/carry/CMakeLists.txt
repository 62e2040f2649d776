# Carries, staging and shards.

add_compile_definitions(WF_TEST_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/released")

set(of_carries carry_test.cpp splits_test.cpp)
set(with_staging ${of_carries} staging_test.cpp)  # the simulator stages as the CPU does
together(of_carries with_staging)
add_test_program(cpu cpu_carry ${with_staging} cpu_test.cpp released_test.cpp)
add_test_program(sim sim_carry ${of_carries})

if(WARPFOLD_CUDA)
  add_test_program(gpu gpu_carry gpu_test.cu)
  if(NOT WARPFOLD_TESTS_NO_GPU)
    as_cuda(kernels ${with_staging})
    target_sources(gpu_carry PRIVATE ${kernels})
    add_sanitizer_runs(gpu_carry)
  endif()
  if(TARGET warpfold::nccl)
    target_sources(gpu_carry PRIVATE nccl_test.cu)
    target_link_libraries(gpu_carry PRIVATE warpfold::nccl)
  else()
    message(STATUS "NCCL was not found, so wf::nccl_shards will not be tested")
  endif()
  set_tests_properties(gpu_carry PROPERTIES ENVIRONMENT NCCL_SOCKET_IFNAME=lo)
endif()

# It has NCCL's header but not its library, and the linker diverts these CUDA functions to it.
if(TARGET warpfold::nccl)
  add_test_program(cpu cpu_mock_nccl mock_nccl_test.cpp mock_nccl.cpp)
  target_include_directories(cpu_mock_nccl SYSTEM PRIVATE ${WARPFOLD_NCCL_INCLUDE_DIR})
  target_link_libraries(cpu_mock_nccl PRIVATE CUDA::cudart_static)
  foreach(name GetDevice SetDevice Malloc MallocHost Free FreeHost MemcpyAsync StreamQuery
               StreamCreateWithFlags StreamDestroy StreamWaitEvent EventCreateWithFlags EventRecord
               EventDestroy ThreadExchangeStreamCaptureMode)
    target_link_options(cpu_mock_nccl PRIVATE LINKER:--wrap=cuda${name})
  endforeach()
endif()

# Runs `program` on that many ranks.
function(add_mpi_run label name program ranks filter)
  add_test_run(${label} ${name} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
               $<TARGET_FILE:${program}> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 300)
endfunction()

function(add_mpi_program backend name source)
  add_executable(${name} ${source})
  add_dependencies(${backend}_tests ${name})
  target_link_libraries(${name} PRIVATE test_support test_on_${backend} warpfold::mpi)
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  foreach(ranks IN LISTS ARGN)
    add_mpi_run(${backend} ${name}_${ranks} ${name} ${ranks} -Process*)
  endforeach()
endfunction()

if(TARGET warpfold::mpi AND MPIEXEC_EXECUTABLE)
  add_mpi_program(cpu cpu_mpi mpi_test.cpp 1 2 3 5)
  add_mpi_run(cpu cpu_mpi_dead_rank cpu_mpi 3 ProcessThatDies.*)
  set_tests_properties(cpu_mpi_dead_rank PROPERTIES PASS_REGULAR_EXPRESSION "signal 9"
                       FAIL_REGULAR_EXPRESSION "the call returned")
  # tests/package builds it. This gives clang-tidy its flags.
  add_executable(consumer_over_mpi EXCLUDE_FROM_ALL ../../package/consumer/over_mpi.cpp)
  target_link_libraries(consumer_over_mpi PRIVATE warpfold::mpi)
  if(WARPFOLD_CUDA AND NOT WARPFOLD_TESTS_NO_GPU)
    as_cuda(kernels mpi_test.cpp)
    add_mpi_program(gpu gpu_mpi ${kernels} 2 3)
  endif()
else()
  message(STATUS "MPI was not found, so wf::mpi_shards will not be tested")
endif()

# Optimising these would take far longer than they run.
set_source_files_properties(${of_carries} ${with_staging} cpu_test.cpp mpi_test.cpp
                            mock_nccl_test.cpp released_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
