// Reads a call's arrays from Python objects, with no copy.
#pragma once

#include <nanobind/nanobind.h>

#include <warpfold/runtime/arrays/strided.hpp>

#include "arrays/dlpack.hpp"
#include "arrays/dtypes.hpp"

namespace warpfold::python {

constexpr int host_device = -1;
/// Of arrays that have no memory yet, whose calls are only recorded.
constexpr int placeholder_device = -2;

/// Of a DLPack capsule, or an object with DLPack's C functions.
dlpack::tensor describe(const char* name, nanobind::handle exported);

/// Of the latter. False means that it has no memory that DLPack can describe.
bool try_to_describe(nanobind::handle exporter, dlpack::tensor& tensor);

/// Holds the arrays of one call, and sees that they are on one device. Needs the GIL.
class call_arrays {
 public:
  call_arrays() = default;
  call_arrays(const call_arrays&) = delete;
  call_arrays& operator=(const call_arrays&) = delete;
  ~call_arrays();

  /// `exported` is a DLPack capsule, an object with DLPack's C functions, a buffer, or a tuple that
  /// _core.pyi describes. None gives an array that is not given. The result has passed check_view.
  detail::strided read(const char* name, nanobind::handle exported, dtype type);

  /// A CUDA device's number, host_device or placeholder_device.
  int device() const { return device_; }

  /// What the first array was read from, which tells whose arrays they are.
  nanobind::handle first_exported() const { return first_exported_; }

  /// The items of the largest array, if they are on the host.
  int64_t most_host_items() const { return most_host_items_; }

 private:
  static constexpr int max_arrays = 12;

  void read_buffer(nanobind::handle exported, detail::strided& array);
  void read_tensor(nanobind::handle exported, detail::strided& array);
  void read_tuple(const nanobind::tuple& described, detail::strided& array);
  void note_device(const char* name, int device);

  Py_buffer buffers_[max_arrays];
  int buffer_count_ = 0;
  const char* first_name_ = nullptr;
  nanobind::handle first_exported_;
  int64_t most_host_items_ = 0;
  int device_ = host_device;
};

}  // namespace warpfold::python
