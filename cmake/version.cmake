# Sets warpfold_header_version to the version that <warpfold/version.hpp> states.

set(version_header ${CMAKE_CURRENT_LIST_DIR}/../include/warpfold/version.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} version_parts REGEX "^#define WF_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version_parts REPLACE "^.* " "")
list(JOIN version_parts "." warpfold_header_version)
