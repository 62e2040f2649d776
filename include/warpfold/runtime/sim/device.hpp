// The backend that runs the real kernels on the CPU, one fiber for each GPU thread.
#pragma once

#include <warpfold/group/grid_scratch.hpp>
#include <warpfold/runtime/driver.hpp>
#include <warpfold/runtime/fault_report.hpp>

namespace warpfold {
namespace sim {

/// The order in which the blocks of a grid become resident.
enum class start_order { ascending, descending, shuffled };

struct WF_VERSIONED config {
  std::uint64_t seed = 0;   ///< decides how threads interleave, and the shuffled order
  int resident_blocks = 8;  ///< how many blocks run at once
  start_order order = start_order::ascending;
  std::size_t stack_bytes = std::size_t{256} << 10;  ///< for each thread; committed as it is used
};

}  // namespace sim

namespace detail::simulator {

/// A borrowed callable, so that the simulator itself needs no templates.
struct kernel_ref {
  void (*call)(const void* kernel);
  const void* kernel;
};

/// As on a GPU, no thread can change the kernel or the arguments that another one sees.
template <class Kernel, class... Args>
void call_on_thread(const Kernel& kernel, const Args&... args) {
  if constexpr (std::is_invocable_v<const Kernel&, const Args&...>) {
    kernel(args...);
  } else {
    static_assert(std::is_invocable_v<Kernel&, const Args&...>,
                  "the kernel cannot be called with these arguments");
    Kernel own_copy = kernel;
    own_copy(args...);
  }
}

template <class Kernel>
kernel_ref refer_to(const Kernel& kernel) {
  const auto call = []([[maybe_unused]] const void* erased) {
    // nvcc's device pass would bind the body to the CUDA target, which host code cannot call.
    if constexpr (!hw::device_pass) (*static_cast<const Kernel*>(erased))();
  };
  return {call, &kernel};
}

template <class Kernel>
status check_kernel([[maybe_unused]] const Kernel& kernel) {
#if defined(__CUDACC__)
  static_assert(!std::is_pointer_v<Kernel>,
                "nvcc leaves a kernel function no body on the host: build this file with the host "
                "compiler, or give the simulator a lambda");
#endif
  if constexpr (std::is_pointer_v<Kernel>) {
    if (kernel == nullptr) return invalid_argument("the kernel is null");
  }
  return {};
}

/// Memory that keeps its contents from one launch to the next.
class scratch_memory {
 public:
  scratch_memory() = default;
  scratch_memory(scratch_memory&& other) noexcept { swap(other); }
  scratch_memory& operator=(scratch_memory&& other) noexcept {
    swap(other);
    return *this;
  }
  ~scratch_memory();

  /// Growing replaces the contents with zeros.
  status reserve(size_t bytes, size_t alignment, void*& at);
  void zero();
  void poison(size_t bytes);

 private:
  void swap(scratch_memory& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  void* data_ = nullptr;
  size_t bytes_ = 0;
};

status check_config(const sim::config& settings);
status cooperative_capacity(const sim::config& settings, const launch_shape& shape, int& blocks);

/// Returns when every thread has, or at the first fault. Rethrows a kernel's exception. A kernel
/// that stops early leaves `memory` half written, so that is then zeroed.
status run_grid(const sim::config& settings, const launch_shape& shape, kernel_ref kernel,
                scratch_memory& memory);

/// The same with every block resident. Before any thread runs it points `scratch` at `memory`.
status run_cooperative_grid(const sim::config& settings, launch_shape shape, kernel_ref kernel,
                            scratch_memory& memory, grid_scratch& scratch);

}  // namespace detail::simulator

namespace sim {

/// A simulated GPU whose memory is the host's. One host thread uses it at a time.
class WF_VERSIONED device {
 public:
  /// A config that cannot work is reported by the first call that uses the device.
  explicit device(config settings = {}) : settings_(settings) {}

  /// Calls `kernel(args...)` on every thread of the grid and returns when all have finished.
  template <class Kernel, class... Args>
  WF_REPORTS status launch(const launch_shape& shape, Kernel kernel, Args... args);

  /// The same with all blocks resident at once, as `kernel(scratch, args...)`. `shape.grid.x` may
  /// be as_many_as_fit.
  template <class Kernel, class... Args>
  WF_REPORTS status launch_cooperative(const launch_shape& shape, Kernel kernel, Args... args);

