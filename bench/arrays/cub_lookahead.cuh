// CUB's lookahead scan, forced on. By itself CUB chooses it only from Blackwell on, and an older
// CUB does not have it.
#pragma once

#include "arrays/cub_call.cuh"

#if __has_include(<cub/device/dispatch/kernels/kernel_scan_lookahead.cuh>)
#include <algorithm>
#include <cub/device/device_scan.cuh>
#include <cuda/execution>
#include <cuda/memory_resource>

namespace bench::arrays {

/// Hopper has no tunings of its own, so it gets Blackwell's.
template <class T>
struct lookahead_selector {
  __host__ __device__ constexpr cub::ScanPolicy operator()(cuda::compute_capability gpu) const {
    using usual = cub::detail::scan::policy_selector_from_types<const T*, T*, T, std::uint64_t,
                                                                cuda::std::plus<>>;
    return usual{}(gpu.major_cap() == 9 ? cuda::compute_capability{10, 0} : gpu);
  }
};

/// The calls that can be tuned allocate their own storage. This gives each the same.
struct kept_storage {
  std::shared_ptr<std::shared_ptr<void>> kept = std::make_shared<std::shared_ptr<void>>();

  void* allocate_sync(std::size_t bytes, std::size_t /*alignment*/) {
    if (*kept == nullptr) {
      void* allocated = nullptr;
      require(cudaMalloc(&allocated, bytes), "allocating CUB's storage");
      kept->reset(allocated, cudaFree);
    }
    return kept->get();
  }
  void* allocate(cuda::stream_ref /*stream*/, std::size_t bytes, std::size_t alignment) {
    return allocate_sync(bytes, alignment);
  }
  void deallocate_sync(void* /*at*/, std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept {}
  void deallocate(cuda::stream_ref /*stream*/, void* /*at*/, std::size_t /*bytes*/,
                  std::size_t /*alignment*/) noexcept {}

  bool operator==(const kept_storage& other) const { return kept == other.kept; }
  bool operator!=(const kept_storage& other) const { return kept != other.kept; }
};

template <class T, bool Inclusive>
call prepare_lookahead(const operands& with) {
  const cuda::std::execution::env settings{
      cuda::stream_ref{with.stream},
      cuda::std::execution::prop{cuda::mr::get_memory_resource, kept_storage{}},
      cuda::execution::tune(lookahead_selector<T>{})};
  const call scan = [with, settings] {
    const auto* in = static_cast<const T*>(with.in);
    auto* out = static_cast<T*>(with.out);
    if constexpr (Inclusive) {
      require(cub::DeviceScan::InclusiveSum(in, out, with.n, settings), "calling CUB");
    } else {
      require(cub::DeviceScan::ExclusiveSum(in, out, with.n, settings), "calling CUB");
    }
  };
  scan();  // so that no timed call allocates
  return scan;
}

template <class T>
void add_cub_lookahead(const char* type) {
  constexpr int architecture = std::min({__CUDA_ARCH_LIST__}) / 10;
  constexpr auto policy = lookahead_selector<T>{}(cuda::compute_capability{architecture});
  static_assert(architecture != 90 || policy.algorithm == cub::ScanAlgorithm::lookahead);
  if constexpr (policy.algorithm == cub::ScanAlgorithm::lookahead) {
    contender who = this_cub();
    who.key += "_lookahead";
    who.label += " lookahead";
    // On data that is exact only between neighbours, its sums of bfloat16 round.
    for (const char* name : {"exclusive_sum", "unaligned_exclusive", "pipelined_sum"}) {
      add(name, type, who, prepare_lookahead<T, false>, grouping::any);
    }
    for (const char* name : {"inclusive_sum", "unaligned_inclusive"}) {
      add(name, type, who, prepare_lookahead<T, true>, grouping::any);
    }
  }
}

}  // namespace bench::arrays
#else
namespace bench::arrays {

template <class T>
void add_cub_lookahead(const char* /*type*/) {}

}  // namespace bench::arrays
#endif
