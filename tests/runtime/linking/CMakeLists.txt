# Two shared libraries that make the same call. The one that cannot run here is linked first.
foreach(which another this)
  add_library(scan_for_${which}_gpu SHARED library.cu)
  target_link_libraries(scan_for_${which}_gpu PRIVATE test_settings)
  target_compile_definitions(scan_for_${which}_gpu PRIVATE WF_TEST_ENTRY=scan_for_${which}_gpu)
  overrule_options(scan_for_${which}_gpu -Xcompiler=-O0)  # so that no function is inlined away
endforeach()
set_target_properties(scan_for_another_gpu PROPERTIES CUDA_ARCHITECTURES 75-real)
add_test_program(gpu gpu_linking libraries_test.cpp)
target_link_libraries(gpu_linking PRIVATE scan_for_another_gpu scan_for_this_gpu)
add_test(NAME exported_symbols COMMAND ${CMAKE_CURRENT_LIST_DIR}/check_symbols.sh
                                       $<TARGET_FILE:scan_for_this_gpu>)
