# What compiles, and what is refused.

if(WARPFOLD_SANITIZE)
  return()  # sanitizers change nothing that these look at
endif()

set(include_folder ${PROJECT_SOURCE_DIR}/include)
set(host_compiler ${CMAKE_CXX_COMPILER} -I${include_folder} -Wall -Wextra -Wpedantic -Wshadow -Werror)

function(add_compile_test name)
  add_test(NAME compile.${name} COMMAND ${ARGN})
  set_tests_properties(compile.${name} PROPERTIES LABELS compile)
endfunction()

file(GLOB public_headers CONFIGURE_DEPENDS ${include_folder}/warpfold/*.hpp)
file(GLOB_RECURSE inner_headers CONFIGURE_DEPENDS ${include_folder}/warpfold/*.hpp)
list(REMOVE_ITEM inner_headers ${public_headers})
list(FILTER inner_headers EXCLUDE REGEX "/warpfold/(hw/cuda|runtime|algorithm)/")

# These need an engine, and come first in its test.
list(FILTER public_headers EXCLUDE REGEX "/(mpi|nccl)\\.hpp$")

set(host_headers ${public_headers})
if(CUDAToolkit_FOUND)
  list(TRANSFORM toolkit_includes PREPEND -isystem OUTPUT_VARIABLE toolkit_options)
else()
  list(FILTER host_headers EXCLUDE REGEX "/gpu\\.hpp$")
endif()

# Each header alone: a compiler takes each of its files as a translation unit.
function(files_that_include result extension)
  set(files "")
  foreach(header IN LISTS ARGN)
    file(RELATIVE_PATH name ${include_folder} ${header})
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.${extension})
    file(CONFIGURE OUTPUT ${file} CONTENT "#include <${name}>\n")
    list(APPEND files ${file})
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

files_that_include(host_files_17 cpp ${host_headers})
files_that_include(inner_files cpp ${inner_headers})
files_that_include(cuda_files_17 cu ${public_headers})

# That each header stands alone is shown under C++17, so C++20 takes them all at once.
function(file_that_includes_all result name)
  list(JOIN ARGN "\"\n#include \"" headers)
  file(CONFIGURE OUTPUT ${name} CONTENT "#include \"${headers}\"\n")
  set(${result} ${CMAKE_CURRENT_BINARY_DIR}/${name} PARENT_SCOPE)
endfunction()

file_that_includes_all(host_files_20 all_headers.cpp ${host_headers})
file_that_includes_all(cuda_files_20 all_headers.cu ${public_headers})
add_compile_test(inner_headers ${host_compiler} -std=c++17 -fsyntax-only ${inner_files})
foreach(standard 17 20)
  add_compile_test(headers_c++${standard} ${host_compiler} ${toolkit_options} -std=c++${standard}
                   -fsyntax-only ${host_files_${standard}})
  if(WARPFOLD_CUDA)
    # --cuda takes both passes and stops before the host's code is generated.
    add_compile_test(headers_nvcc_c++${standard} ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CXX_COMPILER}
                     -I${include_folder} -std=c++${standard} --Werror=all-warnings --cuda
                     ${cuda_files_${standard}})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/nvcc_c++${standard})
    file(MAKE_DIRECTORY ${folder})
    set_tests_properties(compile.headers_nvcc_c++${standard} PROPERTIES WORKING_DIRECTORY ${folder})
  endif()
endforeach()
add_compile_test(calls_c++20 ${host_compiler} -std=c++20 -fsyntax-only
                 ${CMAKE_CURRENT_SOURCE_DIR}/foreign_names.cpp)

# add_refusal_test(NAME PHRASE BYTES COMPILER ARGUMENTS...). Paths are relative, so that the size of
# the errors does not depend on where the project is.
function(add_refusal_test name phrase bytes)
  add_compile_test(refusal.${name} sh tests/compile/expect_refusal.sh "${phrase}" ${bytes} ${ARGN}
                   -Iinclude -std=c++17)
  set_tests_properties(compile.refusal.${name} PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# Each case of refusals.cpp names its sentence in a comment.
set(refusals ${CMAKE_CURRENT_SOURCE_DIR}/refusals.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${refusals})
file(STRINGS ${refusals} cases REGEX "defined\\([A-Z_]+\\) +// ")
add_compile_test(refusal.none ${host_compiler} -std=c++17 -fsyntax-only ${refusals})
foreach(case IN LISTS cases)
  string(REGEX MATCH "defined\\(([A-Z_]+)\\) +// (.*)" match "${case}")
  set(macro ${CMAKE_MATCH_1})
  set(phrase "${CMAKE_MATCH_2}")
  string(TOLOWER ${macro} name)
  if(macro MATCHES "^GPU_" AND NOT CUDAToolkit_FOUND)
    continue()
  endif()
  set(bytes 6000)
  if(macro MATCHES "^SLIP_")
    set(bytes 2000)
  endif()
  add_refusal_test(${name} "${phrase}" ${bytes} ${CMAKE_CXX_COMPILER} ${toolkit_options}
                   -fsyntax-only -D${macro} tests/compile/refusals.cpp)
  if(WARPFOLD_CUDA AND macro MATCHES "^SLIP_(SCAN|AXIS)_")
    add_refusal_test(${name}_nvcc "${phrase}" ${bytes} ${CMAKE_CUDA_COMPILER}
                     -ccbin ${CMAKE_CXX_COMPILER} -x cu -c -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.o
                     -D${macro} tests/compile/refusals.cpp)
  endif()
endforeach()

add_refusal_test(segments_without_header "needs the header <warpfold/segments.hpp>" 6000
                 ${CMAKE_CXX_COMPILER} -fsyntax-only tests/compile/segments_without_header.cpp)

set(with_fast_math ${CMAKE_CXX_COMPILER} -I${include_folder} -std=c++17 -fsyntax-only -ffast-math
                   ${CMAKE_CURRENT_SOURCE_DIR}/host_fast_math.cpp)
add_compile_test(host_fast_math ${with_fast_math})
add_refusal_test(host_fast_math "cannot be used under the host compiler" 6000 ${with_fast_math}
                 -DUSES_FLTFLT)

if(WARPFOLD_CUDA)
  set(nvcc ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CXX_COMPILER} -I${include_folder} -std=c++17 --ptx
           ${CMAKE_CURRENT_SOURCE_DIR}/host_only.cu)
  add_compile_test(host_only_on_cpu ${nvcc} --Werror=all-warnings -DBACKEND=cpu -DEVERY_CASE
                   -o on_cpu.ptx)
  add_compile_test(host_only_on_gpu sh -c [[! "$@" 2> refusal.txt && grep 'error.*__host__ function' refusal.txt]]
                   sh ${nvcc} -DBACKEND=gpu -DMETERS -o on_gpu.ptx)
  foreach(case IN ITEMS "FUNCTION;cannot call a function by its address" "PAIR;cannot assign a std::pair"
                        "EQUALITY;cannot call a function by its address"
                        "MAP_FUNCTION;cannot call a function by its address"
                        "MAP_LAMBDA;cannot see what this __device__ lambda returns")
    list(POP_FRONT case macro)
    string(TOLOWER ${macro} name)
    add_compile_test(host_${name}_on_gpu sh -c [["$@" 2>&1 | grep "error.*$0"]] "${case}"
                     ${nvcc} --extended-lambda -DBACKEND=gpu -D${macro} -o ${name}.ptx)
  endforeach()
endif()

function(add_compile_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  add_test_run(compile compile.${name} ${name})
endfunction()

add_compile_program(no_exceptions no_exceptions_test.cpp without_exceptions.cpp)
# Unoptimised, so that the calls stay symbols which the linker could confuse.
set_source_files_properties(no_exceptions_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(without_exceptions.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-exceptions")

if(WARPFOLD_CUDA AND TARGET warpfold::sim)
  add_compile_program(three_backends three_backends_test.cu)
  target_link_libraries(three_backends PRIVATE warpfold::sim test_on_gpu)
endif()

if(TARGET CUDA::nvrtc)
  add_compile_program(nvrtc nvrtc_test.cpp)
  target_link_libraries(nvrtc PRIVATE CUDA::nvrtc)
  list(JOIN toolkit_includes ":" folders)
  target_compile_definitions(nvrtc PRIVATE WF_TEST_INCLUDE_PATH="${include_folder}:${folders}")
endif()
