# The C++ in the README and the docs. CONTRIBUTING.md says how to write an example.

set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # which keeps clang-tidy from them
set(extractor ${PROJECT_SOURCE_DIR}/tools/doc_examples.py)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md
                                  planted_*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${extractor} ${pages})
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python3_EXECUTABLE} ${extractor} ${CMAKE_CURRENT_BINARY_DIR} ${pages}
                OUTPUT_VARIABLE files COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" files "${files}")

function(add_example source)
  cmake_path(GET source STEM name)
  set(target docs_${name})
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${source})
  set(command $<TARGET_FILE:${target}>)
  set(needs host)
  set(libraries warpfold::sim)
  if(source MATCHES "\\.cu$")
    if(NOT WARPFOLD_CUDA)
      return()
    endif()
    set(needs gpu)
    set(libraries CUDA::cudart_static)
  endif()
  file(READ ${path} text)
  if(text MATCHES "#include <(cuda|thrust)")
    list(APPEND libraries CUDA::toolkit)
  endif()
  if(text MATCHES "#include <warpfold/mpi.hpp>")
    list(APPEND libraries warpfold::mpi)
    list(PREPEND command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
  endif()
  foreach(library IN LISTS libraries)
    if(NOT TARGET ${library})
      return()
    endif()
  endforeach()

  if(${name}.prints IN_LIST files)
    add_executable(${target} ${path})
    add_test(NAME docs.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_program.sh ${needs}
                                       ${CMAKE_CURRENT_BINARY_DIR}/${name}.prints ${command})
    set_tests_properties(docs.${name} PROPERTIES LABELS docs SKIP_RETURN_CODE 77 TIMEOUT 300
                                                 ENVIRONMENT "${mpi_environment}")
    if(needs STREQUAL gpu)
      set_tests_properties(docs.${name} PROPERTIES LABELS gpu)
      add_dependencies(gpu_tests ${target})
    endif()
  else()
    add_library(${target} OBJECT ${path})
  endif()
  target_link_libraries(${target} PRIVATE test_settings ${libraries})
  target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  # A fragment leaves its results unused, and may reuse a name of the context.
  overrule_options(${target} "$<$<COMPILE_LANGUAGE:CXX>:-O0$<SEMICOLON>-Wno-unused$<SEMICOLON>-Wno-shadow>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--diag-suppress=177,550$<SEMICOLON>-Xcompiler=-Wno-unused,-Wno-shadow>")
endfunction()

foreach(file IN LISTS files)
  if(NOT file MATCHES "\\.prints$")
    add_example(${file})
  endif()
endforeach()

if(TARGET warpfold::sim)
  set_target_properties(docs_planted_call PROPERTIES EXCLUDE_FROM_ALL ON)
  add_test(NAME docs.planted_call
           COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target docs_planted_call)
  set_tests_properties(docs.planted_call PROPERTIES LABELS docs
                       PASS_REGULAR_EXPRESSION "planted_call.md:4:[0-9]+: error: [^\n]*no_such_scan")
  set_tests_properties(docs.planted_output_1 PROPERTIES WILL_FAIL ON)
endif()
