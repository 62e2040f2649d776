// A call's use of the caller's CUDA stream.
#pragma once

#include <mutex>
#include <optional>
#include <vector>
#include <warpfold/backend/gpu.hpp>

#include "errors.hpp"
#include "kernel_library.hpp"
#include "tables.hpp"

namespace warpfold::python {

/// Makes a device current while it lives.
class device_turn {
 public:
  explicit device_turn(int device);
  device_turn(const device_turn&) = delete;
  device_turn& operator=(const device_turn&) = delete;
  ~device_turn();

 private:
  int device_, before_ = 0;
};

struct rehearsed_launch {
  std::string source;
  launch_shape shape;
};

/// A backend whose kernels are compiled when first launched. It has one stream's scratch to itself
/// while it lives, so calls on a stream are queued one at a time. The GIL must not be held.
class gpu_turn {
 public:
  gpu_turn(int device, cudaStream_t stream);

  /// Launches nothing, and collects each launch that it is asked for. It lets a
  /// machine with no GPU test all that comes before a launch.
  explicit gpu_turn(std::vector<rehearsed_launch>& launches) : rehearsed_(&launches) {
    detail::choose_tables(traits_, {}, detail::shipped_tables);
  }

  /// They must outlive this object.
  void follow(const loaded_tables& tables) { tables.offer_to(traits_); }

  /// `functor` has the bytes of the kernel that `name` names.
  template <class Functor>
  status launch(const launch_shape& shape, const kernel_name& name, Functor functor) {
    return launch_bytes(shape, name, &functor, sizeof functor);
  }

 private:
  friend struct detail::driver<gpu_turn>;

  status launch_bytes(const launch_shape& shape, const kernel_name& name, void* functor,
                      size_t bytes);

  std::optional<device_turn> device_;
  std::unique_lock<std::mutex> lock_;
  std::optional<gpu> temporary_;
  gpu* backend_ = nullptr;
  detail::device_traits traits_;
  std::vector<rehearsed_launch>* rehearsed_ = nullptr;
};

}  // namespace warpfold::python

template <>
struct warpfold::detail::driver<warpfold::python::gpu_turn> {
  using turn = python::gpu_turn;
  static constexpr bool runs_kernels = true;

  static status open(turn& /*on*/) { return {}; }
  static const device_traits& traits(const turn& on) { return on.traits_; }

  /// DLPack has said where each array is.
  static status check_reachable(turn& /*on*/, const void* /*pointer*/, const char* /*name*/) {
    return {};
  }

  static status scratch(turn& on, size_t bytes, void*& at) {
    return on.backend_ != nullptr ? driver<gpu>::scratch(*on.backend_, bytes, at) : status{};
  }
  static status workspace(turn& on, size_t bytes, void*& at) {
    return on.backend_ != nullptr ? driver<gpu>::workspace(*on.backend_, bytes, at) : status{};
  }

  /// For the row kernels, whose types are few enough for the host to have them all.
  template <class Kernel>
  static status launch(turn& on, const launch_shape& shape, const Kernel& kernel) {
    static const python::kernel_name name{
        "rows.hpp", python::type_in(signature_naming<Kernel>()), {}};
    return on.launch(shape, name, kernel);
  }
};
