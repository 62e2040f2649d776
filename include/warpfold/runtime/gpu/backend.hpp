// What the algorithms get of a wf::gpu.
//
// Its visibility is hidden, and so is that of every template that is given it. Each shared library
// therefore keeps its own kernels, tables and CUDA runtime, whatever others the program has.
#pragma once

#include <atomic>
#include <warpfold/group/grid_scratch.hpp>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/runtime/driver.hpp>
#include <warpfold/runtime/gpu/faults.hpp>
#include <warpfold/runtime/gpu/host_memory.hpp>
#include <warpfold/runtime/gpu/kernel.hpp>
#include <warpfold/runtime/gpu/scratch.hpp>
#include <warpfold/runtime/tables/built_in_tables.hpp>
#if defined(__CUDACC__)
#include <warpfold/hw/cuda/entry.hpp>
#endif

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

class gpu_backend {
 public:
  gpu_backend(cudaStream_t stream, cudaMemPool_t pool, scratch_resource resource = {})
      : scratch_(stream, pool, std::move(resource)) {}

  cudaStream_t stream() const { return scratch_.stream(); }
  size_t scratch_bytes() const { return scratch_.bytes(); }

  status synchronize() const {
    const cudaError_t code = cudaStreamSynchronize(stream());
    status finished = check_cuda(code, "finish the stream's work");
    WF_DETAIL_TRY(faults_.report(stream()));  // which names the cause of a trap
    return finished;
  }

  /// Launches a kernel of the caller's.
  status launch(const launch_shape& shape, const void* handle, void** arguments) {
    WF_DETAIL_TRY(open());
    WF_DETAIL_TRY(kernel(handle).prepare(shape));
    WF_DETAIL_TRY(check_grid(shape.grid, shape.cluster));
    return note_launch(kernel(handle).launch(shape, arguments));
  }

  status cooperative_capacity(const launch_shape& shape, const void* handle, int& blocks) {
    WF_DETAIL_TRY(open());
    WF_DETAIL_TRY(kernel(handle).prepare(shape));
    return kernel(handle).capacity(shape, multiprocessors_of(stream(), traits_.multiprocessors),
                                   blocks);
  }

  /// Fills in `scratch`, which is the first of the arguments.
  status launch_cooperative(launch_shape shape, const void* handle, grid_scratch& scratch,
                            void** arguments) {
    int capacity = 0;
    WF_DETAIL_TRY(cooperative_capacity(shape, handle, capacity));
    WF_DETAIL_TRY(fit_grid(shape, capacity));
    void* memory = nullptr;
    WF_DETAIL_TRY(get_scratch(
        for_grid, grid_memory::bytes_for(volume(shape.grid), volume(shape.block)), memory));
    scratch = grid_memory::scratch_at(memory);
    return note_launch(kernel(handle).launch_cooperative(shape, arguments));
  }

 private:
  friend struct driver<gpu_backend>;

  /// Starts each call.
  status open() {
    graph_ = nullptr;
    guard_ = {};
    WF_DETAIL_TRY(faults_.report(stream()));
    int current = 0;
    WF_DETAIL_TRY(check_cuda(cudaGetDevice(&current), "find the current device"));
    if (current != device_) WF_DETAIL_TRY(move_to(current));
    if (tables_of_ != &shipped_tables) {  // the last call may have come from another library
      choose_tables(traits_, own_tables, shipped_tables);
      tables_of_ = &shipped_tables;
    }
    return {};
  }

  /// A call that failed on the wrong device must not tie the object to it.
  status move_to(int device) {
    if (has_launched_) {
      return failure(errc::invalid_argument,
                     "this wf::gpu belongs to device %d, but device %d is current", device_,
                     device);
    }
    scratch_.clear();
    faults_.close();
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
    traits_.max_shared_bytes = size_t(shared_bytes);
    tables_of_ = nullptr;
    device_ = code == cudaSuccess ? device : -1;
    return check_cuda(code, "query the device");
  }

