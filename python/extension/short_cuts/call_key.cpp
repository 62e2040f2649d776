#include "short_cuts/call_key.hpp"

#include <algorithm>
#include <cstring>

#include "arrays/arguments.hpp"
#include "arrays/dlpack.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

bool is_among(nb::handle type, const std::vector<nb::object>& types) {
  return std::any_of(types.begin(), types.end(), [&](nb::handle each) { return each.is(type); });
}

/// Whether DLPack's description has the whole truth about its items.
bool is_as_described(nb::handle tensor, const dlpack::tensor& described, uintptr_t address) {
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  static const nb::handle is_conj = PyUnicode_InternFromString("is_conj");
  static const nb::handle storage_offset = PyUnicode_InternFromString("storage_offset");
  const size_t item_bytes = described.type_bits / 8;
  if (address == 0 || item_bytes == 0 || address % item_bytes != 0) return false;
  if (tensor.attr(is_neg)().ptr() == Py_True) return false;
  if (described.type_code == dlpack::complex && tensor.attr(is_conj)().ptr() == Py_True) {
    return false;
  }
  // A view of a storage that was freed has its offset as its address. No offset is a terabyte.
  return address >> 40 != 0 ||
         address != nb::cast<uintptr_t>(tensor.attr(storage_offset)()) * item_bytes;
}

}  // namespace

bool call_key::add_identity(nb::handle object) {
  return add_word(int64_t(reinterpret_cast<uintptr_t>(object.ptr())));
}

bool call_key::add(nb::handle argument) {
  PyObject* const object = argument.ptr();
  const nb::handle type = argument.type();
  if (is_among(type, classes_.tensors)) {
    return add_identity(classes_.tensors.front()) && add_tensor(argument);
  }
  if (argument.is_none() || PyBool_Check(object) || is_among(type, classes_.constants)) {
    return add_identity(argument);
  }
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 && add_identity(type) && add_word(value);
  }
  if (PyFloat_CheckExact(object)) {
    const double value = PyFloat_AsDouble(object);
    int64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return add_identity(type) && add_word(bits);
  }
  if (PyUnicode_CheckExact(object)) return add_identity(type) && add_text(argument);
  return (PyTuple_CheckExact(object) || PyList_CheckExact(object)) && add_identity(type) &&
         add_integers(argument);
}

bool call_key::add_text(nb::handle text) {
  Py_ssize_t size = 0;
  const char* const letters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (letters == nullptr) {
    PyErr_Clear();
    return false;
  }
  bool fits = add_word(size);
  for (size_t at = 0; fits && at < size_t(size); at += sizeof(int64_t)) {
    int64_t word = 0;
    std::memcpy(&word, letters + at, std::min(sizeof word, size_t(size) - at));
    fits = add_word(word);
  }
  return fits;
}

bool call_key::add_integers(nb::handle sequence) {
  const size_t count = nb::len(sequence);
  bool fits = add_word(int64_t(count));
  for (size_t at = 0; fits && at < count; ++at) {
    const nb::object item = sequence[at];
    fits = PyLong_CheckExact(item.ptr()) && add(item);
  }
  return fits;
}

bool call_key::add_tensor(nb::handle tensor) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  dlpack::tensor described{};
  if (tensor_count_ == max_tensors || !try_to_describe(tensor, described)) return false;
  char* const data = described.data == nullptr
                         ? nullptr
                         : static_cast<char*>(described.data) + described.byte_offset;
  if (!is_as_described(tensor, described, reinterpret_cast<uintptr_t>(data))) return false;

  const bool wants_gradient = records_gradients_ && nb::cast<bool>(tensor.attr(requires_grad));
  const auto first_there = std::find(addresses_, addresses_ + tensor_count_, data) - addresses_;
  tensors_[tensor_count_] = tensor.ptr();
  addresses_[tensor_count_++] = data;
  int64_t facts = described.rank;
  for (const int64_t fact : {int64_t{described.device}, int64_t{described.device_index & 0xff},
                             int64_t{described.type_code}, int64_t{described.type_bits},
                             int64_t{wants_gradient}, int64_t{first_there}}) {
    facts = facts << 8 | fact;
  }
  bool fits = add_word(facts);
  for (int axis = 0; fits && axis < described.rank; ++axis) {
    fits = add_word(described.extents[axis]) &&
           add_word(described.strides == nullptr ? -1 : described.strides[axis]);
  }
  return fits;
}

}  // namespace warpfold::python
