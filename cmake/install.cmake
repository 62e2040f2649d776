# What find_package(warpfold) needs.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/warpfold)

install(DIRECTORY include/warpfold bridge/warpfold TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS warpfold EXPORT warpfold-targets)
install(EXPORT warpfold-targets NAMESPACE warpfold:: DESTINATION ${package_folder})

# Exported apart, so that the headers stay usable on a machine without Boost.
if(TARGET warpfold_sim)
  install(TARGETS warpfold_sim EXPORT warpfold-sim-targets)
  install(EXPORT warpfold-sim-targets NAMESPACE warpfold:: DESTINATION ${package_folder})
endif()

# A user of the installed package can name tables too, and else gets those of this build.
install(FILES cmake/tuning.cmake cmake/tuning_header.py DESTINATION ${package_folder})
install(FILES python/warpfold/_json_file.py python/warpfold/_tuning_header.py
              python/warpfold/_tuning_table.py DESTINATION ${package_folder}/python)
if(NOT WARPFOLD_TUNING STREQUAL "")
  install(FILES ${PROJECT_BINARY_DIR}/warpfold_tuning/warpfold_own_tables.hpp TYPE INCLUDE)
else()
  # The headers would find the tables of an earlier install.
  set(old_tables [[${CMAKE_INSTALL_PREFIX}]])
  cmake_path(APPEND old_tables ${CMAKE_INSTALL_INCLUDEDIR} warpfold_own_tables.hpp)
  install(CODE "file(REMOVE \"\$ENV{DESTDIR}${old_tables}\")")
endif()

# Before 1.0, a new minor version may break callers.
write_basic_package_version_file(warpfold-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/warpfold-config.cmake cmake/engines.cmake
              ${PROJECT_BINARY_DIR}/warpfold-config-version.cmake DESTINATION ${package_folder})
