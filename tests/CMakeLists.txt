# Each family of tests is a folder whose CMakeLists.txt names its files. programs.cmake and
# suite.cmake have the functions that they call.

set(WARPFOLD_TESTS_FAMILY "" CACHE STRING "Build only the tests in the folder of this name")

find_package(GTest REQUIRED)
find_package(CUDAToolkit QUIET)
include(programs.cmake)
include(suite.cmake)

file(GLOB listings CONFIGURE_DEPENDS */CMakeLists.txt algorithm/*/CMakeLists.txt)
list(FILTER listings EXCLUDE REGEX "/package/CMakeLists.txt$")  # it must not inherit our settings
set(families "")
foreach(listing IN LISTS listings)
  cmake_path(GET listing PARENT_PATH folder)
  cmake_path(GET folder FILENAME family)
  list(APPEND families ${family})
  if(NOT WARPFOLD_TESTS_FAMILY OR WARPFOLD_TESTS_FAMILY STREQUAL family)
    add_subdirectory(${folder})
  endif()
endforeach()
if(WARPFOLD_TESTS_FAMILY AND NOT WARPFOLD_TESTS_FAMILY IN_LIST families)
  list(JOIN families ", " families)
  message(FATAL_ERROR "No family of tests is called '${WARPFOLD_TESTS_FAMILY}'. They are: ${families}")
endif()

add_suite_programs()
