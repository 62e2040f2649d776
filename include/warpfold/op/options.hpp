// The named options, and how a call's trailing arguments are told apart.
#pragma once

#include <warpfold/op/accumulator.hpp>

namespace warpfold {
namespace detail {

enum class option_name {
  positional,
  reverse,
  total,
  valid,
  count,
  policy,
  carry,
  leader_only,
  segments,
  segment_count,
  segment_keys,
  indices,
  initial_state,
  final_state,
  array_carry,
  staging,
  shards,
};

/// What kind of argument T is. Each option specialises this.
template <class T>
inline constexpr option_name name_of = option_name::positional;

struct reverse_option {};
struct leader_only_option {};
template <class Pointer>
struct total_option {
  Pointer at;
};
template <class Count>
struct valid_option {
  Count count;
};
template <class Offset>
struct offsets_option {
  const Offset* at;
  int64_t segments;
};
template <class T>
struct stored {
  const T* at;
};

template <>
inline constexpr option_name name_of<reverse_option> = option_name::reverse;
template <>
inline constexpr option_name name_of<leader_only_option> = option_name::leader_only;
template <class Pointer>
inline constexpr option_name name_of<total_option<Pointer>> = option_name::total;
template <class Count>
inline constexpr option_name name_of<valid_option<Count>> = option_name::valid;
template <class Offset>
inline constexpr option_name name_of<offsets_option<Offset>> = option_name::segments;

template <class T>
inline constexpr bool is_stored = false;
template <class T>
inline constexpr bool is_stored<stored<T>> = true;

template <option_name Name, class... Arguments>
inline constexpr int count_of = (0 + ... + int{name_of<Arguments> == Name});

/// Whether any argument is an option that only the calls along an axis take.
template <class... Arguments>
inline constexpr bool has_axis_option = count_of<option_name::indices, Arguments...> +
                                            count_of<option_name::initial_state, Arguments...> +
                                            count_of<option_name::final_state, Arguments...> !=
                                        0;

/// The argument of that name, after skipping `Skip` of them, or none.
template <option_name Name, int Skip = 0>
WF_INLINE none pick() {
  return {};
}
template <option_name Name, int Skip = 0, class First, class... Later>
WF_INLINE auto pick([[maybe_unused]] const First& first, [[maybe_unused]] const Later&... later) {
  if constexpr (name_of<First> == Name && Skip == 0) {
    return first;
  } else {
    return detail::pick<Name, Skip - int{name_of<First> == Name}>(later...);
  }
}

template <class Pointer, class Acc>
WF_INLINE constexpr void require_total() {
  using target = stl::remove_pointer_t<Pointer>;
  static_assert(stl::is_pointer_v<Pointer> && holds<target, Acc>() && holds<Acc, target>(),
                "warpfold: wf::total must point to the accumulator's type; to choose that type, "
                "name it, as in wf::inclusive_scan<int64_t>(...)");
}

/// The positional argument at `Position`, or plus.
template <int Position, class... Arguments>
WF_INLINE auto positional_or_plus([[maybe_unused]] const Arguments&... arguments) {
  if constexpr (count_of<option_name::positional, Arguments...> > Position) {
    return detail::pick<option_name::positional, Position>(arguments...);
  } else {
    return plus{};
  }
}

template <class... Arguments>
using first_positional = decltype(detail::positional_or_plus<0>(stl::declval<Arguments>()...));

/// An init before the operator is refused. The two are then read as they were meant, so that no
/// second error follows from the first.
template <class... Arguments>
inline constexpr bool is_init_first = !may_be_operator<first_positional<Arguments...>>();

/// The second positional argument, or none.
template <class... Arguments>
WF_INLINE auto pick_init(const Arguments&... arguments) {
  return detail::pick<option_name::positional, is_init_first<Arguments...> ? 0 : 1>(arguments...);
}

template <class... Arguments>
using init_among = decltype(detail::pick_init(stl::declval<Arguments>()...));

/// The first positional argument, or plus.
template <class... Arguments>
WF_INLINE auto pick_operator([[maybe_unused]] const Arguments&... arguments) {
  static_assert(
      count_of<option_name::positional, Arguments...> <= 2,
      "warpfold: too many arguments; after the operator and init come named options only");
  static_assert(((name_of<Arguments> == option_name::positional ||
                  count_of<name_of<Arguments>, Arguments...> == 1) &&
                 ...),
                "warpfold: an option is given twice");
  constexpr int position = order_check<first_positional<Arguments...>>::passes ? 0 : 1;
  return detail::positional_or_plus<position>(arguments...);
}

template <class Twin, class Acc>
struct twin_check {
  using type = order_check<plus>;
};
template <operation Which, class Acc>
struct twin_check<built_in<Which>, Acc> {
  using type = operation_check<Which, Acc>;
};

/// The check that refuses a call's first positional argument, if any does. `Types` are those of
/// the call's items and init.
template <class Named, class First, class... Types>
using operator_check =
    stl::conditional_t<may_be_operator<First>(),
                       typename twin_check<typename operator_traits<First>::twin,
                                           named_or_default<Named, First, Types...>>::type,
                       order_check<First>>;

}  // namespace detail

/// Runs from the last item to the first.
WF_DETAIL_CONSTANT detail::reverse_option reverse{};

/// Only the group's member of rank 0 gets the result.
WF_DETAIL_CONSTANT detail::leader_only_option leader_only{};

/// Also writes the scan's total there. It points to the accumulator's type.
template <class Pointer>
WF_INLINE detail::total_option<Pointer> total(Pointer at) {
  return {at};
}

/// Only the first `count` items take part. `count` is an integer or a wf::from_device.
template <class Count>
WF_INLINE detail::valid_option<Count> valid(Count count) {
  return {count};
}

/// Segment i has the items from offsets[i] up to offsets[i + 1], so there are `segments` + 1
/// offsets.
template <class Offset>
WF_INLINE detail::offsets_option<Offset> by_offsets(const Offset* offsets,
                                                    detail::int64_t segments) {
  static_assert(detail::is_integer<Offset> && (sizeof(Offset) == 4 || sizeof(Offset) == 8),
                "warpfold: offsets are integers of 32 or 64 bits");
  return {offsets, segments};
}

/// An init or a count that is read from the backend's memory when the work runs, not at the call.
template <class T>
WF_INLINE detail::stored<T> from_device(const T* at) {
  return {at};
}

}  // namespace warpfold
