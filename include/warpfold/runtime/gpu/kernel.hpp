// CUDA's calls that prepare, size and launch a kernel.
#pragma once

#include <warpfold/runtime/gpu/cuda_status.hpp>
#include <warpfold/runtime/launch_rules.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

inline dim3 to_dim3(index3 extent) { return {extent.x, extent.y, extent.z}; }

/// A launch as CUDA's extensible calls take it.
class extended_launch {
 public:
  extended_launch(const launch_shape& shape, cudaStream_t stream)
      : config_{
            to_dim3(shape.grid), to_dim3(shape.block), shape.shared_bytes, stream, attributes_, 0} {
    if (volume(shape.cluster) > 1) {
      add(cudaLaunchAttributeClusterDimension).clusterDim = {shape.cluster.x, shape.cluster.y,
                                                             shape.cluster.z};
    }
  }
  extended_launch(const extended_launch&) = delete;
  extended_launch& operator=(const extended_launch&) = delete;

  void make_cooperative() { add(cudaLaunchAttributeCooperative).cooperative = 1; }
  void start_early() {
    add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed =
        1;
  }
  const cudaLaunchConfig_t* config() const { return &config_; }

 private:
  cudaLaunchAttributeValue& add(cudaLaunchAttributeID id) {
    cudaLaunchAttribute& added = attributes_[config_.numAttrs++];
    added.id = id;
    return added.val;
  }

  cudaLaunchAttribute attributes_[2] = {};
  cudaLaunchConfig_t config_;
};

/// A kernel, for a stream of the current device.
class gpu_kernel {
 public:
  /// `handle` is a __global__ function.
  gpu_kernel(const void* handle, const device_traits& device, cudaStream_t stream)
      : handle_(handle), device_(device), stream_(stream) {}

  /// Checks all of the shape but the grid, and opts the kernel in to what it asks for.
  status prepare(const launch_shape& shape) const {
    if (handle_ == nullptr) return failure(errc::invalid_argument, "the kernel is null");
    WF_DETAIL_TRY(check_blocks(shape, device_));
    if (shape.shared_bytes != 0) WF_DETAIL_TRY(allow_shared_memory(shape.shared_bytes));
    bool fits = true;
    if (volume(shape.cluster) > portable_cluster_blocks) WF_DETAIL_TRY(fits_cluster(shape, fits));
    if (fits) return {};
    return failure(
        errc::invalid_argument,
        "the device has no room for a cluster of %zu of these blocks; up to %u are portable",
        size_t{volume(shape.cluster)}, portable_cluster_blocks);
  }

  /// Opts the kernel in to the shape's shared memory and cluster, and finds whether one fits.
  status fits_cluster(const launch_shape& shape, bool& fits) const {
    WF_DETAIL_TRY(allow_shared_memory(shape.shared_bytes));
    if (volume(shape.cluster) > portable_cluster_blocks) {
      WF_DETAIL_TRY(check_cuda(
          cudaFuncSetAttribute(handle_, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "allow the kernel a large cluster"));
    }
    int clusters = 0;
    WF_DETAIL_TRY(count_clusters(shape, clusters));
    fits = clusters != 0;
    return {};
  }

  /// How many blocks can be resident at once, in whole clusters. After prepare().
  status capacity(const launch_shape& shape, int multiprocessors, int& blocks) const {
    int each = 0;
    WF_DETAIL_TRY(check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                                 &each, handle_, int(volume(shape.block)), shape.shared_bytes),
                             "find how many blocks fit"));
    const int cluster_blocks = int(volume(shape.cluster));
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): prepare() refuses an empty cluster
    const int by_multiprocessor = each * multiprocessors / cluster_blocks;
    // A cluster cannot straddle two groups of multiprocessors, so fewer may fit.
    int clusters = by_multiprocessor;
    if (cluster_blocks > 1 && clusters != 0) WF_DETAIL_TRY(count_clusters(shape, clusters));
    blocks = (clusters < by_multiprocessor ? clusters : by_multiprocessor) * cluster_blocks;
    return {};
  }

  status launch(const launch_shape& shape, void** arguments) const {
    return check_cuda(
        volume(shape.cluster) > 1
            ? cudaLaunchKernelExC(extended_launch(shape, stream_).config(), handle_, arguments)
            : cudaLaunchKernel(handle_, to_dim3(shape.grid), to_dim3(shape.block), arguments,
                               shape.shared_bytes, stream_),
        "launch the kernel");
  }

  /// For a kernel that calls hw::wait_for_earlier_kernel.
  status launch_early(const launch_shape& shape, void** arguments) const {
    extended_launch request(shape, stream_);
    request.start_early();
    return check_cuda(cudaLaunchKernelExC(request.config(), handle_, arguments),
                      "launch the kernel");
  }

  status launch_cooperative(const launch_shape& shape, void** arguments) const {
    extended_launch request(shape, stream_);
    request.make_cooperative();
    return check_cuda(cudaLaunchKernelExC(request.config(), handle_, arguments),
                      "launch the kernel cooperatively");
  }

  /// Static and dynamic shared memory together get 48 KiB unasked, so only the kernel knows its
  /// limit.
  status allow_shared_memory(size_t dynamic_bytes, size_t* static_bytes = nullptr) const {
    cudaFuncAttributes kernel{};
    WF_DETAIL_TRY(check_cuda(cudaFuncGetAttributes(&kernel, handle_), "look up the kernel"));
    if (static_bytes != nullptr) *static_bytes = kernel.sharedSizeBytes;
    if (dynamic_bytes <= size_t(kernel.maxDynamicSharedSizeBytes)) return {};
    const size_t room = device_.max_shared_bytes - kernel.sharedSizeBytes;
    if (dynamic_bytes > room) {
      return failure(errc::invalid_argument,
                     "the launch asks for %zu bytes of shared memory besides the kernel's own %zu, "
                     "and the device has %zu",
                     dynamic_bytes, kernel.sharedSizeBytes, device_.max_shared_bytes);
    }
    // All the room, so that no host thread lowers the limit under another's launch.
    return check_cuda(
        cudaFuncSetAttribute(handle_, cudaFuncAttributeMaxDynamicSharedMemorySize, int(room)),
        "give the kernel its shared memory");
  }

 private:
  status count_clusters(launch_shape shape, int& clusters) const {
    shape.grid = shape.cluster;
    const cudaError_t code = cudaOccupancyMaxActiveClusters(
        &clusters, handle_, extended_launch(shape, stream_).config());
    if (code != cudaErrorInvalidClusterSize) return check_cuda(code, "find how many clusters fit");
    cudaGetLastError();
    clusters = 0;
    return {};
  }

  const void* handle_;
  const device_traits& device_;
  cudaStream_t stream_;
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
