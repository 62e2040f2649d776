// The library's version. Every layer may include this header, so it includes nothing.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): they are for #if
#define WF_VERSION_MAJOR 0
#define WF_VERSION_MINOR 2
#define WF_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// For comparisons: version 1.2.3 is 10203.
#define WF_VERSION (WF_VERSION_MAJOR * 10000 + WF_VERSION_MINOR * 100 + WF_VERSION_PATCH)

// Shared libraries in one program may have been built from different versions, and the linker must
// not take one's code for another's.

#define WF_DETAIL_JOIN_VERSION(major, minor, patch) v##major##_##minor##_##patch
#define WF_DETAIL_NAME_VERSION(...) WF_DETAIL_JOIN_VERSION(__VA_ARGS__)
#define WF_DETAIL_QUOTE(name) #name
#define WF_DETAIL_QUOTED(name) WF_DETAIL_QUOTE(name)
#define WF_DETAIL_VERSION_NAME \
  WF_DETAIL_NAME_VERSION(WF_VERSION_MAJOR, WF_VERSION_MINOR, WF_VERSION_PATCH)

#if defined(__CUDACC_RTC__)
#define WF_VERSIONED
#define WF_LOCAL
#else
/// Puts the version in the symbols of a public class. Numbers and operators go without: their
/// functions are WF_INLINE, which is local.
#define WF_VERSIONED __attribute__((abi_tag(WF_DETAIL_QUOTED(WF_DETAIL_VERSION_NAME))))
/// Keeps a function or a class inside the shared library that compiles it.
#define WF_LOCAL __attribute__((visibility("hidden")))
#endif

// nvcc warns where a WF_LOCAL template is given a lambda or another type that is local already.
#if defined(__NVCC_DIAG_PRAGMA_SUPPORT__) && !defined(__CUDACC_RTC__)
#pragma nv_diag_suppress 1407
#endif

// Wherever warpfold::detail is opened again, it is the one that is declared here.
namespace warpfold {
inline namespace WF_DETAIL_VERSION_NAME {
namespace detail {}
}  // namespace WF_DETAIL_VERSION_NAME
}  // namespace warpfold
