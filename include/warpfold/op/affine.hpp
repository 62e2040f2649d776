// The steps of a linear recurrence, and the operator that chains them.
#pragma once

#include <warpfold/hw/arithmetic.hpp>
#include <warpfold/op/math_traits.hpp>

namespace warpfold {

/// The map from h to gate * h + state. T is float, double or a complex of them.
template <class T>
struct affine {
  T gate;
  T state;  ///< what the map gives for an h of 0
};

namespace detail {

template <class T>
WF_INLINE bool is_zero(const T& x) {
  if constexpr (is_complex<T>) {
    const auto parts = detail::bit_cast<complex_parts<T>>(x);
    return detail::is_zero(parts.real) && detail::is_zero(parts.imag);
  } else {
    return hw::is_equal(x, T{0});
  }
}

/// Zero times anything is +0, so that no infinity or NaN crosses a reset.
template <class T>
WF_INLINE T times_or_zero(const T& a, const T& b) {
  const bool a_is_zero = detail::is_zero(a);
  const bool b_is_zero = detail::is_zero(b);
  return detail::choose(a_is_zero || b_is_zero, blank<T>(), detail::multiply(a, b));
}

template <class T>
struct affine_math {
  static_assert(is_one_of<part_of<T>, float, double>,
                "warpfold: a wf::affine holds float, double or complex numbers");
  using accumulator = affine<T>;
  using value = affine<T>;
  static constexpr bool is_plain = true;

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return {detail::convert<T>(item.gate), detail::convert<T>(item.state)};
  }
  static WF_INLINE value identity() { return {detail::convert<T>(1), blank<T>()}; }

  static WF_INLINE value combine(const value& left, const value& right) {
    return {detail::times_or_zero(left.gate, right.gate),
            detail::add(detail::times_or_zero(right.gate, left.state), right.state)};
  }

  template <class Out>
  static WF_INLINE Out result(const value& x) {
    using part = decltype(Out::state);
    return {detail::convert<part>(x.gate), detail::convert<part>(x.state)};
  }
};

/// The recurrence's quick_math. Among finite numbers, adding +0 to a product does all that
/// times_or_zero does. An infinity or a NaN makes the run's total one too, which shows it.
template <class Real>
struct finite_affine_math : affine_math<Real> {
  static WF_INLINE affine<Real> combine(const affine<Real>& left, const affine<Real>& right) {
    return {hw::fma(left.gate, right.gate, Real{0}),
            hw::add(hw::fma(right.gate, left.state, Real{0}), right.state)};
  }
};

/// The same for extending a prefix, which need not be finite.
template <class Real>
struct finite_step_math : affine_math<Real> {
  static WF_INLINE affine<Real> combine(const affine<Real>& left, const affine<Real>& right) {
    return finite_affine_math<Real>::combine(
        detail::choose(detail::is_zero(right.gate), affine<Real>{0, 0}, left), right);
  }
};

template <class Real>
WF_INLINE finite_step_math<Real> for_prefixes(const finite_affine_math<Real>& /*math*/) {
  return {};
}

template <class Real>
struct quick_math<affine_math<Real>, stl::enable_if_t<is_real<Real>>> {
  static constexpr bool can_be_wrong = true;
  static WF_INLINE finite_affine_math<Real> of(affine_math<Real> /*math*/) { return {}; }
  static WF_INLINE bool is_right(const affine<Real>& total) {
    return detail::is_zero(hw::fma(total.gate, Real{0}, hw::multiply(total.state, Real{0})));
  }
};

}  // namespace detail

/// The map that applies `earlier` and then `later`. Its identity is {1, 0}.
struct compose {
  template <class T>
  WF_INLINE affine<T> operator()(const affine<T>& earlier, const affine<T>& later) const {
    return detail::affine_math<T>::combine(earlier, later);
  }
};

namespace detail {
template <class T>
struct own_math<compose, affine<T>> {
  using type = affine_math<T>;
};
}  // namespace detail

}  // namespace warpfold
