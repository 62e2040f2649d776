// The segmented form of an operator: a fold that starts afresh at each segment's first item.
#pragma once

#include <warpfold/op/math_traits.hpp>

namespace warpfold::detail {

/// A head is a segment's first item. Of a range of items, this is the fold from its last head on,
/// or of them all if it has no head. Heads is uint64_t to count the heads, or uint32_t to say only
/// whether there are any.
template <class Value, class Heads>
struct since_head {
  Value folded;
  Heads heads;
};

template <class Value>
inline constexpr bool is_since_head = false;
template <class Value, class Heads>
inline constexpr bool is_since_head<since_head<Value, Heads>> = true;

// These two let one function serve a sum and its segmented form.
template <class Value>
WF_INLINE bool has_head([[maybe_unused]] const Value& x) {
  if constexpr (is_since_head<Value>) {
    return x.heads != 0;
  } else {
    return false;
  }
}
template <class Value>
WF_INLINE auto sum_in(const Value& x) {
  if constexpr (is_since_head<Value>) {
    return x.folded;
  } else {
    return x;
  }
}

/// A Math whose items are already values. `Math`'s operator never joins two segments.
template <class Math, class Heads>
struct segmented_math {
  using value = since_head<typename Math::value, Heads>;
  using accumulator = value;
  static constexpr bool is_plain = Math::is_plain;

  Math within;

  static WF_INLINE value lift(const value& item) { return item; }
  static WF_INLINE value identity() { return {neutral<Math>(), 0}; }
  WF_INLINE value combine(const value& left, const value& right) const {
    return {combine_if(right.heads == 0, within, left.folded, right.folded, right.folded),
            sizeof(Heads) == 8 ? left.heads + right.heads : left.heads | right.heads};
  }
  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return x;
  }
};

template <class Math, class Heads>
inline constexpr bool is_monotone<segmented_math<Math, Heads>> = is_monotone<Math>;

}  // namespace warpfold::detail
