// An operator and its accumulator type, in the form that is fastest to compute with.
//
// A Math has
//   accumulator            the type the caller sees
//   value                  the type that partial results are kept in
//   lift(item)             converts an item to the accumulator, and that to a value
//   combine(left, right)
//   result<Out>(value)     rounds once to Out
//   is_plain               whether it is a built-in operator on a built-in number. Then it has
//                          identity(), and combining garbage does no harm.
#pragma once

#include <warpfold/number/scaled.hpp>
#include <warpfold/op/accumulator.hpp>

namespace warpfold::detail {

/// The largest accumulator. Values travel through registers, which a larger one would exhaust.
constexpr size_t max_item_bytes = 256;

/// __half2 and __nv_bfloat162 have copy constructors of their own, but those only copy the bytes.
template <class T>
inline constexpr bool moves_as_bytes =
    is_one_of<T, __half2, __nv_bfloat162> ||
    (stl::is_trivially_copy_constructible_v<T> && stl::is_trivially_destructible_v<T>);

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Op, class Acc>
struct callers_math {
  using accumulator = Acc;
  using value = Acc;
  static constexpr bool is_plain = false;

  mutable Op op;  // its call need not be const; every thread has its own copy

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return detail::convert<Acc>(item);
  }
  WF_INLINE value combine(const value& left, const value& right) const {
    return detail::convert<Acc>(op(left, right));
  }
  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return detail::convert<Out>(x);
  }
};
WF_DETAIL_END_CALLERS_CODE

/// Bools, and integers narrower than a register, are kept as int, and narrowed only in a result.
template <operation Which, class Acc, class = void>
struct plain_values {
  using value =
      stl::conditional_t<(is_integer<Acc> || is_bool<Acc>) && sizeof(Acc) < 4, int32_t, Acc>;

  static WF_INLINE value from(const Acc& x) { return detail::convert<value>(x); }
  static WF_INLINE value combine(const value& left, const value& right) {
    return detail::apply<Which>(left, right);
  }
  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return detail::convert<Out>(detail::convert<Acc>(x));
  }
};

template <operation Which, class Real>
struct plain_values<Which, Real,
                    stl::enable_if_t<is_real<Real> && (Which == operation::minimum ||
                                                       Which == operation::maximum)>> {
  using key = ordered_key<Real, Which == operation::maximum>;
  using value = typename key::type;

  static WF_INLINE value from(const Real& x) { return key::of(x); }
  static WF_INLINE value combine(value left, value right) {
    return detail::apply<Which>(left, right);
  }
  template <class Out>
  static WF_INLINE Out result(value x) {
    return detail::convert<Out>(key::real(x));
  }
};

template <class Real>
struct plain_values<operation::product, Real, stl::enable_if_t<is_real<Real>>> {
  using native = native_real<Real>;
  using value = scaled<native>;

  static WF_INLINE value from(const Real& x) { return value::of(detail::convert<native>(x)); }
  static WF_INLINE value combine(const value& left, const value& right) {
    const Real product = detail::convert<Real>(hw::multiply(left.significand, right.significand));
    return value::of_product(detail::convert<native>(product), add(left.exponent, right.exponent));
  }
  template <class Out>
  static WF_INLINE Out result(const value& x) {
    if constexpr (is_one_of<Out, native, __half>) {
      return detail::convert<Out>(x.rounded());
    } else {
      // Through a float, the result could overflow early or be rounded twice as a subnormal.
      return detail::convert<Out>(
          scaled<double>{detail::convert<double>(x.significand), x.exponent}.rounded());
    }
  }
};

template <operation Which, class Acc>
struct plain_math : plain_values<Which, Acc> {
  using accumulator = Acc;
  using typename plain_values<Which, Acc>::value;
  static constexpr bool is_plain = true;

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return plain_values<Which, Acc>::from(detail::convert<Acc>(item));
  }
  static WF_INLINE value identity() { return lift(identity_of<Which, Acc>()); }
};

/// The bitwise operation that does to 0 and 1 what `which` does to bools.
WF_HOST_DEVICE constexpr operation on_bits(operation which) {
  if (which == operation::bit_xor) return which;
  const bool is_or = which == operation::sum || which == operation::maximum ||
                     which == operation::bit_or || which == operation::any;
  return is_or ? operation::bit_or : operation::bit_and;
}

template <class Acc, operation Which>
WF_INLINE auto built_in_math(built_in<Which> op) {
  constexpr bool is_possible = operation_check<Which, Acc>::passes;
  if constexpr (is_bool<Acc>) {
    return plain_math<on_bits(Which), bool>{};
  } else if constexpr (is_number<Acc> && is_possible) {
    return plain_math<Which, Acc>{};
  } else {
    return callers_math<built_in<Which>, Acc>{op};
  }
}

/// Operators such as wf::compose and wf::log_add_exp specialise this to name their Math.
template <class Op, class Acc>
struct own_math {
  using type = none;
};

template <class Acc, class Op>
WF_INLINE auto make_math([[maybe_unused]] const Op& op) {
  static_assert(moves_as_bytes<Acc>, "warpfold: the accumulator must be trivially copyable");
  static_assert(sizeof(Acc) <= max_item_bytes,
                "warpfold: the accumulator is larger than 256 bytes");
  if constexpr (is_built_in<Op>) {
    return built_in_math<Acc>(typename operator_traits<Op>::twin{});
  } else if constexpr (is_given<typename own_math<Op, Acc>::type>) {
    return typename own_math<Op, Acc>::type{};
  } else {
    return callers_math<Op, Acc>{op};
  }
}

}  // namespace warpfold::detail
