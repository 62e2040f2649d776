// What an algorithm may assume of a Math, beyond that it is associative.
#pragma once

#include <warpfold/op/math.hpp>

namespace warpfold::detail {

/// Whether no order or grouping can change a result, and the identity changes no item. That leaves
/// out the logical operators on anything but bool, since they turn an item into 0 or 1.
template <class Math>
inline constexpr bool order_is_hidden = false;
template <operation Which, class Acc>
inline constexpr bool order_is_hidden<plain_math<Which, Acc>> =
    is_bool<Acc> || Which == operation::minimum || Which == operation::maximum ||
    (is_integer<Acc> && Which != operation::all && Which != operation::any);

/// Whether no grouping can change a result, so that a plain loop gives the bits of the tree.
template <class Math>
inline constexpr bool grouping_is_hidden = order_is_hidden<Math>;

template <class Math, operation Which>
inline constexpr bool is_operation = false;
template <operation Which, class Acc>
inline constexpr bool is_operation<plain_math<Which, Acc>, Which> = true;

template <class Math>
inline constexpr bool calls_through_pointer = false;
template <class Op, class Acc>
inline constexpr bool calls_through_pointer<callers_math<Op*, Acc>> = true;

/// Whether its two operands may change places.
template <class Math>
inline constexpr bool commutes =
    order_is_hidden<Math> || (Math::is_plain && (is_real<typename Math::accumulator> ||
                                                 is_complex<typename Math::accumulator>));

template <class Math>
inline constexpr bool is_real_sum =
    is_operation<Math, operation::sum> && is_real<typename Math::accumulator>;

/// Whether its scans take the order of order/monotone.hpp: the library's sum of floats.
template <class Math>
inline constexpr bool is_monotone = false;
template <class Acc>
inline constexpr bool is_monotone<plain_math<operation::sum, Acc>> =
    is_real<Acc> || is_complex<Acc>;

template <class Math>
inline constexpr bool is_complex_sum =
    is_operation<Math, operation::sum> && is_complex<typename Math::accumulator>;

/// Whether `tree_of_items<Count>(item, first)` gives the tree of items that come straight from
/// `lift`, more cheaply than `combine` does.
template <class Math>
inline constexpr bool has_tree_of_items = false;

/// Whether `combine_twins(left, right)` combines two blocks with equally many items, more cheaply
/// than `combine` does.
template <class Math>
inline constexpr bool has_combine_twins = false;

/// Whether some value changes no bit of any other. For a sum of floats that is -0, not the
/// identity.
template <class Math>
inline constexpr bool has_neutral =
    order_is_hidden<Math> || is_real_sum<Math> || is_complex_sum<Math>;

template <class Math>
WF_INLINE typename Math::value neutral() {
  if constexpr (is_real_sum<Math>) {
    return Math::lift(-0.0F);
  } else if constexpr (is_complex_sum<Math>) {
    using value = typename Math::value;
    const auto zero = detail::convert<part_of<value>>(-0.0F);
    return detail::bit_cast<value>(complex_parts<value>{zero, zero});
  } else {
    return Math::identity();
  }
}

}  // namespace warpfold::detail
