// Reads what every array call shares: the input, the length, the operator, init and the options.
#pragma once

#include <warpfold/algorithm/mapped_input.hpp>
#include <warpfold/algorithm/segment_options.hpp>
#include <warpfold/algorithm/tile_plan.hpp>

namespace warpfold::detail {

template <class Backend>
using if_backend =
    stl::enable_if_t<is_backend<stl::remove_cv_t<stl::remove_reference_t<Backend>>>, int>;

/// Whether an option is an object that keeps state from call to call. carry.hpp has the calls that
/// take those, by reference.
template <class Option>
inline constexpr bool is_stateful = false;

template <class Backend, class... Rest>
inline constexpr bool is_stateless_call =
    is_backend<stl::remove_cv_t<stl::remove_reference_t<Backend>>> && !(is_stateful<Rest> || ...);

template <class Backend, class... Rest>
using if_stateless_call = stl::enable_if_t<is_stateless_call<Backend, Rest...>, int>;

/// The calls that an Option with segments makes. segments.hpp has them, so that a file without it
/// does not pay to compile them.
template <class Option, class = void>
struct segment_calls {
  static_assert(is_given<Option>,
                "warpfold: wf::segment_count and wf::segment_keys are for a reduction with "
                "wf::by_flags or wf::by_keys");
  static_assert(
      !is_given<Option>,
      "warpfold: a call by offsets, flags or keys needs the header <warpfold/segments.hpp>");
};

template <class... Rest>
using segment_calls_for =
    segment_calls<decltype(detail::pick<option_name::segments>(stl::declval<Rest>()...))>;

template <class Init>
struct init_type {
  using type = Init;
};
template <class T>
struct init_type<stored<T>> {
  using type = T;
};

template <class Math, class Init>
auto make_init([[maybe_unused]] const Init& init) {
  using start = prefix<typename Math::value>;
  if constexpr (is_stored<Init>) {
    return init;
  } else if constexpr (hw::device_pass) {
    // That pass needs the type alone, and would refuse a conversion that only the host has.
    return blank<start>();
  } else if constexpr (is_given<Init>) {
    return start{Math::lift(init), false};
  } else if constexpr (Math::is_plain) {
    return start{Math::identity(), true};
  } else {
    return start{blank<typename Math::value>(), true};
  }
}

template <class Named, class In, class Out, class... Rest>
using array_operator_check =
    operator_check<Named, first_positional<Rest...>, value_of<In>, value_of<Out>,
                   init_to_hold<typename init_type<init_among<Rest...>>::type>>;

/// Whether prefix(0), which an empty sequence gives, has a value.
template <class Sequence, class... Rest>
inline constexpr bool has_start = Sequence::math_type::is_plain || is_given<init_among<Rest...>>;

/// The count of a wf::valid, or none.
template <class... Rest>
auto pick_count([[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<option_name::valid, Rest...> == 0) {
    return none{};
  } else {
    auto count = detail::pick<option_name::valid>(rest...).count;
    using integer = typename init_type<decltype(count)>::type;
    static_assert(is_integer<integer> && sizeof(integer) <= 8,
                  "warpfold: wf::valid takes an integer, or wf::from_device(pointer to one)");
    return count;
  }
}

/// The pointer of a wf::total, or none.
template <class Acc, class... Rest>
auto pick_total([[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<option_name::total, Rest...> == 0) {
    return none{};
  } else {
    auto at = detail::unwrap(detail::pick<option_name::total>(rest...).at);
    require_total<decltype(at), Acc>();
    return at;
  }
}

template <class... Rest>
policy pick_policy([[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<option_name::policy, Rest...> == 0) {
    return {};
  } else {
    return detail::pick<option_name::policy>(rest...);
  }
}

/// The call's input, with indices if its operator needs them.
template <class Result, class In, class... Rest>
auto input_for(const In& in, const Rest&... /*rest*/) {
  if constexpr (lacks_indices<first_positional<Rest...>, value_of<In>, Result>) {
    static_assert(count_of<option_name::array_carry, Rest...> +
                          count_of<option_name::staging, Rest...> +
                          count_of<option_name::shards, Rest...> ==
                      0,
                  "warpfold: with a carry, staging or shards, wf::arg_min and wf::arg_max take "
                  "wf::indexed items");
    return detail::indexed_input<Result>(in);
  } else {
    return in;
  }
}

/// Its type is deduced so that the compiler checks it at once, and stops before further errors.
template <class Out>
auto require_output() {
  static_assert(stl::is_pointer_v<Out> || is_indexable<Out>,
                "warpfold: the output must be a pointer or a random-access iterator");
  static_assert(!owns_its_items<Out>,
                "warpfold: the output is a container, and would be copied; pass its begin()");
  if constexpr (stl::is_pointer_v<Out>) {
    static_assert(is_given<value_of<Out>> && !stl::is_const_v<stl::remove_pointer_t<Out>>,
                  "warpfold: the output must point to items that can be written");
  }
}

template <class Named, class Out, class In, class... Rest>
auto make_sequence(const In& given, int64_t n, const Rest&... rest) {
  static_assert(
      is_given<value_of<In>>,
      "warpfold: the input must be a pointer to items, or a random-access iterator with a "
      "value_type; a view or an mdspan takes a wf::axis in place of the length");
  static_assert(!is_given<value_of<In>> || is_indexable<In>,
                "warpfold: the input must be a pointer or a random-access iterator");
  require_output<Out>();
  static_assert(count_of<option_name::count, Rest...> == 0,
                "warpfold: wf::count is for wf::select, wf::partition and wf::unique");
  static_assert(
      count_of<option_name::carry, Rest...> + count_of<option_name::leader_only, Rest...> == 0,
      "warpfold: wf::carry and wf::leader_only are for groups, not for whole arrays; those take a "
      "wf::array_carry");
  static_assert(
      !has_axis_option<Rest...>,
      "warpfold: wf::indices and the states are for calls that take views and a wf::axis");
  auto op = pick_operator(rest...);
  auto in =
      input_for<stl::conditional_t<stl::is_void_v<Named>, value_of<Out>, Named>>(given, rest...);
  using input = decltype(in);
  using named = stl::conditional_t<stl::is_same_v<input, In>, Named, value_of<input>>;
  using acc =
      typename accumulator<named, decltype(op), value_of<input>, value_of<Out>,
                           init_to_hold<typename init_type<init_among<Rest...>>::type>>::type;
  auto math = make_math<acc>(op);
  auto init = make_init<decltype(math)>(detail::pick_init(rest...));
  auto count = pick_count(rest...);
  constexpr bool reversed = count_of<option_name::reverse, Rest...> != 0;
  if constexpr (is_integer<decltype(count)>) {
    return sequence<decltype(math), input, decltype(init), none, reversed>{
        in, int64_t(count), init, {}, math};
  } else {
    return sequence<decltype(math), input, decltype(init), decltype(count), reversed>{in, n, init,
                                                                                      count, math};
  }
}

/// `n` is the call's length, which a wf::valid on the host has already shortened to items.capacity.
template <class Sequence, class... Rest>
status check_sequence(const Sequence& items, int64_t n, const Rest&... rest) {
  const long long capacity = items.capacity;
  const long long length = n;
  if (n < 0) return failure(errc::invalid_argument, "the length is negative: %lld", length);
  if (capacity < 0 || capacity > length) {
    return failure(errc::invalid_argument,
                   "the valid count %lld is not between 0 and the length %lld", capacity, length);
  }
  constexpr uint64_t indices = most_indices<typename Sequence::input_type>;
  if (indices != 0 && uint64_t(capacity) > indices) {
    return failure(errc::invalid_argument,
                   "the index of the result cannot count %lld items; use a wf::indexed<T, int64_t>",
                   capacity);
  }
  return check_policy(pick_policy(rest...));
}

/// For the calls that write a result even when there are no items.
template <class Sequence, class... Rest>
status check_has_result(const Sequence& items) {
  if constexpr (!has_start<Sequence, Rest...>) {
    static_assert(!is_given<decltype(items.count)>,
                  "warpfold: a count from the device may be 0, so this operator needs an init");
    if (items.capacity == 0) {
      return invalid_argument(
          "there are no items, and the operator has no known identity; give an init");
    }
  }
  return {};
}

}  // namespace warpfold::detail