  gpu_kernel kernel(const void* handle) const { return {handle, traits_, stream()}; }

  status get_scratch(scratch_use use, size_t bytes, void*& at) {
    stream_capture capture;
    WF_DETAIL_TRY(capture.read(stream()));
    if (capture.graph == nullptr) return scratch_.get(device_, use, bytes, at);
    if (graph_ == nullptr) WF_DETAIL_TRY(join_graph(capture));
    return graph_->get(use, bytes, at);
  }

  __attribute__((cold)) status join_graph(const stream_capture& capture) {
    const relaxed_capture relaxed;
    scratch_pool from{scratch_.callers_pool()};
    fault_log* log = nullptr;
    WF_DETAIL_TRY(from.open(device_));
    WF_DETAIL_TRY(faults_.open(log));
    WF_DETAIL_TRY(graph_scratch::find(capture, stream(), device_, from, graph_));
    return graph_->start_call(log, guard_);
  }

  status note_launch(const status& outcome) {
    if (!outcome.ok()) return outcome;
    has_launched_ = true;
    guard_.starts_call = false;
    return graph_ != nullptr ? graph_->note_user() : status{};
  }

  stream_scratch scratch_;
  gpu_faults faults_;
  device_traits traits_;
  const void* tables_of_ = nullptr;
  int device_ = -1;
  bool has_launched_ = false;

  // These belong to the current call, and are set once it takes scratch during a capture.
  graph_scratch* graph_ = nullptr;
  replay_guard guard_{};
};

template <>
struct driver<gpu_backend> {
  static constexpr bool runs_kernels = true;

  static status open(gpu_backend& on) { return on.open(); }
  static const device_traits& traits(const gpu_backend& on) { return on.traits_; }

  static status check_reachable(gpu_backend& on, const void* pointer, const char* name) {
    cudaPointerAttributes memory{};
    WF_DETAIL_TRY(check_cuda(cudaPointerGetAttributes(&memory, pointer), "look up a pointer"));
    if (memory.type == cudaMemoryTypeUnregistered) {
      // CUDA knows what a graph allocates only once the graph runs. Until then no one can read it.
      if (may_be_capturing(on.stream()) && !host_can_read(pointer)) return {};
      return failure(errc::invalid_argument,
                     "%s is a host pointer; wf::gpu needs device, managed or pinned memory", name);
    }
    // A thread that has made no other CUDA call has no context yet, and so reaches nothing.
    if (memory.devicePointer == nullptr && current_context() == nullptr) {
      WF_DETAIL_TRY(check_cuda(cudaSetDevice(on.device_), "start using the device"));
      WF_DETAIL_TRY(check_cuda(cudaPointerGetAttributes(&memory, pointer), "look up a pointer"));
    }
    if (memory.devicePointer != nullptr) return {};
    return failure(errc::invalid_argument, "%s is in memory that device %d cannot reach", name,
                   on.device_);
  }

  static status board(gpu_backend& on, size_t bytes, board_memory& board) {
    void* at = nullptr;
    WF_DETAIL_TRY(on.get_scratch(for_board, bytes, at));
    board = board_memory::all_in(at);
    return {};
  }

  static status workspace(gpu_backend& on, size_t bytes, void*& at) {
    return on.get_scratch(for_workspace, bytes, at);
  }

  static status buckets(gpu_backend& on, size_t bytes, void*& at) {
    return on.get_scratch(for_buckets, bytes, at);
  }

  static status faults(gpu_backend& on, fault_sink& sink) {
    WF_DETAIL_TRY(on.faults_.open(sink.log));
    return gpu_faults::key_of(on.stream(), sink.stream);
  }