  /// Sets `blocks` to the most that launch_cooperative takes: resident_blocks, in whole clusters.
  template <class Kernel>
  WF_REPORTS status cooperative_capacity(const launch_shape& shape, Kernel kernel, int& blocks) {
    WF_DETAIL_TRY(detail::report(detail::simulator::check_kernel(kernel)));
    return detail::report(detail::simulator::cooperative_capacity(settings_, shape, blocks));
  }

 private:
  friend struct detail::driver<device>;

  config settings_;
  detail::simulator::scratch_memory scratch_, grid_scratch_, workspace_, buckets_;
  detail::fault_log faults_{};
};

}  // namespace sim

namespace detail {

template <>
struct driver<sim::device> {
  static constexpr bool runs_kernels = true;

  static status open(sim::device& on) { return simulator::check_config(on.settings_); }

  static status check_reachable(const sim::device& /*on*/, const void* /*pointer*/,
                                const char* /*name*/) {
    return {};
  }

  static const device_traits& traits(const sim::device& /*on*/) {
    static constexpr device_traits claimed;
    return claimed;
  }

  static status board(sim::device& on, size_t bytes, board_memory& board) {
    void* at = nullptr;
    WF_DETAIL_TRY(on.scratch_.reserve(bytes, hw::chunk_bytes, at));
    board = board_memory::all_in(at);
    return {};
  }

  static status faults(sim::device& on, fault_sink& sink) {
    sink = {&on.faults_, only_stream};
    return {};
  }

  template <class Kernel>
  static status fits_cluster(const sim::device& /*on*/, const launch_shape& /*shape*/, bool& fits) {
    fits = true;
    return {};
  }

  static status workspace(sim::device& on, size_t bytes, void*& at) {
    WF_DETAIL_TRY(on.workspace_.reserve(bytes, hw::chunk_bytes, at));
    on.workspace_.poison(bytes);
    return {};
  }

  static status buckets(sim::device& on, size_t bytes, void*& at) {
    WF_DETAIL_TRY(on.buckets_.reserve(bytes, hw::chunk_bytes, at));
    on.buckets_.poison(bytes);
    return {};
  }

  // As local as device::launch, or g++ would warn that the lambda here captures a hidden type.
  template <class Kernel>
  WF_LOCAL static status launch(sim::device& on, const launch_shape& shape, const Kernel& kernel) {
    const auto on_own_copy = [&] {
      if constexpr (!hw::device_pass) Kernel{kernel}();
    };
    WF_DETAIL_TRY(
        simulator::run_grid(on.settings_, shape, simulator::refer_to(on_own_copy), on.scratch_));
    return fault_reader(on.faults_).take(only_stream, "");
  }

 private:
  static constexpr uint64_t only_stream = fault_log::key_of(0);
};

}  // namespace detail

template <class Kernel, class... Args>
status sim::device::launch(const launch_shape& shape, Kernel kernel,
                           [[maybe_unused]] Args... args) {
  WF_DETAIL_TRY(detail::report(detail::simulator::check_kernel(kernel)));
  const auto each_thread = [&] {
    if constexpr (!detail::hw::device_pass) detail::simulator::call_on_thread(kernel, args...);
  };
  return detail::report(detail::driver<device>::launch(*this, shape, each_thread));
}

template <class Kernel, class... Args>
status sim::device::launch_cooperative(const launch_shape& shape, Kernel kernel,
                                       [[maybe_unused]] Args... args) {
  namespace simulator = detail::simulator;
  static_assert(std::is_invocable_v<Kernel&, const grid_scratch&, const Args&...>,
                "warpfold: a cooperative kernel takes a wf::grid_scratch and then the arguments");
  WF_DETAIL_TRY(detail::report(simulator::check_kernel(kernel)));
  grid_scratch scratch;
  const auto each_thread = [&] {
    if constexpr (!detail::hw::device_pass) simulator::call_on_thread(kernel, scratch, args...);
  };
  return detail::report(simulator::run_cooperative_grid(
      settings_, shape, simulator::refer_to(each_thread), grid_scratch_, scratch));
}

}  // namespace warpfold
