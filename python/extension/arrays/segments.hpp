// Reads the arrays that divide an axis into segments.
#pragma once

#include <nanobind/nanobind.h>

#include "arrays/arguments.hpp"

namespace warpfold::python {

inline bool is_dense_vector(const detail::strided& array) {
  return array.rank == 1 && (array.extents[0] <= 1 || array.strides[0] == 1);
}

constexpr bool is_integer_dtype(dtype type) { return type >= dtype::int8 && type <= dtype::uint64; }

/// Offsets or an order.
inline detail::strided read_places(call_arrays& arrays, const char* name, nanobind::handle exported,
                                   dtype type) {
  const detail::strided places = arrays.read(name, exported, type);
  if (!places.is_given() ||
      (is_dense_vector(places) && is_integer_dtype(type) && bytes_of(type) >= 4)) {
    return places;
  }
  throw std::invalid_argument(std::string(name) +
                              " must be a dense 1-D array of 32-bit or 64-bit integers");
}

/// `given` is None, or a pair of what was exported and its dtype.
inline detail::strided read_places(call_arrays& arrays, const char* name, nanobind::handle given) {
  if (given.is_none()) return {};
  const auto pair = nanobind::cast<nanobind::tuple>(given);
  return read_places(arrays, name, pair[0], nanobind::cast<dtype>(pair[1]));
}

}  // namespace warpfold::python
