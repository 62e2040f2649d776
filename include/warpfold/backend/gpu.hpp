// wf::gpu: runs calls on a CUDA stream.
#pragma once

#include <warpfold/backend/driver.hpp>
#include <warpfold/backend/gpu_kernel.hpp>
#include <warpfold/backend/gpu_scratch.hpp>
#include <warpfold/backend/host_memory.hpp>
#include <warpfold/group/grid_scratch.hpp>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/plan/built_in_tables.hpp>
#if defined(__CUDACC__)
#include <warpfold/hw/cuda/entry.hpp>
#endif

namespace warpfold {

/// A stream, and the scratch memory that calls on it share. It belongs to the device that is
/// current at its first launch, and to one host thread at a time. The stream and the pool must
/// outlive it.
class gpu {
 public:
  /// Makes no CUDA call. Scratch comes from `pool`, or else from a pool of the library's.
  explicit gpu(cudaStream_t stream = nullptr, cudaMemPool_t pool = nullptr)
      : scratch_(stream, pool), grid_scratch_(stream, pool), workspace_(stream, pool) {}

  cudaStream_t stream() const { return scratch_.stream(); }

  /// The scratch that this object holds now.
  std::size_t scratch_bytes() const {
    return scratch_.bytes() + grid_scratch_.bytes() + workspace_.bytes();
  }

  /// Waits for everything on the stream, and reports a kernel that failed.
  WF_REPORTS status synchronize() const {
    return detail::report(
        detail::check_cuda(cudaStreamSynchronize(stream()), "finish the stream's work"));
  }

  /// Launches a __global__ function of the caller's, as wf::sim::device::launch does.
  template <class... Parameters, class... Arguments>
  WF_REPORTS status launch(const launch_shape& shape, void (*kernel)(Parameters...),
                           const Arguments&... arguments) {
    static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                  "warpfold: the kernel takes another number of arguments");
    const auto with = [&](Parameters... converted) {
      void* addresses[] = {untyped(&converted)..., nullptr};
      return launch_handle(shape, reinterpret_cast<const void*>(kernel), addresses);
    };
    return detail::report(note_launch(with(arguments...)));
  }

  /// Launches a kernel whose blocks are all resident at once, and passes it a grid_scratch before
  /// `arguments`. `shape.grid.x` may be as_many_as_fit.
  template <class First, class... Parameters, class... Arguments>
  WF_REPORTS status launch_cooperative(const launch_shape& shape,
                                       void (*kernel)(First, Parameters...),
                                       const Arguments&... arguments) {
    static_assert(std::is_same_v<First, grid_scratch>,
                  "warpfold: a cooperative kernel's first parameter is a wf::grid_scratch");
    static_assert(
        sizeof...(Parameters) == sizeof...(Arguments),
        "warpfold: the kernel takes another number of arguments after its wf::grid_scratch");
    const auto with = [&](Parameters... converted) {
      grid_scratch scratch;
      void* addresses[] = {&scratch, untyped(&converted)...};
      return launch_handle_cooperatively(shape, reinterpret_cast<const void*>(kernel), scratch,
                                         addresses);
    };
    return detail::report(note_launch(with(arguments...)));
  }

  /// Sets `blocks` to the most that launch_cooperative takes. It ignores `shape.grid`.
  template <class... Parameters>
  WF_REPORTS status cooperative_capacity(const launch_shape& shape, void (*kernel)(Parameters...),
                                         int& blocks) {
    return detail::report(capacity_of_handle(shape, reinterpret_cast<const void*>(kernel), blocks));
  }

 private:
  friend struct detail::driver<gpu>;

  status open() {
    int current = 0;
    WF_DETAIL_TRY(detail::check_cuda(cudaGetDevice(&current), "find the current device"));
    if (current == device_) return {};
    if (has_launched_) {
      return detail::failure(errc::invalid_argument,
                             "this wf::gpu belongs to device %d, but device %d is current", device_,
                             current);
    }
    // A call that failed on the wrong device must not tie the object to it.
    scratch_.clear();
    grid_scratch_.clear();
    workspace_.clear();
    WF_DETAIL_TRY(read_traits(current));
    device_ = current;
    return {};
  }

  status note_launch(status outcome) {
    has_launched_ = has_launched_ || outcome.ok();
    return outcome;
  }

  status read_traits(int device) {
    int major = 0;
    int minor = 0;
    int shared_bytes = 0;
    cudaError_t code = cudaSuccess;
    const auto read = [&](cudaDeviceAttr which, int& value) {
      if (code == cudaSuccess) code = cudaDeviceGetAttribute(&value, which, device);
    };
    read(cudaDevAttrComputeCapabilityMajor, major);
    read(cudaDevAttrComputeCapabilityMinor, minor);
    read(cudaDevAttrMultiProcessorCount, traits_.multiprocessors);
    read(cudaDevAttrMaxSharedMemoryPerBlockOptin, shared_bytes);
    read(cudaDevAttrGlobalMemoryBusWidth, traits_.memory_bus_bits);
    traits_.architecture = 10 * major + minor;
    traits_.max_shared_bytes = std::size_t(shared_bytes);
    detail::choose_tables(traits_, detail::own_tables, detail::shipped_tables);
    return detail::check_cuda(code, "query the device");
  }

  template <class T>
  static void* untyped(T* argument) {
    return const_cast<void*>(static_cast<const volatile void*>(argument));
  }

