# Each example checks its own result, so it is also a test.

function(add_group_example backend name source label)
  set(program ${name}_${backend})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE warpfold::warpfold warpfold_warnings ${ARGN})
  if(WARPFOLD_TESTS)
    add_test(NAME examples.${program} COMMAND ${program})
    set_tests_properties(examples.${program} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77
                                                        TIMEOUT 600)
    add_dependencies(${backend}_tests ${program})
  endif()
endfunction()

set(names attention_rows compaction conjugate_gradient rms_norm)
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)  # for its bfloat16 and fp8
  list(APPEND names rms_norm_fp8)
endif()

foreach(name IN LISTS names)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
  if(TARGET warpfold::sim)
    add_group_example(sim ${name} ${source} examples warpfold::sim)
  endif()
  if(WARPFOLD_CUDA)
    # CMake gives a file one language, so nvcc gets each through a .cu file that includes it.
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp.cu)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${source}\"\n")
    add_group_example(gpu ${name} ${wrapper} gpu)
  endif()
endforeach()

if(TARGET rms_norm_fp8_sim)
  target_include_directories(rms_norm_fp8_sim SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
