// The narrowest type that holds every value of several types.
#pragma once

#include <warpfold/number/kinds.hpp>

namespace warpfold::detail {

/// Stands for an argument that was not given, or a type that does not exist.
struct none {};

template <class T>
inline constexpr bool is_given = !stl::is_same_v<T, none>;

template <class... Types>
struct holder_of {
  template <class Wide>
  static constexpr bool is = is_given<Wide> && ((!is_given<Types> || holds<Wide, Types>()) && ...);

  template <class... Candidates>
  struct first {
    using type = none;
  };
  template <class Candidate, class... Later>
  struct first<Candidate, Later...> {
    using type = stl::conditional_t<is<Candidate>, Candidate, typename first<Later...>::type>;
  };
};

template <class T>
using complex_double_like =
    stl::conditional_t<is_complex<T>, typename complex_traits<T>::template with_part<double>, none>;

/// dbldbl is a candidate only if one of the types is a double word: it is too slow to choose
/// unasked.
template <class T>
using double_double_like = stl::conditional_t<is_double_word<T>, double_word<double>, none>;

/// `none` where there is no such type. Types that are `none` do not count. The types themselves
/// are tried first, so that `long long` or the caller's own complex type stays what it is.
template <class... Types>
using narrowest_holder =
    typename holder_of<Types...>::template first<Types..., short, int32_t, int64_t, widest_int,
                                                 float, double, double_double_like<Types>...,
                                                 complex_double_like<Types>...>::type;

}  // namespace warpfold::detail
