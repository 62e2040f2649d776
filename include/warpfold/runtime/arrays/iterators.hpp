// Turns the iterators of plain arrays into pointers, which are checked and take the fast path.
#pragma once

#include <warpfold/op/type_name.hpp>
#include <warpfold/tile/map.hpp>

namespace warpfold::detail {

template <class Iterator, class = void>
inline constexpr bool is_indexable = false;
template <class Iterator>
inline constexpr bool
    is_indexable<Iterator, decltype(void(stl::declval<Iterator&>()[int64_t{0}]))> = true;

/// A call takes its arguments by value, so results written to one of these would be lost.
template <class T, class = void>
inline constexpr bool owns_its_items =
    is_named<T>("std::", "array<") || is_named<T>("cuda::std::", "array<");
template <class T>
inline constexpr bool owns_its_items<T, stl::void_t<typename T::allocator_type>> = true;

template <class Iterator>
auto unwrap(const Iterator& iterator) {
  if constexpr (stl::is_pointer_v<Iterator>) {
    return iterator;
  } else if constexpr (is_named<Iterator>("thrust::", "device_ptr<") ||
                       is_named<Iterator>("thrust::", "pointer<")) {
    return iterator.get();
  } else if constexpr (is_named<Iterator>("thrust::", "normal_iterator<") ||
                       is_named<Iterator>("__gnu_cxx::", "__normal_iterator<") ||
                       is_named<Iterator>("std::", "__wrap_iter<")) {
    return detail::unwrap(iterator.base());
  } else {
    return iterator;
  }
}

/// The same for an input. Its pointer is to const, so both spellings share one kernel.
template <class Iterator>
auto unwrap_input(const Iterator& iterator) {
  auto plain = detail::unwrap(iterator);
  if constexpr (stl::is_pointer_v<decltype(plain)>) {
    return static_cast<const stl::remove_pointer_t<decltype(plain)>*>(plain);
  } else {
    return plain;
  }
}

}  // namespace warpfold::detail

namespace warpfold {

/// An input whose item i is f(arrays[i]...). The arrays are pointers or iterators, or for a call
/// along an axis views.
template <class F, class... Arrays>
auto map(F f, Arrays... arrays) {
  static_assert(sizeof...(Arrays) != 0, "warpfold: wf::map takes a function, and then its arrays");
  return detail::mapped<F, decltype(detail::unwrap_input(arrays))...>{
      f, detail::tuple_from(detail::unwrap_input(arrays)...)};
}

/// From a thrust::device_ptr, or another pointer that has get().
template <class Pointer>
auto from_device(const Pointer& at) -> decltype(warpfold::from_device(at.get())) {
  return {at.get()};
}

/// From a thrust::device_ptr, or a vector's iterator.
template <class Iterator, class = typename Iterator::value_type>
auto by_offsets(const Iterator& offsets, std::int64_t segments) {
  auto plain = detail::unwrap_input(offsets);
  constexpr bool is_array = detail::stl::is_pointer_v<decltype(plain)>;
  static_assert(is_array,
                "warpfold: wf::by_offsets takes a pointer, Thrust's too, or a vector's iterator");
  if constexpr (is_array) {
    return warpfold::by_offsets(plain, segments);
  } else {
    return detail::offsets_option<int>{};  // so that no second error follows from the first
  }
}

}  // namespace warpfold
