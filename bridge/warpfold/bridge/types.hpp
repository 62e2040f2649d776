// The types that a symbol names, as the library knows them and as they are passed.
#pragma once

#include <warpfold/bridge/names.hpp>
#include <warpfold/number/double_word/operators.hpp>
#include <warpfold/number/short_float_bits.hpp>
#include <warpfold/op/double_word_product.hpp>

namespace warpfold::detail::bridge {

/// Not a wf::array, whose layout is no part of the ABI, and which is never one item.
template <class T, int N>
struct batch {
  T at[N];
};

template <int Place, class First, class... Rest>
struct type_at : type_at<Place - 1, Rest...> {};
template <class First, class... Rest>
struct type_at<0, First, Rest...> {
  using type = First;
};

/// Few languages have the 16-bit floats, so those travel as their bits.
template <class Number>
using passed_as = stl::conditional_t<is_short_float<Number>, uint16_t, Number>;

template <int Code>
struct named_type {
  static_assert(Code >= 0, "warpfold: the bridge has no such type");
  static constexpr bool is_batch = Code >= number_types;
  static constexpr int count = is_batch ? Code / number_types : 1;

  using number = typename type_at<greater(Code, 0) % number_types, stl::int8_t, stl::int16_t,
                                  int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, __half,
                                  __nv_bfloat16, float, double, fltflt, dbldbl>::type;
  using passed_number = passed_as<number>;
  using passed = stl::conditional_t<is_batch, batch<passed_number, count>, passed_number>;

  static WF_INLINE number number_from(const passed_number& x) {
    return detail::bit_cast<number>(x);
  }
};

}  // namespace warpfold::detail::bridge
