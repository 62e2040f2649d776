// wf::gpu: runs calls on a CUDA stream.
#pragma once

#include <warpfold/runtime/gpu/backend.hpp>

namespace warpfold {

/// A stream, and the scratch memory that calls on it share. It belongs to the device that is
/// current at its first launch, and to one host thread at a time. The stream, and the pool or the
/// resource, must outlive it.
class __attribute__((visibility("default"))) WF_VERSIONED gpu {
 public:
  /// Makes no CUDA call. Scratch comes from `pool`, or else from a pool of the library's.
  WF_LOCAL explicit gpu(cudaStream_t stream = nullptr, cudaMemPool_t pool = nullptr)
      : backend_(stream, pool) {}

  /// Scratch comes from a stream-ordered allocator: one of cuda::mr's or RMM's, a pointer to one,
  /// or any object with `allocate(stream, bytes, alignment)` and
  /// `deallocate(stream, pointer, bytes, alignment)`. A temporary one is moved in.
  template <class Resource, std::enable_if_t<!std::is_convertible_v<Resource, cudaMemPool_t> &&
                                                 !std::is_integral_v<Resource>,
                                             int> = 0>
  WF_LOCAL explicit gpu(cudaStream_t stream, Resource&& resource)
      : backend_(stream, nullptr, detail::scratch_resource::of(std::forward<Resource>(resource))) {}

  WF_LOCAL gpu(gpu&&) noexcept = default;
  WF_LOCAL gpu& operator=(gpu&&) noexcept = default;
  WF_LOCAL ~gpu() = default;

  WF_LOCAL cudaStream_t stream() const { return backend_.stream(); }

  /// The scratch that this object holds now.
  WF_LOCAL std::size_t scratch_bytes() const { return backend_.scratch_bytes(); }

  /// Waits for everything on the stream, and reports a kernel that failed or met bad input.
  WF_REPORTS status synchronize() const { return detail::report(backend_.synchronize()); }

  /// Launches a __global__ function of the caller's, as wf::sim::device::launch does.
  template <class... Parameters, class... Arguments>
  WF_REPORTS status launch(const launch_shape& shape, void (*kernel)(Parameters...),
                           const Arguments&... arguments) {
    static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                  "warpfold: the kernel takes another number of arguments");
    const auto with = [&](Parameters... converted) {
      void* addresses[] = {untyped(&converted)..., nullptr};
      return backend_.launch(shape, reinterpret_cast<const void*>(kernel), addresses);
    };
    return detail::report(with(arguments...));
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
      return backend_.launch_cooperative(shape, reinterpret_cast<const void*>(kernel), scratch,
                                         addresses);
    };
    return detail::report(with(arguments...));
  }

  /// Sets `blocks` to the most that launch_cooperative takes. It ignores `shape.grid`.
  template <class... Parameters>
  WF_REPORTS status cooperative_capacity(const launch_shape& shape, void (*kernel)(Parameters...),
                                         int& blocks) {
    return detail::report(
        backend_.cooperative_capacity(shape, reinterpret_cast<const void*>(kernel), blocks));
  }

 private:
  friend struct detail::public_backend<gpu>;

  template <class T>
  WF_LOCAL static void* untyped(T* argument) {
    return const_cast<void*>(static_cast<const volatile void*>(argument));
  }

  detail::gpu_backend backend_;
};

namespace detail {

template <>
struct WF_LOCAL public_backend<gpu> {
  using inner = gpu_backend;
  static inner& inner_of(gpu& on) { return on.backend_; }
};

}  // namespace detail
}  // namespace warpfold
