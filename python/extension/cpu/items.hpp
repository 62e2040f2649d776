// Reads a patch of items of any dtype as one of a few wide types. So each Math is compiled once,
// whatever it is given.
#pragma once

#include <warpfold/algorithm/axis/cpu_access.hpp>

#include "arrays/typed.hpp"

namespace warpfold::python {

/// Wide is bool, int64_t, float, double, dbldbl or a complex. `items` is laid out as values are.
template <class Wide>
void read_patch(const on_cpu::patch_of_lines& patch, int k, dtype type, Wide* items);

/// Arrays on the host may be less aligned than T, and a bool's byte may hold anything.
template <class T>
T read_at(uintptr_t address) {
  if constexpr (is_bool<T>) {
    return read_at<uint8_t>(address) != 0;
  } else {
    T item;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the planner works with addresses
    hw::copy_bytes(&item, reinterpret_cast<const void*>(address), sizeof item);
    return item;
  }
}

template <class T>
void write_at(uintptr_t address, const T& item) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the planner works with addresses
  hw::copy_bytes(reinterpret_cast<void*>(address), &item, sizeof item);
}

}  // namespace warpfold::python
