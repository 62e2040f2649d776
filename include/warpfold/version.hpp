// The library's version. Every layer may include this header, so it includes nothing.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): they are for #if
#define WF_VERSION_MAJOR 0
#define WF_VERSION_MINOR 1
#define WF_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// For comparisons: version 1.2.3 is 10203.
#define WF_VERSION (WF_VERSION_MAJOR * 10000 + WF_VERSION_MINOR * 100 + WF_VERSION_PATCH)
