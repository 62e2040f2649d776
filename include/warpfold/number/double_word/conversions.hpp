// Between pairs and the other numbers.
#pragma once

#include <warpfold/number/convert.hpp>
#include <warpfold/number/double_word/rounding.hpp>

namespace warpfold::detail::words {

/// A word that any format two or more bits shorter rounds as it would round the pair.
template <class Real>
WF_INLINE Real rounded_to_odd(double_word<Real> x) {
  const auto bits = bits_of(x.hi);
  if (is_zero(x.lo) || (bits & 1) != 0) return x.hi;
  return bit_cast<Real>(has_sign(x.lo) == has_sign(x.hi) ? bits + 1 : bits - 1);
}

/// From a rounded word and the rounded rest, which may have come out as a whole half ulp.
template <class Real>
WF_INLINE double_word<Real> normalise(Real lead, Real rest) {
  if (!is_regular(lead)) return {lead, 0};
  const auto pair = fast_two_sum(lead, rest);
  if (is_finite(pair.hi)) return pair;
  return {lead, bit_cast<Real>(bits_of(rest) - 1)};
}

template <class Real, class Integer>
WF_INLINE double_word<Real> from_wide_integer(Integer x) {
  using bits = unsigned_like<Integer>;
  using difference = stl::conditional_t<sizeof(Integer) == 8, int64_t, widest_int>;
  const Real lead = Real(x);
  // If it rounded up past the highest integer, it saturates one short.
  const auto back = detail::truncate<Integer>(lead);
  const bits exact = bits(back) + bits{back == highest_integer<Integer>()};
  return normalise(lead, Real(difference(bits(x) - exact)));
}

/// What to_pair makes of a double, for a constant expression.
template <class Real>
WF_INLINE constexpr double_word<Real> from_constant(double x) {
  const auto lead = Real(x);
  if (lead == 0 || !(lead > -0x1p128 && lead < 0x1p128)) return {lead, 0};
  const auto rest = Real(x - lead);
  const Real sum = lead + rest;
  return {sum, rest - (sum - lead)};
}

template <class Real, class From>
WF_INLINE constexpr double_word<Real> to_pair(const From& x) {
  if constexpr (stl::is_same_v<From, Real>) {
    return {x, 0};
  } else if constexpr (is_bool<From> || (is_integer<From> && sizeof(From) <= 4)) {
    return {Real(x), holds<Real, From>() ? 0 : Real(int64_t{x} - int64_t(Real(x)))};
  } else if constexpr (is_integer<From>) {
    return from_wide_integer<Real>(x);
  } else if constexpr (holds<Real, From>()) {
    return {detail::convert<Real>(x), 0};
  } else if constexpr (stl::is_same_v<Real, double>) {
    return normalise<Real>(hw::to_double(x.hi), hw::to_double(x.lo));
  } else if constexpr (is_double_word<From>) {
    const float lead = hw::to_float(rounded_to_odd(x));
    const auto rest = two_sum(hw::subtract(x.hi, hw::to_double(lead)), x.lo);
    return normalise<Real>(lead, hw::to_float(rounded_to_odd(rest)));
  } else {
    if (hw::is_compile_time()) return from_constant<Real>(x);
    const float lead = hw::to_float(x);
    return normalise<Real>(lead, hw::to_float(hw::subtract(x, hw::to_double(lead))));
  }
}

/// Whether a word holds this value exactly.
template <class Real, class T>
WF_INLINE constexpr bool is_word(const T& x) {
  if constexpr (is_integer<T> && !holds<Real, T>()) {
    using bits = unsigned_like<T>;
    const bits size = x > 0 ? bits(x) : 0 - bits(x);
    return size == 0 || size >> digits_of<Real>() < (size & (0 - size));
  } else {
    return true;
  }
}

template <class Real, class Integer, class Low>
WF_INLINE constexpr double_word<Real> from_integer_and_low(Integer high, const Low& low) {
  if (is_word<Real>(high) && is_word<Real>(low)) return {Real(high), Real(low)};
  if (Real(low) == 0) return to_pair<Real>(high);
  if constexpr (is_integer<Low>) {
    return words::add(to_pair<Real>(high), to_pair<Real>(low));
  } else {
    return words::add(to_pair<Real>(high), Real(low));
  }
}

/// Toward zero. What does not fit saturates, and NaN gives 0.
template <class Integer, class Real>
WF_INLINE Integer to_integer(double_word<Real> x) {
  using bits = unsigned_like<Integer>;
  const auto size = words::floor(absolute(x));
  const Real limit = times_power_of_two(Real{1}, digits_of<Integer>());
  const bool is_at_limit = hw::is_equal(size.hi, limit);
  const bool fits = is_at_limit ? hw::is_less(size.lo, Real{0}) : hw::is_less(size.hi, limit);
  if (!fits || (has_sign(x.hi) && !is_signed_integer<Integer>)) {
    return detail::truncate<Integer>(x.hi);
  }
  const auto lead = bits(is_at_limit ? bits(highest_integer<Integer>()) + 1 : bits(size.hi));
  const auto rest = bits(hw::absolute(size.lo));
  const auto magnitude = bits(has_sign(size.lo) ? lead - rest : lead + rest);
  return Integer(has_sign(x.hi) ? 0 - magnitude : magnitude);
}

template <class To, class Real>
WF_INLINE To from_pair(double_word<Real> x) {
  if constexpr (is_bool<To> || stl::is_same_v<To, Real>) {
    return detail::convert<To>(x.hi);
  } else if constexpr (is_integer<To>) {
    return to_integer<To>(x);
  } else if constexpr (stl::is_same_v<To, double>) {
    return or_sign_of(hw::add(hw::to_double(x.hi), hw::to_double(x.lo)), hw::to_double(x.hi));
  } else {
    return detail::convert<To>(rounded_to_odd(x));
  }
}

}  // namespace warpfold::detail::words
