// The collectives of a warp or a sub-warp.
#pragma once

#include <warpfold/order/lane_scan.hpp>
#include <warpfold/order/lane_tree.hpp>

namespace warpfold::detail {

template <class Scope>
inline constexpr bool is_lanes = false;
template <int Width>
inline constexpr bool is_lanes<lanes<Width>> = true;

template <int Width, class T>
WF_INLINE T broadcast_from(const lanes<Width>& scope, const T& x, int source) {
  return scope.from(x, source);
}

/// As broadcast_from, but each member names its own source.
template <int Width, class T>
WF_INLINE T fetch_from(const lanes<Width>& scope, const T& x, int source) {
  return scope.from(x, source);
}

/// Whether hw::warp_fold can reduce them. It takes a whole warp, and integers or ordered_keys.
template <class Lanes, class Math>
WF_HOST_DEVICE constexpr bool folds_in_hardware() {
  using value = typename Math::value;
  return hw::has_warp_fold && Lanes::static_size == hw::warp_size && order_is_hidden<Math> &&
         is_integer<value> && sizeof(value) <= 8 && !is_operation<Math, operation::product>;
}

template <operation Which, class Acc, class Word>
WF_INLINE Word fold_words(const plain_math<Which, Acc>& /*math*/, Word word) {
  using in_hardware = hw::word_operation;
  return hw::warp_fold < Which == operation::sum ? in_hardware::sum
         : Which == operation::minimum           ? in_hardware::minimum
         : Which == operation::maximum           ? in_hardware::maximum
         : Which == operation::bit_and           ? in_hardware::bit_and
         : Which == operation::bit_or            ? in_hardware::bit_or
                                                 : in_hardware::bit_xor > (word);
}

template <class Math, class Value>
WF_INLINE Value fold_in_hardware(const Math& math, Value x) {
  using top_word = stl::conditional_t<is_signed_integer<Value>, int32_t, uint32_t>;
  if constexpr (sizeof(Value) == 4) {
    return Value(fold_words(math, top_word(x)));
  } else {
    const auto low = uint32_t(x);
    const auto high = top_word(x >> 32);
    const top_word folded_high = fold_words(math, high);
    const uint64_t upper = uint64_t(uint32_t(folded_high)) << 32;
    if constexpr (is_operation<Math, operation::sum>) {
      // The low word goes in halves, whose sums have room for their carries.
      return Value(upper + (uint64_t{fold_words(math, low >> 16)} << 16) +
                   fold_words(math, low & 0xffff));
    } else if constexpr (is_operation<Math, operation::minimum> ||
                         is_operation<Math, operation::maximum>) {
      const uint32_t loser = is_operation<Math, operation::minimum> ? ~0U : 0U;
      return Value(upper | fold_words(math, high == folded_high ? low : loser));
    } else {
      return Value(upper | fold_words(math, low));
    }
  }
}

/// The tree of the valid members' values, which are padded. Only the first `width` may be valid.
template <bool LeaderOnly = false, int Width, bool MayBeShort, class Math, class Value, class Valid>
WF_INLINE Value reduce_members(const lanes<Width, MayBeShort>& scope, const Math& math,
                               const Value& x, Valid valid, [[maybe_unused]] int width = Width) {
  if constexpr (folds_in_hardware<lanes<Width, MayBeShort>, Math>()) {
    return fold_in_hardware(math, x);
  } else {
    return butterfly(scope, math, x, guard_for<Math>(valid), width);
  }
}

template <int Width, class Math, class Value, int N>
WF_INLINE array<Value, N> reduce_each_of(const lanes<Width>& scope, const Math& math,
                                         array<Value, N> values) {
  // On only four lanes, scatter_lanes would save one shuffle in eight and add a step.
  if constexpr (N == 1 || Width <= 4 || folds_in_hardware<lanes<Width>, Math>()) {
    WF_UNROLL
    for (Value& x : values) x = reduce_members(scope, math, x, all_valid{});
  } else {
    const auto scattered = scatter_lanes(scope, math, values, all_valid{});
    WF_UNROLL
    for (int i = 0; i < N; ++i) values[i] = scope.from(scattered[i / Width], i % Width);
  }
  return values;
}

template <int Width, class Math, class Value, int N>
WF_INLINE auto reduce_scatter_of(const lanes<Width>& scope, const Math& math,
                                 const array<Value, N>& values) {
  return scatter_lanes(scope, math, values, all_valid{});
}

/// What a member learns from a scan of the members' values.
template <class Value>
struct member_edges {
  prefix<Value> before;
  Value after;  ///< the next member's `before`
  Value tree;   ///< of all the valid members
};

/// Which of those a caller will use.
template <bool Before, bool After, bool Tree>
struct wanted_edges {
  static constexpr bool before = Before, after = After, tree = Tree;
};

/// The members' values are padded, and `start` is the same in all of them.
template <class Wanted, int Width, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_members(const lanes<Width>& scope, const Math& math,
                                           const Value& x, Valid valid,
                                           const prefix<Value>& start) {
  const auto scan = scan_lanes(scope, math, x, valid);
  member_edges<Value> edges{start, x, x};
  if constexpr (Wanted::before) edges.before = scan.before(start);
  if constexpr (Wanted::after) edges.after = scan.after(start);
  if constexpr (Wanted::tree) edges.tree = scan.total_for_all();
  return edges;
}

}  // namespace warpfold::detail
