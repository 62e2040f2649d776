# Builds and runs a user's project against an installed warpfold, and against a fetched one.

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(has_sim OFF)
if(TARGET warpfold::sim)
  set(has_sim ON)
endif()

set(has_mpi OFF)
if(TARGET warpfold::mpi)
  set(has_mpi ON)
endif()

function(add_consumer_test name)
  add_test(NAME package.${name}
           COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/consumer
                   ${CMAKE_CURRENT_BINARY_DIR}/${name} --build-generator ${CMAKE_GENERATOR}
                   --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} ${ARGN}
                   --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
  set_tests_properties(package.${name} PROPERTIES LABELS package
                       ENVIRONMENT "OMPI_MCA_ess_singleton_isolated=1;OMPI_MCA_pml=ob1;OMPI_MCA_btl=self")
endfunction()

set(with_table -DWARPFOLD_TUNING=${PROJECT_SOURCE_DIR}/tests/runtime/tables/table.json)
add_consumer_test(fetched -DFETCH_FROM=${PROJECT_SOURCE_DIR} -DWITH_SIM=${has_sim} ${with_table})
add_consumer_test(fetched_without_sim -DFETCH_FROM=${PROJECT_SOURCE_DIR})

# A sanitized warpfold::sim would not link into a plain program.
if(NOT WARPFOLD_INSTALL OR WARPFOLD_SANITIZE)
  return()
endif()

add_test(NAME package.remove_old_install COMMAND ${CMAKE_COMMAND} -E rm -rf ${prefix})
add_test(NAME package.install
         COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set_tests_properties(package.remove_old_install package.install
                     PROPERTIES LABELS package FIXTURES_SETUP installed)
set_tests_properties(package.install PROPERTIES DEPENDS package.remove_old_install)

function(add_installed_test name)
  add_consumer_test(${name} -DCMAKE_PREFIX_PATH=${prefix} ${ARGN})
  set_tests_properties(package.${name} PROPERTIES FIXTURES_REQUIRED installed)
endfunction()

add_installed_test(installed -DWITH_SIM=${has_sim} -DWITH_MPI=${has_mpi})
add_installed_test(installed_without_boost -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON ${with_table})
if(WARPFOLD_CUDA)
  list(GET CMAKE_CUDA_ARCHITECTURES 0 architecture)
  add_installed_test(installed_for_nvcc -DWITH_CUDA=ON -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER}
                     -DCMAKE_CUDA_ARCHITECTURES=${architecture})
endif()
