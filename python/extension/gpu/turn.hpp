// A call's use of the caller's CUDA stream.
#pragma once

#include <optional>
#include <vector>
#include <warpfold/op/type_name.hpp>
#include <warpfold/runtime/driver.hpp>
#include <warpfold/tile/replay_guard.hpp>

#include "gpu/kernel_library.hpp"
#include "gpu/scratch.hpp"
#include "tuning/tables.hpp"

namespace warpfold::python {

/// The file in kernels/ that declares a kernel whose type the host has too.
template <class Kernel>
inline constexpr const char* header_of = nullptr;

struct rehearsed_launch {
  std::string source;
  launch_shape shape;
};

struct planned_launch {
  const loaded_kernel* kernel;
  launch_shape shape;
  std::vector<detail::hw::chunk> functor;  ///< a detail::guarded
  void* board_to_zero;
  size_t bytes_to_zero;
  bool is_early;
};

/// A backend whose kernels are compiled at their first use. It collects a call's launches, and
/// finish() queues them, so a call that fails before that has written nothing. Needs the GIL,
/// unless the thread is marked as foreign.
class gpu_turn {
 public:
  /// Reports a fault of the stream's earlier calls.
  gpu_turn(int device, CUstream stream, allocator library);

  /// Launches nothing, and leaves in `launches` what an H100 would be asked for. It lets a machine
  /// with no GPU test all that comes before a launch.
  explicit gpu_turn(std::vector<rehearsed_launch>& launches) : rehearsed_(&launches) {
    detail::choose_tables(traits_, {}, detail::shipped_tables);
  }

  /// They must outlive this object.
  void follow(const loaded_tables& tables) { tables.offer_to(traits_); }

  /// `functor` has the bytes of the kernel that `name` names.
  template <class Functor>
  status launch(const launch_shape& shape, const kernel_name& name, const Functor& functor) {
    add_launch(shape, name, &functor, sizeof functor);
    return {};
  }

  bool fits_cluster(const launch_shape& shape, const kernel_name& name, size_t functor_bytes);

  const std::vector<planned_launch>& launches() const { return launches_; }

  /// Whether the launches so far have the stream's scratch or its id in them.
  bool depends_on_stream() const { return live_ && live_->scratch.was_used(); }

  /// Releases the GIL meanwhile, since a launch waits where the stream's queue is full.
  void finish();

 private:
  friend struct detail::driver<gpu_turn>;

  struct live_stream {
    live_stream(int device, CUstream stream, allocator of_arrays)
        : place(device, stream), library(of_arrays), scratch(place, library) {}

    stream_place place;
    allocator library;
    call_scratch scratch;
  };

  void add_launch(const launch_shape& shape, const kernel_name& name, const void* functor,
                  size_t bytes);
  detail::replay_guard next_guard();
  detail::board_memory board(size_t bytes);
  detail::fault_sink faults();

  std::optional<live_stream> live_;
  std::vector<rehearsed_launch>* rehearsed_ = nullptr;
  detail::device_traits traits_;
  std::vector<planned_launch> launches_;
  void* board_to_zero_ = nullptr;  ///< before the next launch
  size_t bytes_to_zero_ = 0;
  uint32_t guarded_call_ = 0;  ///< this call's number in its graph, once it has one
};

}  // namespace warpfold::python

template <>
struct warpfold::detail::driver<warpfold::python::gpu_turn> {
  using turn = python::gpu_turn;
  static constexpr bool runs_kernels = true;

  static status open(turn& /*on*/) { return {}; }
  static const device_traits& traits(const turn& on) { return on.traits_; }

  /// The array library has said where each array is.
  static status check_reachable(turn& /*on*/, const void* /*pointer*/, const char* /*name*/) {
    return {};
  }

  static status board(turn& on, size_t bytes, board_memory& board) {
    if (on.live_) board = on.board(bytes);
    return {};
  }
  static status workspace(turn& on, size_t bytes, void*& at) {
    if (on.live_) at = on.live_->scratch.workspace(bytes);
    return {};
  }
  static status faults(turn& on, fault_sink& sink) {
    if (on.live_) sink = on.faults();
    return {};
  }

  /// For a kernel whose type the host has too.
  template <class Kernel>
  static status launch(turn& on, const launch_shape& shape, const Kernel& kernel) {
    return on.launch(shape, name_of<Kernel>(), kernel);
  }

 private:
  template <class Kernel>
  static const python::kernel_name& name_of() {
    static const python::kernel_name name{python::header_of<Kernel>,
                                          python::type_in(signature_naming<Kernel>()),
                                          {},
                                          may_start_early<Kernel>};
    return name;
  }
};
