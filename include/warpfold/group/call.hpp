// Reads a collective's arguments: its items, operator, init and options.
#pragma once

#include <warpfold/group/carry.hpp>
#include <warpfold/group/lanes.hpp>
#include <warpfold/op/type_name.hpp>
#include <warpfold/order/array_tree.hpp>

namespace warpfold::detail {

/// What a member passes: one item, or several. A std::array could be either, so it counts as
/// several only if AnyArray.
template <class X, bool AnyArray, class = void>
struct member_items {
  using item = stl::remove_cv_t<X>;
  static constexpr int count = 1;
  static constexpr bool is_array = false;
};
template <class T, int N>
struct several_items {
  using item = stl::remove_cv_t<T>;
  static constexpr int count = N;
  static constexpr bool is_array = true;
};
template <class T, size_t N, bool AnyArray>
struct member_items<T[N], AnyArray> : several_items<T, N> {};
template <class T, int N, bool AnyArray>
struct member_items<array<T, N>, AnyArray> : several_items<T, N> {};
template <template <class, size_t> class Array, class T, size_t N>
struct member_items<Array<T, N>, true,
                    stl::enable_if_t<is_named<Array<T, N>>("std::", "array<") ||
                                     is_named<Array<T, N>>("cuda::std::", "array<")>>
    : several_items<T, N> {};

template <class T, int N, class Make, int... Index>
WF_INLINE array<T, N> make_array(Make& make, stl::integer_sequence<int, Index...> /*indices*/) {
  return {{make(Index)...}};
}
/// {make(0), ..., make(N - 1)}
template <class T, int N, class Make>
WF_INLINE array<T, N> make_array(Make make) {
  return detail::make_array<T, N>(make, stl::make_integer_sequence<int, N>{});
}

template <class Items, class X>
WF_INLINE auto items_in(const X& x) {
  using item = typename Items::item;
  if constexpr (stl::is_array_v<X>) {
    return detail::make_array<item, Items::count>([&](int i) { return x[i]; });
  } else if constexpr (Items::is_array) {
    return detail::bit_cast<array<item, Items::count>>(x);
  } else {
    return array<item, 1>{{x}};
  }
}

template <class Item>
WF_INLINE constexpr void require_item() {
  static_assert(moves_as_bytes<Item> && sizeof(Item) <= max_item_bytes,
                "warpfold: an item must be trivially copyable, and no larger than 256 bytes");
}

/// A call's types, and its options as values. Rest are the types that as_option returned.
template <class Named, class Item, class... Rest>
struct group_call {
  template <option_name Name>
  static constexpr bool has = count_of<Name, Rest...> != 0;

  using op = decltype(pick_operator(stl::declval<Rest>()...));
  using init = init_among<Rest...>;
  using carried = decltype(detail::pick<option_name::carry>(stl::declval<Rest>()...));

  static_assert(!has<option_name::policy>,
                "warpfold: wf::policy is for whole arrays, not for groups");
  static_assert(!has<option_name::segments> && !has<option_name::segment_count> &&
                    !has<option_name::segment_keys>,
                "warpfold: segments are for whole arrays, not for groups");
  static_assert(
      !has_axis_option<Rest...>,
      "warpfold: wf::indices and the states are for calls that take views and a wf::axis");
  static_assert(!is_stored<init>,
                "warpfold: inside a kernel, pass init itself and not wf::from_device");
  static_assert(!is_given<init> || !is_given<carried>,
                "warpfold: with a wf::carry, init goes to the carry's constructor");

  static constexpr bool counts_bools =
      is_bool<Item> && stl::is_same_v<typename operator_traits<op>::twin, built_in<operation::sum>>;
  using result =
      stl::conditional_t<stl::is_void_v<Named>, stl::conditional_t<counts_bools, int, Item>, Named>;
  using acc =
      typename accumulator<Named, op, result,
                           stl::conditional_t<is_stored<init>, none, init_to_hold<init>>>::type;
  using math_type = decltype(make_math<acc>(stl::declval<op>()));
  using value = typename math_type::value;

  static_assert(
      carries<carried, math_type>,
      "warpfold: the carry must be a wf::carry<T, Op> of this call's accumulator and operator");

  math_type math;
  init given_init;
  carried carry;

  WF_INLINE explicit group_call(const Rest&... rest)
      : math(make_math<acc>(pick_operator(rest...))),
        given_init(detail::pick_init(rest...)),
        carry(detail::pick<option_name::carry>(rest...)) {}

  /// The prefix before the group's first item.
  WF_INLINE prefix<value> start() const {
    if constexpr (is_given<carried>) {
      return carry.totals().reached(math);
    } else if constexpr (is_given<init>) {
      return {math_type::lift(given_init), false};
    } else {
      return without_init<math_type>();
    }
  }

  /// Whether start() stands for nothing at all: no init, and no earlier tile.
  WF_INLINE bool is_bare() const {
    if constexpr (is_given<carried>) {
      return carry.is_at_bare_start();
    } else {
      return !is_given<init>;
    }
  }

  /// init, then `tree`.
  WF_INLINE value after_init(const value& tree) const {
    if constexpr (is_given<init>) {
      return start().then(math, tree).folded;
    } else {
      return tree;
    }
  }

  /// `folded`, or the identity if it is the fold `of_nothing`.
  static WF_INLINE value or_identity(const value& folded, bool of_nothing) {
    if constexpr (order_is_hidden<math_type>) {
      return folded;  // the fold of nothing is then the identity already
    } else if constexpr (math_type::is_plain) {
      return select_words(of_nothing, math_type::identity(), folded);
    } else {
      if (of_nothing)
        hw::stop(
            "warpfold: there are no items, and the operator has no known identity; give an init");
      return folded;
    }
  }

  static WF_INLINE result finish(const value& x) { return math_type::template result<result>(x); }

  /// The results of K items, from `folded[First]` on.
  template <int K, int First = 0, int N, class Valid>
  static WF_INLINE array<result, K> finish_items(const array<value, N>& folded, Valid valid) {
    return detail::make_array<result, K>([&](int i) {
      if (!math_type::is_plain && !has_item(valid, i)) return blank<result>();
      return finish(folded[First + i]);
    });
  }

  template <class Total>
  static WF_INLINE void write_total(Total* total, const value& folded) {
    *total = detail::convert<Total>(math_type::template result<acc>(folded));
  }

  /// The values of a member's items, padded.
  template <int K, class Valid>
  static WF_INLINE array<value, K> lift_items(const array<Item, K>& items, Valid valid) {
    return detail::make_array<value, K>([&](int i) {
      if (!math_type::is_plain && !has_item(valid, i)) return blank<value>();
      return padded<math_type>(math_type::lift(items[i]), has_item(valid, i));
    });
  }
};

/// The count of a wf::valid, clamped to the group's items, or all_valid.
template <class... Rest>
WF_INLINE auto pick_valid([[maybe_unused]] int all_items, [[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<option_name::valid, Rest...> == 0) {
    return all_valid{};
  } else {
    auto count = detail::pick<option_name::valid>(rest...).count;
    using integer = decltype(count);
    static_assert(is_integer<integer>, "warpfold: inside a kernel, wf::valid takes an integer");
    if constexpr (is_integer<integer>) {
      using wide = stl::common_type_t<integer, int>;
      return int(clamped(wide{count}, wide{0}, wide(all_items)));
    } else {
      return 0;
    }
  }
}

}  // namespace warpfold::detail
