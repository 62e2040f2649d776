// An input whose item i is a function of item i of some arrays: what wf::map returns.
#pragma once

#include <warpfold/tile/job.hpp>

namespace warpfold::detail {

template <int Index, class T>
struct tuple_member {
  T member;
};

template <class Indices, class... T>
struct tuple_of;
template <int... Index, class... T>
// NOLINTNEXTLINE(misc-multiple-inheritance): one base for each member
struct tuple_of<stl::integer_sequence<int, Index...>, T...> : tuple_member<Index, T>... {};

template <class... T>
using indices_of = stl::make_integer_sequence<int, int{sizeof...(T)}>;

/// Unlike std::tuple, it is trivially copyable and works in device code.
template <class... T>
using tuple = tuple_of<indices_of<T...>, T...>;

template <class... T>
WF_INLINE tuple<T...> tuple_from(const T&... members) {
  return {{members}...};
}

template <int Index, class T>
WF_INLINE const T& member_at(const tuple_member<Index, T>& members) {
  return members.member;
}
template <int Index, class T>
WF_INLINE T& member_at(tuple_member<Index, T>& members) {
  return members.member;
}

/// What F gives for one item of each of those types.
template <class F, class... Items>
using map_result = stl::remove_cv_t<
    stl::remove_reference_t<decltype(stl::declval<F&>()(stl::declval<const Items&>()...))>>;

WF_DETAIL_BEGIN_CALLERS_CODE
/// The Arrays are pointers or iterators in a flat call, and views in a call along an axis.
template <class F, class... Arrays>
struct mapped {
  mutable F function;  // its call need not be const; every thread has its own copy
  tuple<Arrays...> arrays;

  /// A template only so that its type is worked out late: views have no value_of.
  template <class Self = mapped>
  WF_INLINE value_of<Self> operator[](int64_t index) const {
    return at<value_of<Self>>(index, indices_of<Arrays...>{});
  }

 private:
  template <class Item, int... Index>
  WF_INLINE Item at(int64_t index, stl::integer_sequence<int, Index...> /*each*/) const {
    return function(static_cast<const value_of<Arrays>&>(
        read_item<value_of<Arrays>>(member_at<Index>(arrays), index))...);
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class In>
inline constexpr int mapped_arrays = 0;
template <class F, class... Arrays>
inline constexpr int mapped_arrays<mapped<F, Arrays...>> = sizeof...(Arrays);

template <class In>
inline constexpr bool is_mapped = mapped_arrays<In> != 0;
template <class In>
using array_indices = stl::make_integer_sequence<int, mapped_arrays<In>>;

template <class F, class... Arrays>
struct value_type_of<mapped<F, Arrays...>, stl::enable_if_t<(is_given<value_of<Arrays>> && ...)>> {
  using type = map_result<F, value_of<Arrays>...>;
};

}  // namespace warpfold::detail
