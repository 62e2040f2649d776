// Turns the iterators of plain arrays into pointers, and Thrust's transforms and zips of those into
// a wf::map. Both are checked, and take the fast path.
#pragma once

#include <warpfold/tile/mapped_piece.hpp>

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

struct same_item {
  template <class Item>
  WF_INLINE const Item& operator()(const Item& item) const {
    return item;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression
  }
};

template <class In>
auto as_mapped(const In& in) {
  if constexpr (is_mapped<In>) {
    return in;
  } else {
    return mapped<same_item, In>{{}, {{in}}};
  }
}

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Value, class Outer, class Inner>
struct composed {
  Outer outer;
  Inner inner;

  template <class... Items>
  WF_INLINE Value operator()(const Items&... items) {
    const auto& between = inner(items...);
    return outer(between);
  }
};

template <class Tuple>
struct as_tuple {
  template <class... Items>
  WF_INLINE Tuple operator()(const Items&... items) const {
    return Tuple(items...);
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class Value, class Outer, class Inner, class... Arrays>
auto compose_with(const Outer& outer, const mapped<Inner, Arrays...>& in) {
  return mapped<composed<Value, Outer, Inner>, Arrays...>{{outer, in.function}, in.arrays};
}

template <template <class...> class Tuple, class... Members>
indices_of<Members...> indices_in(const Tuple<Members...>& /*tuple*/) {
  return {};
}

/// A map's function gets copies of the items, so an iterator over others stays as it is.
template <class In>
inline constexpr bool can_be_mapped = is_mapped<In>;
template <class Item>
inline constexpr bool can_be_mapped<const Item*> = moves_as_bytes<Item>;

template <class Zip, int... Index>
auto unzip(const Zip& zip, stl::integer_sequence<int, Index...> /*each*/);

/// As unwrap, for an input. Its pointers are to const, so both spellings share one kernel.
template <class Iterator>
auto unwrap_input(const Iterator& iterator) {
  auto plain = detail::unwrap(iterator);
  if constexpr (stl::is_pointer_v<decltype(plain)>) {
    return static_cast<const stl::remove_pointer_t<decltype(plain)>*>(plain);
  } else if constexpr (is_named<Iterator>("thrust::", "zip_iterator<")) {
    return detail::unzip(iterator, detail::indices_in(iterator.get_iterator_tuple()));
  } else if constexpr (is_named<Iterator>("thrust::", "transform_iterator<")) {
    auto base = detail::unwrap_input(iterator.base());
    if constexpr (is_given<value_of<Iterator>> && can_be_mapped<decltype(base)>) {
      return detail::compose_with<value_of<Iterator>>(iterator.functor(), detail::as_mapped(base));
    } else {
      return plain;
    }
  } else {
    return plain;
  }
}

template <class F, class... Arrays>
auto map_inputs(const F& f, const Arrays&... arrays) {
  return mapped<F, decltype(detail::unwrap_input(arrays))...>{f,
                                                              {{detail::unwrap_input(arrays)}...}};
}

template <class Zip, int... Index>
auto unzip(const Zip& zip, stl::integer_sequence<int, Index...> /*each*/) {
  using std::get;  // so that the tuple's own is looked up
  auto in = detail::map_inputs(as_tuple<value_of<Zip>>{}, get<Index>(zip.get_iterator_tuple())...);
  constexpr bool can_copy =
      (moves_as_bytes<value_of<stl::decay_t<decltype(get<Index>(zip.get_iterator_tuple()))>>> &&
       ...);
  if constexpr (can_copy && array_buffers<decltype(in)>::has_buffers) {
    return in;
  } else {
    return zip;
  }
}

}  // namespace warpfold::detail

namespace warpfold {

/// An input whose item i is f(arrays[i]...). The arrays are pointers or iterators, or for a call
/// along an axis views.
template <class F, class... Arrays>
auto map(F f, Arrays... arrays) {
  static_assert(sizeof...(Arrays) != 0, "warpfold: wf::map takes a function, and then its arrays");
  static_assert(
      !detail::hw::hides_its_result<F>,
      "warpfold: the host cannot see what this __device__ lambda returns; write its return "
      "type, as in (float x) -> float, or make it __host__ __device__");
  return detail::map_inputs(f, arrays...);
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
