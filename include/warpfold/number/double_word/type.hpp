// The double-word types, and how they mix with other numbers.
#pragma once

#include <warpfold/number/double_word/conversions.hpp>

namespace warpfold {
namespace detail {

template <class T>
inline constexpr bool is_scalar = is_number<T> && !is_complex<T>;

/// Whether T is an integer that needs both words of a pair.
template <class Real, class T>
WF_HOST_DEVICE constexpr bool spans_words() {
  return is_integer<T> && !holds<Real, T>() && holds<double_word<Real>, T>();
}

/// nvcc warns of a device function that so much as names this type.
template <class T>
inline constexpr bool is_long_double = stl::is_same_v<T, long double>;

/// Whether T is a built-in number with more digits than a pair takes in as a word.
template <class Real, class T>
WF_HOST_DEVICE constexpr bool overfills_pair() {
  return is_long_double<T> || ((is_integer<T> || is_real<T>) && !holds<double_word<Real>, T>());
}

}  // namespace detail

/// The exact sum of two floats or two doubles, normalised: `hi` is that sum rounded to nearest. An
/// infinity or a NaN has a `lo` of zero.
template <class Real>
struct alignas(2 * sizeof(Real)) double_word {
  static_assert(detail::is_one_of<Real, float, double>,
                "warpfold: the words of a double_word are float or double");
  static_assert(!detail::hw::host_has_fast_math<Real>,
                "warpfold: fltflt and dbldbl cannot be used under the host compiler's -ffast-math "
                "or its parts, which discard the rounding errors that they keep");

  Real hi, lo;

  double_word() = default;

  /// The words must be normalised already. wf::two_sum takes any two.
  WF_INLINE constexpr double_word(Real high, Real low) : hi(high), lo(low) {}
  /// An integer may have more digits than a word. They go to the low word.
  template <class High, class Low,
            detail::stl::enable_if_t<
                detail::spans_words<Real, High>() && !detail::overfills_pair<Real, Low>(), int> = 0>
  WF_INLINE constexpr double_word(High high, Low low)
      : double_word(detail::words::from_integer_and_low<Real>(high, low)) {}
  /// These would lose the very digits that the pair is for.
  template <
      class High, class Low,
      detail::stl::enable_if_t<
          detail::overfills_pair<Real, High>() || detail::overfills_pair<Real, Low>(), long> = 0>
  double_word(High high, Low low) = delete;

  /// Exact.
  template <class T, detail::stl::enable_if_t<detail::holds<double_word, T>(), int> = 0>
  WF_INLINE constexpr double_word(const T& x) : double_word(detail::words::to_pair<Real>(x)) {}

  /// Rounds.
  template <class T, detail::stl::enable_if_t<
                         detail::is_scalar<T> && !detail::holds<double_word, T>(), int> = 0>
  WF_INLINE constexpr explicit double_word(const T& x)
      : double_word(detail::words::to_pair<Real>(x)) {}

  /// Rounds once to a real. Truncates to an integer, which saturates and takes NaN as 0.
  template <class T,
            detail::stl::enable_if_t<detail::is_scalar<T> && !detail::is_double_word<T>, int> = 0>
  WF_INLINE explicit operator T() const {
    return detail::words::from_pair<T>(*this);
  }
};

/// 48 bits in the range of a float.
using fltflt = double_word<float>;
/// 106 bits in the range of a double.
using dbldbl = double_word<double>;

namespace detail {

template <class... Types>
struct mixture {
  static constexpr bool is_short = ((digits_of<Types>() <= 2 * digits_of<float>()) && ...);
  using pair = double_word<stl::conditional_t<is_short, float, double>>;
  static_assert((holds<pair, Types>() && ...),
                "warpfold: no double word holds every operand; convert the 128-bit integer");
};

/// The narrower double word that holds every operand. It exists if one of them is a double word.
template <class... Types>
using common_pair =
    typename stl::enable_if_t<(is_double_word<Types> || ...) && (is_scalar<Types> && ...),
                              mixture<Types...>>::pair;

/// `x` as one word of a Pair where that holds it, since the algorithms are then shorter.
template <class Pair, class T>
WF_INLINE auto as_operand(const T& x) {
  using real = word_of<Pair>;
  return detail::convert<stl::conditional_t<holds<real, T>(), real, Pair>>(x);
}

}  // namespace detail
}  // namespace warpfold
