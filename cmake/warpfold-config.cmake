# Defines warpfold::warpfold and, where it was built and Boost.Context is found, warpfold::sim.
# find_package(warpfold COMPONENTS sim) insists on the second. The components mpi and nccl define
# warpfold::mpi and warpfold::nccl.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/warpfold-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tuning.cmake)
_warpfold_take_tables(warpfold::warpfold)

set(warpfold_sim_FOUND FALSE)
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/warpfold-sim-targets.cmake)
  if(NOT TARGET Boost::context)
    find_package(Boost 1.71 CONFIG QUIET COMPONENTS context)
  endif()
  if(TARGET Boost::context)
    include(${CMAKE_CURRENT_LIST_DIR}/warpfold-sim-targets.cmake)
    set(warpfold_sim_FOUND TRUE)
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/engines.cmake)
foreach(warpfold_component IN LISTS warpfold_FIND_COMPONENTS)
  if(warpfold_component MATCHES "^(mpi|nccl)$")
    cmake_language(CALL _warpfold_find_${warpfold_component})
    set(warpfold_${warpfold_component}_FOUND FALSE)
    if(TARGET warpfold::${warpfold_component})
      set(warpfold_${warpfold_component}_FOUND TRUE)
    endif()
  endif()
  if(warpfold_FIND_REQUIRED_${warpfold_component} AND NOT warpfold_${warpfold_component}_FOUND)
    set(warpfold_FOUND FALSE)
    string(CONCAT warpfold_NOT_FOUND_MESSAGE
           "warpfold has no component '${warpfold_component}' here. Its components are 'sim', "
           "which needs Boost.Context both when warpfold is built and when it is used; 'mpi', which "
           "needs MPI; and 'nccl', which needs the CUDA toolkit and NCCL (set NCCL_ROOT).")
  endif()
endforeach()
