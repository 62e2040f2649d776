// One reduction across lanes.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/order/array_tree.hpp>

namespace warpfold::detail {

template <class Math>
WF_HOST_DEVICE constexpr bool is_extreme() {
  return is_operation<Math, operation::minimum> || is_operation<Math, operation::maximum>;
}

/// Whether hw::warp_fold does it: on a whole warp, for most operations on integers and keys.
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
    } else if constexpr (is_extreme<Math>()) {
      const uint32_t loser = is_operation<Math, operation::minimum> ? ~0U : 0U;
      return Value(upper | fold_words(math, high == folded_high ? low : loser));
    } else {
      return Value(upper | fold_words(math, low));
    }
  }
}

/// One step of a butterfly: the totals of two neighbouring blocks of `half` lanes become one. Lane
/// 0 is item `first` of the `valid`.
template <class Lanes, class Math, class Value, class Valid>
WF_INLINE Value join_halves(const Lanes& scope, const Math& math, const Value& own,
                            const Value& other, int half, Valid valid, int first = 0) {
  const bool has_partner = scope.has_lane(scope.rank ^ half);
  if constexpr (commutes<Math> && stl::is_same_v<Valid, all_valid>) {
    return combine_if(has_partner, math, own, other, own);  // NOLINT(*-suspicious-call-argument)
  } else {
    const bool is_right = (scope.rank & half) != 0;
    const Value left = select_words(is_right, other, own);
    const bool has_right = has_item(valid, first + ((scope.rank | half) & -half));
    return combine_if(has_partner && has_right, math, left, select_words(is_right, own, other),
                      left);
  }
}

/// Gives each aligned block of `width` lanes its tree. In a short warp only its first lane has
/// that.
template <class Lanes, class Math, class Value, class Valid>
WF_INLINE Value butterfly(const Lanes& scope, const Math& math, Value x, Valid valid, int width) {
  WF_UNROLL
  for (int half = 1; half < Lanes::static_size; half *= 2) {
    if (half >= width) break;
    x = join_halves(scope, math, x, scope.from_across(x, half), half, valid);
  }
  return x;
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

}  // namespace warpfold::detail
