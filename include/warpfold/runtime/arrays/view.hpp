// wf::view: an array whose extents and strides are known at run time.
#pragma once

#include <string>  // std::begin, at less cost than <iterator>
#include <warpfold/number/common_type.hpp>
#include <warpfold/runtime/arrays/strided.hpp>

namespace warpfold {
namespace detail {

/// Extents or strides, from a braced list or from any container of integers.
class index_list {
 public:
  index_list() = default;
  template <class... Integers,
            stl::enable_if_t<sizeof...(Integers) != 0 && (is_integer<Integers> && ...), int> = 0>
  index_list(Integers... values) {
    (append(int64_t(values)), ...);
  }
  template <class Container,
            class = decltype(int64_t(*std::begin(stl::declval<const Container&>())))>
  index_list(const Container& values) {
    for (const auto value : values) append(int64_t(value));
  }

  /// Returns the length of the list. If that is over max_rank, the call that takes it says so.
  int copy_to(int64_t* to) const {
    hw::copy_bytes(to, values_, sizeof values_);
    return count_;
  }

 private:
  void append(int64_t value) {
    if (count_ < max_rank) values_[count_] = value;
    ++count_;
  }

  int64_t values_[max_rank] = {};
  int count_ = 0;
};

/// A view's friend. A friend function would need the view declared ahead, and there nvcc drops
/// WF_VERSIONED, which a host compiler may then refuse on the definition.
struct view_access {
  template <class View>
  static const strided& layout_of(const View& array) {
    return array.layout_;
  }
};

}  // namespace detail

/// Owns nothing. `data` points to the item whose indices are all 0. Strides count items, and may be
/// 0 or negative. Without them the array is dense, and its last axis has stride 1.
template <class T>
class WF_VERSIONED view {
 public:
  using element_type = T;

  view(T* data, const detail::index_list& extents) {
    layout_.data = const_cast<void*>(static_cast<const void*>(data));
    layout_.item_bytes = sizeof(T);
    layout_.alignment = alignof(T);
    layout_.rank = extents.copy_to(layout_.extents);
    layout_.make_dense();
  }
  view(T* data, const detail::index_list& extents, const detail::index_list& strides)
      : view(data, extents) {
    layout_.stride_count = strides.copy_to(layout_.strides);
  }
  /// An mdspan's spelling, which would otherwise give one extent and its stride.
  template <
      class... Integers,
      std::enable_if_t<(sizeof...(Integers) > 1) && (detail::is_integer<Integers> && ...), int> = 0>
  view(T* /*data*/, Integers... /*extents*/) {
    static_assert(sizeof...(Integers) == 0,
                  "warpfold: a view's extents go in braces, as in wf::view{data, {rows, width}}");
  }
  template <class Writable, std::enable_if_t<std::is_same_v<const Writable, T>, int> = 0>
  view(const view<Writable>& other) : layout_(detail::view_access::layout_of(other)) {}

  T* data() const { return static_cast<T*>(layout_.data); }
  int rank() const { return layout_.rank; }
  std::int64_t extent(int axis) const { return layout_.extents[axis]; }
  std::int64_t stride(int axis) const { return layout_.strides[axis]; }

 private:
  friend struct detail::view_access;

  detail::strided layout_;
};

namespace detail {

template <class T>
strided untyped(const char* name, const view<T>& array) {
  strided layout = view_access::layout_of(array);
  layout.name = name;
  return layout;
}

/// An mdspan is known by its members, so that its header is needed only by those who have one.
template <class Array, class = void>
inline constexpr bool is_mdspan = false;
template <class Array>
inline constexpr bool is_mdspan<Array, stl::void_t<typename Array::mapping_type,
                                                   decltype(stl::declval<Array>().data_handle())>> =
    true;

template <class Array>
inline constexpr bool is_shaped = is_mdspan<Array>;
template <class T>
inline constexpr bool is_shaped<view<T>> = true;

/// Pointers and containers have one too, so that the first error in a call that is given one says
/// what is wrong.
template <class Array, class = void>
struct element_of {
  using type = typename Array::value_type;
};
template <class Array>
struct element_of<Array, stl::void_t<typename Array::element_type>> {
  using type = typename Array::element_type;
};
template <class T>
struct element_of<T*> {
  using type = T;
};
template <class Array>
using item_of = stl::remove_cv_t<typename element_of<Array>::type>;

template <class T>
view<T> view_of(const view<T>& array) {
  return array;
}

template <class Array, stl::enable_if_t<is_mdspan<Array>, int> = 0>
view<typename Array::element_type> view_of(const Array& array) {
  using element = typename Array::element_type;
  static_assert(Array::is_always_strided(), "warpfold: an mdspan's layout must be strided");
  static_assert(stl::is_convertible_v<typename Array::data_handle_type, element*> &&
                    stl::is_same_v<typename Array::reference, element&>,
                "warpfold: an mdspan's accessor must be a plain pointer's");
  static_assert(Array::rank() <= max_rank, "warpfold: an array has at most 8 axes");
  if constexpr (Array::rank() == 0) {
    return {array.data_handle(), {}};
  } else {
    warpfold::array<int64_t, int(Array::rank())> extents{};
    auto strides = extents;
    for (int axis = 0; axis < extents.size(); ++axis) {
      extents[axis] = int64_t(array.extent(size_t(axis)));
      strides[axis] = int64_t(array.stride(size_t(axis)));
    }
    return {array.data_handle(), extents, strides};
  }
}

}  // namespace detail
}  // namespace warpfold
