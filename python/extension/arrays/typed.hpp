// From a dtype to its C++ type.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/runtime/status.hpp>

#include "arrays/dtypes.hpp"

namespace warpfold::python {

template <class... Types>
struct type_list {};

template <class... First, class... Second>
type_list<First..., Second...> operator+(type_list<First...>, type_list<Second...>);

using integer_types =
    type_list<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>;
using native_reals = type_list<float, double>;
using real_types = type_list<__half, __nv_bfloat16, float, double>;
using complex_types = type_list<complex<float>, complex<double>>;

template <class... Lists>
using joined = decltype((Lists{} + ...));

using ordered_types = joined<type_list<bool>, integer_types, real_types>;

/// In the order of dtype.
using every_type = joined<ordered_types, complex_types, type_list<dbldbl, widest_int>>;

template <class T, class... Types>
constexpr int place_in(type_list<Types...> /*list*/) {
  int place = 0;
  static_cast<void>(((stl::is_same_v<T, Types> || (++place, false)) || ...));
  return place;
}

template <class T>
inline constexpr auto dtype_of = dtype(place_in<T>(every_type{}));

template <class T>
struct type_tag {
  using type = T;
};

/// Calls `visit(type_tag<T>)` for the type on the list that `type` stands for. Throws if none does.
template <class... Types, class Visit>
void with_type(type_list<Types...> /*list*/, dtype type, const Visit& visit) {
  if (!((type == dtype_of<Types> && (visit(type_tag<Types>{}), true)) || ...)) refuse_dtype(type);
}

}  // namespace warpfold::python
