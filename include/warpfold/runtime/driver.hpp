// What the algorithms need of a backend, kept out of the backend's public face.
#pragma once

#include <warpfold/runtime/launch_shape.hpp>
#include <warpfold/runtime/status.hpp>
#include <warpfold/tile/board.hpp>
#include <warpfold/tile/faults.hpp>

namespace warpfold::detail {

/// Each backend specialises this, with static functions that take the backend first.
///
/// Every backend has:
///   static constexpr bool runs_kernels;
///   status open(on)                       is the device there?
///   status check_reachable(on, pointer, name)
///
/// One that runs kernels also has:
///   const device_traits& traits(on)       after open()
///   status board(on, bytes, board_memory&)
///   status workspace(on, bytes, void*& at)  16-byte aligned, with any contents
///   status buckets(on, bytes, void*& at)  the same, for what outlasts a step's workspace
///   status faults(on, fault_sink&)        where the call's kernels record bad input
///   status fits_cluster<Kernel>(on, shape, bool& fits)
///   status launch(on, shape, kernel)      calls kernel() on every thread
///
/// Any other has team(on), for its threads.
template <class Backend>
struct driver;

class WF_LOCAL gpu_backend;

/// `inner` is what the algorithms are given for a caller's backend. That is the backend itself,
/// except for wf::gpu, whose inner type has hidden visibility.
template <class Backend>
struct public_backend {
  using inner = Backend;
  static inner& inner_of(Backend& on) { return on; }
};

/// The first step of every public host call.
template <class Backend>
WF_LOCAL auto& inner(Backend& on) {
  return public_backend<Backend>::inner_of(on);
}

template <class T, class = void>
inline constexpr bool is_backend = false;
template <class T>
inline constexpr bool
    is_backend<T, decltype(void(driver<typename public_backend<T>::inner>::runs_kernels))> = true;

}  // namespace warpfold::detail
