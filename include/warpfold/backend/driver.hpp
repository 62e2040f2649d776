// What the algorithms need of a backend, kept out of the backend's public face.
#pragma once

#include <warpfold/plan/launch_shape.hpp>
#include <warpfold/plan/status.hpp>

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
///   status scratch(on, bytes, void*& at)  16-byte aligned; zeros, or as the last kernel left it
///   status workspace(on, bytes, void*& at)  the same, apart from it and with any contents
///   status launch(on, shape, kernel)      calls kernel() on every thread
///
/// Any other has scan(on, job), reduce(on, job), and team(on) for its threads.
template <class Backend>
struct driver;

template <class T, class = void>
inline constexpr bool is_backend = false;
template <class T>
inline constexpr bool is_backend<T, decltype(void(driver<T>::runs_kernels))> = true;

}  // namespace warpfold::detail
