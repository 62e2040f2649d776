// Scratch from a CUDA memory pool: the caller's, or the library's own.
#pragma once

#include <warpfold/runtime/gpu/context.hpp>
#include <warpfold/runtime/lock.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

__attribute__((cold)) inline status scratch_failure(cudaError_t code, size_t bytes) {
  char doing[64];
  std::snprintf(doing, sizeof doing, "allocate %zu bytes of scratch", bytes);
  return check_cuda(code, doing);
}

struct scratch_pool {
  cudaMemPool_t pool = nullptr;  ///< null on a device that has no pools

  /// Takes the library's pool for the device, unless the caller has given one.
  __attribute__((cold)) status open(int device) {
    struct device_pool {
      int device;
      cudaMemPool_t pool;
      const device_pool* next;
    };
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static const device_pool* pools = nullptr;
    if (pool != nullptr) return {};
    const scoped_lock lock(mutex);
    const device_pool* known = pools;
    while (known != nullptr && known->device != device) known = known->next;
    if (known == nullptr) {
      cudaMemPool_t made = nullptr;
      WF_DETAIL_TRY(check_cuda(create(device, made), "create the scratch pool"));
      known = pools = new device_pool{device, made, pools};
    }
    pool = known->pool;
    return {};
  }

  __attribute__((cold)) status allocate(size_t bytes, cudaStream_t stream, void*& at) const {
    return scratch_failure(pool != nullptr ? cudaMallocFromPoolAsync(&at, bytes, pool, stream)
                                           : cudaMalloc(&at, bytes),
                           bytes);
  }

  /// This fails only once the context is lost or the program is ending, and the memory with them.
  void deallocate(void* at, cudaStream_t stream) const {
    ignore(pool != nullptr ? cudaFreeAsync(at, stream) : cudaFree(at));
  }

 private:
  /// The device's default pool gives its memory back at every synchronisation, which would make
  /// each short-lived wf::gpu map it again. This one keeps some.
  static cudaError_t create(int device, cudaMemPool_t& made) {
    int has_pools = 0;
    cudaError_t code = cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device);
    if (code != cudaSuccess || has_pools == 0) return code;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    code = cudaMemPoolCreate(&made, &properties);
    if (code != cudaSuccess) return code;
    unsigned long long kept_bytes = 64ULL << 20;
    code = cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
    if (code != cudaSuccess) cudaMemPoolDestroy(made);
    return code;
  }
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
