// The checks on a call's memory, made before anything is written.
#pragma once

#include <initializer_list>
#include <string>
#include <warpfold/op/options.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail {

/// The memory behind one argument. An iterator's is unknown, and counts as no items.
struct region {
  const char* name;
  const void* at = nullptr;
  size_t items = 0, item_bytes = 1, alignment = 1;

  uintptr_t begin() const { return reinterpret_cast<uintptr_t>(at); }
  uintptr_t end() const { return begin() + items * item_bytes; }
  bool overlaps(const region& other) const {
    return items != 0 && other.items != 0 && begin() < other.end() && other.begin() < end();
  }
};

template <class Argument>
region region_of(const char* name, [[maybe_unused]] const Argument& argument,
                 [[maybe_unused]] int64_t items = 1) {
  if constexpr (is_stored<Argument>) {
    return region_of(name, argument.at);
  } else if constexpr (stl::is_pointer_v<Argument>) {
    using item = stl::remove_pointer_t<Argument>;
    return {name, argument, size_t(items), sizeof(item), alignof(item)};
  } else {
    return {name};
  }
}

inline status check_region(const region& memory) {
  if (memory.items == 0) return {};
  if (memory.at == nullptr)
    return invalid_argument(std::string(memory.name) + " is a null pointer");
  if (memory.begin() % memory.alignment != 0) {
    return invalid_argument(std::string(memory.name) + " is not aligned to the " +
                            std::to_string(memory.alignment) + " bytes that its type requires");
  }
  if (memory.items > (~uintptr_t{0} - memory.begin()) / memory.item_bytes) {
    return invalid_argument("the length " + std::to_string(memory.items) + " takes " + memory.name +
                            " past the end of memory");
  }
  return {};
}

/// Opens the backend too, once the faults that need no device are ruled out.
template <class Backend>
status check_regions(Backend& on, std::initializer_list<region> regions) {
  for (const region& memory : regions) WF_DETAIL_TRY(check_region(memory));
  WF_DETAIL_TRY(driver<Backend>::open(on));
  for (const region& memory : regions) {
    if (memory.items != 0)
      WF_DETAIL_TRY(driver<Backend>::check_reachable(on, memory.at, memory.name));
  }
  return {};
}

inline status check_apart(const region& written, std::initializer_list<region> others) {
  for (const region& other : others) {
    if (written.overlaps(other)) {
      return invalid_argument(std::string(written.name) + " overlaps " + other.name);
    }
  }
  return {};
}

inline status check_in_place_or_apart(const region& in, const region& out) {
  if (!in.overlaps(out) || (in.at == out.at && in.item_bytes == out.item_bytes)) return {};
  return invalid_argument(
      "the input and the output partly overlap; in place, they must start together and have items "
      "of one size");
}

}  // namespace warpfold::detail
