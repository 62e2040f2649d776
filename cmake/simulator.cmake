# warpfold::sim, which runs kernels on Boost.Context's fibers.

find_package(Boost 1.71 CONFIG QUIET COMPONENTS context)
if(NOT TARGET Boost::context)
  message(STATUS "warpfold: leaving out warpfold::sim, because Boost.Context is not installed "
                 "(libboost-context-dev on Debian and Ubuntu)")
  return()
endif()

file(GLOB simulator_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/sim/*.cpp)
add_library(warpfold_sim STATIC ${simulator_sources})
add_library(warpfold::sim ALIAS warpfold_sim)
set_target_properties(warpfold_sim PROPERTIES EXPORT_NAME sim POSITION_INDEPENDENT_CODE ON)
# Built only for what links it, or to be installed.
if(NOT WARPFOLD_INSTALL)
  set_target_properties(warpfold_sim PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
target_link_libraries(warpfold_sim PUBLIC warpfold PRIVATE Boost::context)
# A warning from a newer compiler must not break the build of a project that fetches this one.
if(PROJECT_IS_TOP_LEVEL)
  target_link_libraries(warpfold_sim PRIVATE $<BUILD_INTERFACE:warpfold_warnings>)
endif()
