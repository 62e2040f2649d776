// Sum, product and ordering of two built-in numbers of one type.
#pragma once

#include <warpfold/number/convert.hpp>

namespace warpfold::detail {

/// Unsigned and at least as wide as int, so that its sums and products wrap.
template <class Integer>
using wrapping = stl::conditional_t<sizeof(Integer) <= 4, uint32_t, unsigned_like<Integer>>;

/// A float has more than twice a short float's digits, so rounding through it is rounding once.
template <class Real>
using native_real = stl::conditional_t<is_short_float<Real>, float, Real>;

template <class T>
WF_INLINE T add(const T& a, const T& b) {
  if constexpr (is_complex<T>) {
    const auto x = detail::bit_cast<complex_parts<T>>(a);
    const auto y = detail::bit_cast<complex_parts<T>>(b);
    return detail::bit_cast<T>(complex_parts<T>{hw::add(x.real, y.real), hw::add(x.imag, y.imag)});
  } else if constexpr (is_real<T>) {
    return detail::convert<T>(
        hw::add(detail::convert<native_real<T>>(a), detail::convert<native_real<T>>(b)));
  } else if constexpr (is_double_word<T>) {
    return a + b;
  } else {
    return T(detail::convert<wrapping<T>>(a) + detail::convert<wrapping<T>>(b));
  }
}

template <class T>
WF_INLINE T multiply(const T& a, const T& b) {
  if constexpr (is_complex<T>) {
    const auto x = detail::bit_cast<complex_parts<T>>(a);
    const auto y = detail::bit_cast<complex_parts<T>>(b);
    return detail::bit_cast<T>(complex_parts<T>{
        hw::subtract(hw::multiply_alone(x.real, y.real), hw::multiply_alone(x.imag, y.imag)),
        hw::add(hw::multiply_alone(x.real, y.imag), hw::multiply_alone(x.imag, y.real))});
  } else if constexpr (is_real<T>) {
    return detail::convert<T>(
        hw::multiply(detail::convert<native_real<T>>(a), detail::convert<native_real<T>>(b)));
  } else if constexpr (is_double_word<T>) {
    return a * b;
  } else if constexpr (is_bool<T>) {
    return a && b;
  } else {
    return T(detail::convert<wrapping<T>>(a) * detail::convert<wrapping<T>>(b));
  }
}

/// A real as an integer that compares as the real does, with -0 below +0. NaN takes the end of the
/// range that wins the comparison, so minimum and maximum of reals are those of their keys.
template <class Real, bool NanIsHighest>
struct ordered_key {
  using native = native_real<Real>;
  using type = stl::conditional_t<sizeof(native) == 4, int32_t, int64_t>;

  static WF_INLINE type of(const Real& x) {
    return add(mirror_negatives(detail::bit_cast<type>(detail::convert<native>(x))),
               type{rotation});
  }
  static WF_INLINE native real(type key) {
    return detail::bit_cast<native>(mirror_negatives(add(key, type{-rotation})));
  }

 private:
  // NaNs of the two signs lie at the two ends of the range. Adding this wraps those of the
  // losing end round to the winning one.
  static constexpr type nans = (type{1} << real_format<native>::fraction_bits) - 1;
  static constexpr type rotation = NanIsHighest ? -nans : nans;

  static WF_INLINE type mirror_negatives(type bits) {
    return bits ^ (bits >> (8 * sizeof(type) - 1) & highest_integer<type>());
  }
};

WF_DETAIL_BEGIN_CALLERS_CODE
/// The larger or the smaller of two; of equals, the first. Any other type needs only `<`.
template <bool Larger, class T>
WF_INLINE T extreme(const T& a, const T& b) {
  if constexpr (is_real<T>) {
    using key = ordered_key<T, Larger>;
    return detail::convert<T>(key::real(detail::extreme<Larger>(key::of(a), key::of(b))));
  } else if constexpr (is_double_word<T>) {
    using key = ordered_key<word_of<T>, Larger>;
    const bool is_tie = key::of(a.hi) == key::of(b.hi);
    const auto x = key::of(detail::choose(is_tie, a.lo, a.hi));
    const auto y = key::of(detail::choose(is_tie, b.lo, b.hi));
    return detail::choose(Larger ? x < y : y < x, b, a);
  } else {
    return detail::choose(bool(Larger ? a < b : b < a), b, a);
  }
}
WF_DETAIL_END_CALLERS_CODE

}  // namespace warpfold::detail
