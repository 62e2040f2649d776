#include "arrays/arguments.hpp"

#include <vector>
#include <warpfold/runtime/arrays/view_checks.hpp>

#include "errors.hpp"
#include "gpu/driver.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using detail::failure;
using detail::strided;

const dlpack::exchange* exchange_of(nb::handle exported) {
  // The types are kept alive, so that no other takes their address. The GIL guards the list.
  static auto& known = *new std::vector<std::pair<nb::handle, const dlpack::exchange*>>;
  for (const auto& [type, table] : known) {
    if (exported.type().is(type)) return table;
  }

  const nb::object capsule = nb::getattr(exported.type(), dlpack::exchange_attribute);
  const auto* table = static_cast<const dlpack::exchange*>(
      PyCapsule_GetPointer(capsule.ptr(), dlpack::exchange_capsule));
  if (table == nullptr) throw nb::python_error();
  while (table != nullptr && table->major_version != 1) table = table->older;
  if (table == nullptr || table->describe == nullptr) {
    throw nb::type_error("this array library's version of DLPack is not supported");
  }
  known.emplace_back(exported.type().inc_ref(), table);
  return table;
}

void start_layout(strided& array, int rank, size_t item_bytes) {
  array.rank = array.stride_count = rank;
  if (rank > max_rank) raise(detail::check_view(array));
  if (item_bytes != array.item_bytes) {
    raise(failure(errc::invalid_argument, "%s has items of %zu bytes, and should have %zu",
                  array.name, item_bytes, array.item_bytes));
  }
}

std::string device_text(int device) {
  return device == host_device ? "the CPU" : "GPU " + std::to_string(device);
}

}  // namespace

dlpack::tensor describe(const char* name, nb::handle exported) {
  if (PyCapsule_CheckExact(exported.ptr())) {
    // It is only borrowed, so the capsule still releases it.
    const void* const tensor = PyCapsule_GetPointer(exported.ptr(), dlpack::tensor_capsule);
    if (tensor == nullptr) throw nb::python_error();
    return *static_cast<const dlpack::tensor*>(tensor);
  }
  dlpack::tensor tensor{};
  if (exchange_of(exported)->describe(exported.ptr(), &tensor) != 0) {
    nb::python_error cause;
    nb::raise_from(cause, PyExc_TypeError, "%s has no memory that DLPack can describe", name);
  }
  return tensor;
}

bool try_to_describe(nb::handle exporter, dlpack::tensor& tensor) {
  if (exchange_of(exporter)->describe(exporter.ptr(), &tensor) == 0) return true;
  PyErr_Clear();
  return false;
}

call_arrays::~call_arrays() {
  while (buffer_count_ != 0) PyBuffer_Release(&buffers_[--buffer_count_]);
}

strided call_arrays::read(const char* name, nb::handle exported, dtype type) {
  strided array;
  if (exported.is_none()) return array;
  if (first_name_ == nullptr) first_exported_ = exported;
  array.name = name;
  array.item_bytes = array.alignment = bytes_of(type);
  if (PyObject_CheckBuffer(exported.ptr()) != 0) {
    read_buffer(exported, array);
  } else if (PyTuple_CheckExact(exported.ptr())) {
    read_tuple(nb::borrow<nb::tuple>(exported), array);
  } else {
    read_tensor(exported, array);
  }
  if (device_ == host_device && is_complex_dtype(type)) array.alignment /= 2;
  require(detail::check_view(array));
  if (device_ == host_device) most_host_items_ = detail::greater(most_host_items_, array.items());
  return array;
}

void call_arrays::read_buffer(nb::handle exported, strided& array) {
  if (buffer_count_ == max_arrays) throw std::logic_error("a call has too many arrays");
  Py_buffer& buffer = buffers_[buffer_count_];
  if (PyObject_GetBuffer(exported.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  ++buffer_count_;
  note_device(array.name, host_device);
  start_layout(array, buffer.ndim, size_t(buffer.itemsize));
  array.data = buffer.buf;
  for (int axis = 0; axis < array.rank; ++axis) {
    array.extents[axis] = buffer.shape[axis];
    array.strides[axis] = buffer.strides[axis] / buffer.itemsize;
  }
}

void call_arrays::read_tensor(nb::handle exported, strided& array) {
  const dlpack::tensor tensor = describe(array.name, exported);
  if (tensor.device == dlpack::cpu || tensor.device == dlpack::cuda_host) {
    note_device(array.name, host_device);
  } else if (tensor.device == dlpack::cuda || tensor.device == dlpack::cuda_managed) {
    note_device(array.name, tensor.device_index);
  } else {
    raise(failure(errc::invalid_argument, "%s is on neither the CPU nor a CUDA GPU", array.name));
  }
  start_layout(array, tensor.rank, size_t{tensor.type_bits} * tensor.lanes / 8);
  if (tensor.data != nullptr) array.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  for (int axis = 0; axis < array.rank; ++axis) array.extents[axis] = tensor.extents[axis];
  if (tensor.strides == nullptr) {
    array.make_dense();
    return;
  }
  for (int axis = 0; axis < array.rank; ++axis) array.strides[axis] = tensor.strides[axis];
}

void call_arrays::read_tuple(const nb::tuple& described, strided& array) {
  const auto extents = nb::cast<nb::tuple>(described[3]);
  note_device(array.name, nb::cast<int>(described[0]));
  start_layout(array, int(extents.size()), nb::cast<size_t>(described[2]));
  array.data = pointer_at(nb::cast<uintptr_t>(described[1]));
  for (int axis = 0; axis < array.rank; ++axis) {
    array.extents[axis] = nb::cast<int64_t>(extents[axis]);
  }
  if (described[4].is_none()) {
    array.make_dense();
    return;
  }
  const auto byte_strides = nb::cast<nb::tuple>(described[4]);
  for (int axis = 0; axis < array.rank; ++axis) {
    array.strides[axis] = nb::cast<int64_t>(byte_strides[axis]) / int64_t(array.item_bytes);
  }
}

void call_arrays::note_device(const char* name, int device) {
  if (first_name_ == nullptr) {
    first_name_ = name;
    device_ = device;
  } else if (device != device_) {
    raise(failure(errc::invalid_argument, "%s is on %s, but %s is on %s", name,
                  device_text(device).c_str(), first_name_, device_text(device_).c_str()));
  }
}

}  // namespace warpfold::python
