# The extension of the Python package. pip builds it through pyproject.toml.
cmake_minimum_required(VERSION 3.22)
project(warpfold_python LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")  # -O3 takes longer to compile, and is no faster
get_filename_component(headers ${PROJECT_SOURCE_DIR}/../include ABSOLUTE)

find_package(Threads REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# NVIDIA's wheels come first. A build without isolation may have only a toolkit.
execute_process(COMMAND ${Python_EXECUTABLE} -c
                        "import sys; print(';'.join(p + '/nvidia/cu13' for p in sys.path if p))"
                OUTPUT_VARIABLE wheels OUTPUT_STRIP_TRAILING_WHITESPACE)
find_path(WARPFOLD_CUDA_ROOT include/cudaTypedefs.h NO_DEFAULT_PATH
          PATHS ${wheels} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
          DOC "A CUDA toolkit of version 12.4 or later, for the driver's headers")
if(NOT WARPFOLD_CUDA_ROOT)
  message(FATAL_ERROR "warpfold needs the CUDA driver's headers to build: install the wheels that "
                      "pyproject.toml requires, or name a toolkit in CUDA_HOME")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS extension/*.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core PRIVATE ${headers} ${PROJECT_SOURCE_DIR} extension)
target_include_directories(_core SYSTEM PRIVATE ${WARPFOLD_CUDA_ROOT}/include)
target_compile_options(_core PRIVATE -Wall -Wextra -Wshadow)
# For hw/host/vectors.hpp. None of these flags changes a result.
target_compile_definitions(_core PRIVATE WF_DETAIL_CHOOSES_VECTORS)
target_compile_options(_core PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
                       -ftree-vectorize $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=cheap>)
# It only plans, for many formulas, and so compiles in half the time.
set_source_files_properties(extension/backward/gpu.cpp PROPERTIES COMPILE_OPTIONS -Os)
target_link_libraries(_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

install(TARGETS _core LIBRARY DESTINATION warpfold)
install(DIRECTORY ${headers} kernels DESTINATION warpfold)
install(DIRECTORY ../bridge/warpfold DESTINATION warpfold/include)
