cmake_minimum_required(VERSION 3.22)
project(warpfold VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Reductions and scans with the same bits on every GPU and CPU")

option(WARPFOLD_SIM "Build warpfold::sim, if Boost.Context is installed" ON)
option(WARPFOLD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BENCH "Build the benchmark" OFF)
option(WARPFOLD_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_SANITIZE "Build host code with ASan and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_STANDARD 17 CACHE STRING "The C++ standard of the project's own targets")
  set(CMAKE_CUDA_STANDARD ${CMAKE_CXX_STANDARD})
  set(CMAKE_CXX_EXTENSIONS OFF)
endif()

include(GNUInstallDirs)
include(cmake/cuda.cmake)
include(cmake/checks.cmake)

find_package(Threads REQUIRED)
add_library(warpfold INTERFACE)
add_library(warpfold::warpfold ALIAS warpfold)
target_include_directories(warpfold INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/bridge>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(warpfold INTERFACE cxx_std_17
                        $<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_17>)
target_link_libraries(warpfold INTERFACE Threads::Threads)

if(WARPFOLD_SIM)
  include(cmake/simulator.cmake)
endif()
if(WARPFOLD_INSTALL)
  include(cmake/install.cmake)
endif()

if(WARPFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/package)
endif()
if(WARPFOLD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WARPFOLD_BENCH)
  add_subdirectory(bench)
endif()