  status launch_handle(const launch_shape& shape, const void* handle, void** arguments) {
    WF_DETAIL_TRY(open());
    const detail::gpu_kernel kernel(handle, traits_, stream());
    WF_DETAIL_TRY(kernel.prepare(shape));
    WF_DETAIL_TRY(detail::check_grid(shape.grid, shape.cluster));
    return kernel.launch(shape, arguments);
  }

  status capacity_of_handle(const launch_shape& shape, const void* handle, int& blocks) {
    WF_DETAIL_TRY(open());
    const detail::gpu_kernel kernel(handle, traits_, stream());
    WF_DETAIL_TRY(kernel.prepare(shape));
    return kernel.capacity(shape, blocks);
  }

  /// Fills in `scratch`, which is the first of the arguments.
  status launch_handle_cooperatively(launch_shape shape, const void* handle, grid_scratch& scratch,
                                     void** arguments) {
    using detail::grid_memory;
    int capacity = 0;
    WF_DETAIL_TRY(capacity_of_handle(shape, handle, capacity));
    WF_DETAIL_TRY(detail::fit_grid(shape, capacity));
    const std::size_t bytes =
        grid_memory::bytes_for(detail::volume(shape.grid), detail::volume(shape.block));
    void* memory = nullptr;
    WF_DETAIL_TRY(grid_scratch_.get(device_, bytes, memory));
    scratch = grid_memory::scratch_at(memory);
    return detail::gpu_kernel(handle, traits_, stream()).launch_cooperative(shape, arguments);
  }

  detail::stream_scratch scratch_;
  detail::stream_scratch grid_scratch_;  // apart, since a scan trusts the format of stale words
  detail::stream_scratch workspace_;
  detail::device_traits traits_;
  int device_ = -1;
  bool has_launched_ = false;
};

namespace detail {

template <>
struct driver<gpu> {
  static constexpr bool runs_kernels = true;

  static status open(gpu& on) { return on.open(); }
  static const device_traits& traits(const gpu& on) { return on.traits_; }

  static status check_reachable(gpu& on, const void* pointer, const char* name) {
    cudaPointerAttributes memory{};
    WF_DETAIL_TRY(check_cuda(cudaPointerGetAttributes(&memory, pointer), "look up a pointer"));
    if (memory.type == cudaMemoryTypeUnregistered) {
      // CUDA knows what a graph allocates only once the graph runs. Until then no one can read it.
      if (on.scratch_.is_capturing() && !host_can_read(pointer)) return {};
      return failure(errc::invalid_argument,
                     "%s is a host pointer; wf::gpu needs device, managed or pinned memory", name);
    }
    if (memory.devicePointer != nullptr) return {};
    // A thread that has made no other CUDA call has no context yet, and so reaches nothing.
    WF_DETAIL_TRY(check_cuda(cudaSetDevice(on.device_), "start using the device"));
    WF_DETAIL_TRY(check_cuda(cudaPointerGetAttributes(&memory, pointer), "look up a pointer"));
    if (memory.devicePointer != nullptr) return {};
    return failure(errc::invalid_argument, "%s is in memory that device %d cannot reach", name,
                   on.device_);
  }

  static status scratch(gpu& on, size_t bytes, void*& at) {
    return on.scratch_.get(on.device_, bytes, at);
  }

  static status workspace(gpu& on, size_t bytes, void*& at) {
    return on.workspace_.get(on.device_, bytes, at);
  }

  /// The planner's shapes need no checks. A kernel has at most 12 KiB of static shared memory.
  static status launch_handle(gpu& on, const launch_shape& shape, const void* handle,
                              void** arguments) {
    const gpu_kernel entry(handle, on.traits_, on.stream());
    if (shape.shared_bytes > max_unasked_shared_bytes ||
        volume(shape.cluster) > portable_cluster_blocks) {
      WF_DETAIL_TRY(entry.prepare(shape));
    }
    return on.note_launch(entry.launch(shape, arguments));
  }

  template <class Kernel>
  static status launch([[maybe_unused]] gpu& on, [[maybe_unused]] const launch_shape& shape,
                       [[maybe_unused]] Kernel kernel) {
    using acc = typename Kernel::math::accumulator;
    static_assert(!calls_through_pointer<typename Kernel::math> && !calls_through_pointer<Kernel>,
                  "warpfold: a GPU cannot call a function by its address on the host; wrap it in a "
                  "functor or a device lambda");
    static_assert(
        !is_named<acc>("std::", "pair<") && !is_named<acc>("std::", "tuple<"),
        "warpfold: a GPU cannot assign a std::pair or a std::tuple; use those of cuda::std");
#if defined(__CUDACC__)
    void* arguments[] = {&kernel};
    return launch_handle(on, shape, reinterpret_cast<const void*>(&hw::kernel_entry<Kernel>),
                         arguments);
#else
    static_assert(sizeof(Kernel) == 0, "warpfold: a call on wf::gpu must be compiled by nvcc");
    return {};
#endif
  }

  /// What the kernel was compiled for, which may be older than the device.
  template <class Kernel>
  static status architecture_of([[maybe_unused]] int& architecture) {
#if defined(__CUDACC__)
    cudaFuncAttributes kernel{};
    const auto* const handle = reinterpret_cast<const void*>(&hw::kernel_entry<Kernel>);
    WF_DETAIL_TRY(check_cuda(cudaFuncGetAttributes(&kernel, handle), "look up the kernel"));
    architecture = kernel.ptxVersion;
#endif
    return {};
  }
};

}  // namespace detail
}  // namespace warpfold