  /// The planner's shapes need no checks. A kernel has at most 12 KiB of static shared memory.
  template <class Kernel>
  static status launch(gpu_backend& on, const launch_shape& shape, const Kernel& kernel) {
    using acc = typename Kernel::math::accumulator;
    static_assert(!calls_through_pointer<typename Kernel::math> && !calls_through_pointer<Kernel>,
                  "warpfold: a GPU cannot call a function by its address on the host; wrap it in a "
                  "functor or a device lambda");
    static_assert(
        !is_named<acc>("std::", "pair<") && !is_named<acc>("std::", "tuple<"),
        "warpfold: a GPU cannot assign a std::pair or a std::tuple; use those of cuda::std");
    guarded<Kernel> functor{kernel, on.guard_};
    bool is_early = false;
    if constexpr (may_start_early<Kernel>) WF_DETAIL_TRY(can_start_early<Kernel>(on, is_early));
    static std::atomic<size_t> unasked_shared_bytes{0};
    return launch_handle(on, shape, handle_of<Kernel>(), &functor, is_early, unasked_shared_bytes);
  }

  /// Whether the stream's part of the device has room for one of the shape's clusters. A kernel
  /// that was built for a GPU before sm_90 also runs on later ones, but not in clusters.
  template <class Kernel>
  static status fits_cluster(gpu_backend& on, const launch_shape& shape, bool& fits) {
    int built_for = 0;
    WF_DETAIL_TRY(architecture_of<Kernel>(built_for));
    const int all = on.traits_.multiprocessors;
    fits = built_for >= 90;
    if (!fits || surely_fits_cluster(shape, all, multiprocessors_of(on.stream(), all))) return {};
    return on.kernel(handle_of<Kernel>()).fits_cluster(shape, fits);
  }

  /// What the kernel was compiled for, which may be older than the device.
  template <class Kernel>
  static status architecture_of(int& architecture) {
    cudaFuncAttributes kernel{};
    WF_DETAIL_TRY(
        check_cuda(cudaFuncGetAttributes(&kernel, handle_of<Kernel>()), "look up the kernel"));
    architecture = kernel.ptxVersion;
    return {};
  }

 private:
  template <class Kernel>
  static const void* handle_of() {
#if defined(__CUDACC__)
    return reinterpret_cast<const void*>(&hw::kernel_entry<guarded<Kernel>>);
#else
    static_assert(sizeof(Kernel) == 0, "warpfold: a call on wf::gpu must be compiled by nvcc");
    return nullptr;
#endif
  }

  /// A kernel that was built for an older GPU would not wait.
  template <class Kernel>
  static status can_start_early(const gpu_backend& on, bool& can) {
    thread_local int device = -1;
    thread_local int built_for = 0;
    if (device != on.device_) WF_DETAIL_TRY(architecture_of<Kernel>(built_for));
    device = on.device_;
    can = built_for >= hw::least_architecture_to_start_early && !may_be_capturing(on.stream());
    return {};
  }

  /// `unasked_shared_bytes` is the dynamic shared memory that the kernel is known to get on any
  /// device. Its static memory may leave less than usual: a wide type takes more, and under -G the
  /// kernels of a file get each other's.
  static status launch_handle(gpu_backend& on, const launch_shape& shape, const void* handle,
                              void* functor, bool is_early,
                              std::atomic<size_t>& unasked_shared_bytes) {
    const gpu_kernel kernel = on.kernel(handle);
    if (shape.shared_bytes > unasked_shared_bytes.load(std::memory_order_relaxed)) {
      size_t static_bytes = 0;
      WF_DETAIL_TRY(kernel.allow_shared_memory(shape.shared_bytes, &static_bytes));
      if (static_bytes + max_unasked_shared_bytes <= all_unasked_shared_bytes) {
        unasked_shared_bytes.store(max_unasked_shared_bytes, std::memory_order_relaxed);
      }
    }
    return on.note_launch(is_early ? kernel.launch_early(shape, &functor)
                                   : kernel.launch(shape, &functor));
  }
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
