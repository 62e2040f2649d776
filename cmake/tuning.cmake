# Compiles the user's own tuning tables into everything that links warpfold.

if(NOT DEFINED WARPFOLD_TUNING)
  set(WARPFOLD_TUNING "" CACHE STRING "A list of tuning tables from `warpfold tune`")
endif()

# Writes warpfold_own_tables.hpp in `folder`. The other arguments are tables.
function(_warpfold_write_tables folder)
  find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
  if(NOT Python3_Interpreter_FOUND)
    message(FATAL_ERROR "WARPFOLD_TUNING needs Python 3.10 or later, to read the tables")
  endif()
  set(tables "")
  foreach(table IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH table BASE_DIRECTORY ${CMAKE_SOURCE_DIR})
    list(APPEND tables ${table})
  endforeach()
  execute_process(COMMAND ${Python3_EXECUTABLE} -I ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tuning_header.py
                          ${folder}/warpfold_own_tables.hpp ${tables}
                  RESULT_VARIABLE failed ERROR_VARIABLE cause)
  if(failed)
    message(FATAL_ERROR "WARPFOLD_TUNING names a table that cannot be used:\n ${cause}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
endfunction()

function(_warpfold_take_tables target)
  if(NOT WARPFOLD_TUNING STREQUAL "")
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/warpfold_tuning)
    _warpfold_write_tables(${folder} ${WARPFOLD_TUNING})
    target_include_directories(${target} BEFORE INTERFACE $<BUILD_INTERFACE:${folder}>)
  endif()
endfunction()
