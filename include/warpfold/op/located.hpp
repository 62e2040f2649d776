// The Math of a minimum or a maximum that also says where it is.
#pragma once

#include <warpfold/op/math_traits.hpp>

namespace warpfold::detail {

/// Extreme is the plain Math of the minimum or the maximum, whose values are integer keys.
template <class Extreme>
struct located_math {
  using accumulator = typename Extreme::accumulator;
  using key = typename Extreme::value;
  static constexpr bool is_plain = true;

  struct value {
    key rank;
    int64_t index;
  };

  template <class Item>
  static WF_INLINE value lift(const Item& item, int64_t index) {
    key rank = Extreme::lift(item);
    if constexpr (is_real<accumulator>) {
      // NaNs have many keys, and none may beat another.
      const key infinity = Extreme::lift(identity_of<opposite, accumulator>());
      if (beats(rank, infinity)) rank = Extreme::lift(detail::bit_cast<float>(0x7fc00000));
    }
    return {rank, index};
  }
  static WF_INLINE value identity() { return {Extreme::identity(), -1}; }

  static WF_INLINE value combine(const value& left, const value& right) {
    const bool takes_right =
        left.rank == right.rank ? right.index < left.index : beats(right.rank, left.rank);
    return detail::choose(takes_right, right, left);
  }

  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return Extreme::template result<Out>(x.rank);
  }

 private:
  // On bool, they are `and` and `or`.
  static constexpr bool is_maximum =
      is_operation<Extreme, operation::maximum> || is_operation<Extreme, operation::bit_or>;
  static constexpr operation opposite = is_maximum ? operation::minimum : operation::maximum;

  static WF_INLINE bool beats(key a, key b) { return is_maximum ? b < a : a < b; }
};

template <class Extreme>
inline constexpr bool grouping_is_hidden<located_math<Extreme>> = true;

}  // namespace warpfold::detail
