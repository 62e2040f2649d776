// Which compiler pass this is, and the function qualifiers that follow from it.
//
// nvcc's device pass and NVRTC get the CUDA target. Every other pass, nvcc's host pass included,
// gets the simulator's threads and memory and the host's arithmetic. So one file can use all three
// backends.
#pragma once

#include <warpfold/version.hpp>

#if defined(__CUDACC__)
#define WF_HOST_DEVICE __host__ __device__
#define WF_DEVICE __device__
#define WF_KERNEL __global__
#else
#define WF_HOST_DEVICE
#define WF_DEVICE
#define WF_KERNEL
#endif

// Register arrays stay in registers only if every call that touches them is inlined and every loop
// over them unrolled. Under -G nothing stays in registers, and inlining only makes one huge
// function that is slow to compile. Relocatable code needs it even so: a function that is compiled
// apart may take more registers than its kernel's launch bounds allow, and then does not link.
#if defined(__CUDA_ARCH__) && (!defined(__CUDACC_DEBUG__) || defined(__CUDACC_RDC__))
#define WF_INLINE __host__ __device__ __forceinline__
#else
#define WF_INLINE WF_LOCAL WF_HOST_DEVICE inline
#endif

#if defined(__CUDA_ARCH__)
#define WF_UNROLL _Pragma("unroll")
#define WF_NO_UNROLL _Pragma("unroll 1")
#define WF_DETAIL_PRAGMA(text) _Pragma(#text)
#define WF_UNROLL_BY(count) WF_DETAIL_PRAGMA(unroll count)
#else
#define WF_UNROLL
#define WF_NO_UNROLL
#define WF_UNROLL_BY(count)
#endif

// A constant object that device code may take by reference.
#if defined(__CUDA_ARCH__)
#define WF_DETAIL_CONSTANT __device__ constexpr
#else
#define WF_DETAIL_CONSTANT inline constexpr
#endif

// Around code that calls the caller's operator, iterators or conversions. If one of those is
// host-only, nvcc would warn and build a kernel that does nothing; here it stops.
#if defined(__CUDA_ARCH__) && defined(__NVCC_DIAG_PRAGMA_SUPPORT__)
#define WF_DETAIL_BEGIN_CALLERS_CODE \
  _Pragma("nv_diagnostic push") _Pragma("nv_diag_error 20011, 20013, 20014, 20015")
#define WF_DETAIL_END_CALLERS_CODE _Pragma("nv_diagnostic pop")
#else
#define WF_DETAIL_BEGIN_CALLERS_CODE
#define WF_DETAIL_END_CALLERS_CODE
#endif

// Before a template that kernels share with host-only code, and that takes none of the caller's.
// Without it, nvcc warns of each use on the host.
#if defined(__NVCC__)
#define WF_DETAIL_WHERE_ARGUMENTS_RUN _Pragma("nv_exec_check_disable")
#else
#define WF_DETAIL_WHERE_ARGUMENTS_RUN
#endif

namespace warpfold::detail::hw {

#if defined(__CUDA_ARCH__)
constexpr bool device_pass = true;
#else
constexpr bool device_pass = false;
#endif

/// Whether F is a __device__ lambda whose return type nvcc keeps from the host compiler.
template <class F>
#if defined(__CUDACC_EXTENDED_LAMBDA__)
inline constexpr bool hides_its_result =
    __nv_is_extended_device_lambda_closure_type(F) &&
    !__nv_is_extended_device_lambda_with_preserved_return_type(F);
#else
inline constexpr bool hides_its_result = false;
#endif

}  // namespace warpfold::detail::hw

#if !defined(WF_NO_ALIAS)
namespace wf = warpfold;  // NOLINT(misc-unused-alias-decls)
#endif
