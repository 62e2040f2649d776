// Reads a call that has a carry, staging or shards among its options.
#pragma once

#include <warpfold/algorithm/carry/sharded.hpp>

namespace warpfold::detail {

template <class Backend, class... Rest>
using if_stateful_call =
    stl::enable_if_t<(is_stateful<std::decay_t<Rest>> || ...), if_backend<Backend>>;

/// Every other argument is taken by value.
template <class Argument>
auto refer_to_state(Argument&& argument) {
  using plain = std::decay_t<Argument>;
  if constexpr (is_stateful<plain>) {
    constexpr bool may_be_temporary = referred_as<plain> != option_name::array_carry;
    static_assert(
        stl::is_same_v<Argument, plain&> || (may_be_temporary && stl::is_same_v<Argument, plain>),
        "warpfold: a call changes its carry, staging or shards, so none may be const, and "
        "a carry must be a variable");
    return object_option<referred_as<plain>, plain>{const_cast<plain*>(&argument)};
  } else {
    return plain(argument);
  }
}

template <option_name Name, class... Rest>
auto state_among([[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<Name, Rest...> == 0) {
    return none{};
  } else {
    return &option_access::state_of(*detail::pick<Name>(rest...).object);
  }
}

/// A carry's type is the accumulator, and it has the init.
template <class Named, class Out, class In, class... Rest>
auto make_carried_sequence(const In& in, int64_t n, const Rest&... rest) {
  if constexpr (count_of<option_name::array_carry, Rest...> == 0) {
    return make_sequence<Named, Out>(in, n, rest...);
  } else {
    auto& carry = *detail::pick<option_name::array_carry>(rest...).object;
    using carry_type = stl::remove_reference_t<decltype(carry)>;
    using acc = stl::conditional_t<stl::is_void_v<Named>, typename carry_type::value_type, Named>;
    auto items = make_sequence<acc, Out>(in, n, rest...);
    constexpr bool fits =
        stl::is_same_v<decltype(items.math), typename option_access::carried<carry_type>::math>;
    constexpr bool has_init = is_given<init_among<Rest...>>;
    static_assert(fits,
                  "warpfold: the carry must be a wf::array_carry<T, Op> of this call's accumulator "
                  "and operator");
    static_assert(!has_init, "warpfold: with a carry, init goes to the carry's constructor");
    if constexpr (fits && !has_init) items.init = option_access::start_of(carry);
    return items;
  }
}

template <fold_kind Kind, class Sequence, class Out, class... Rest>
auto make_stretch(const Sequence& items, const Out& out, const Rest&... rest) {
  using acc = typename Sequence::math_type::accumulator;
  constexpr bool has_total = count_of<option_name::total, Rest...> != 0;
  auto staging = state_among<option_name::staging>(rest...);
  using staging_type = decltype(staging);
  static_assert(!is_given<staging_type> ||
                    (stl::is_pointer_v<typename Sequence::input_type> && stl::is_pointer_v<Out>),
                "warpfold: wf::host_staging copies arrays, so it takes pointers and not iterators");
  if constexpr (Kind == fold_kind::reduce) {
    static_assert(!has_total,
                  "warpfold: wf::total is for scans; a reduction's result is its total");
    return stretch<Kind, Sequence, none, Out, staging_type>{
        items, {}, {out, true, true}, pick_policy(rest...), staging};
  } else {
    auto total = [&] {
      if constexpr (has_total) {
        return pick_total<acc>(rest...);
      } else {
        return static_cast<acc*>(nullptr);
      }
    }();
    return stretch<Kind, Sequence, Out, decltype(total), staging_type>{
        items, out, {total, has_total, false}, pick_policy(rest...), staging};
  }
}

/// Without `has_result`, a reduction only adds to its carry.
template <fold_kind Kind, class Named, class Backend, class In, class Out, class... Rest>
status stateful_call(Backend& on, const In& in, const Out& out, bool has_result, int64_t n,
                     const Rest&... rest) {
  constexpr bool has_carry = count_of<option_name::array_carry, Rest...> != 0;
  constexpr bool has_shards = count_of<option_name::shards, Rest...> != 0;
  static_assert(!has_carry || !has_shards,
                "warpfold: a sharded call is a whole sequence, and takes no carry");
  static_assert(!has_segment_option<Rest...>,
                "warpfold: a call by segments takes no carry, staging or shards");
  // A carry has checked its own type and operator.
  constexpr bool is_refused =
      !stl::conditional_t<has_carry, order_check<first_positional<Rest...>>,
                          array_operator_check<Named, In, Out, Rest...>>::passes;
  auto items = make_carried_sequence<Named, Out>(in, n, rest...);
  static_assert(!is_given<decltype(items.count)>,
                "warpfold: with a carry, staging or shards, wf::valid takes a count on the host");
  static_assert(
      is_refused || Kind != fold_kind::exclusive_scan || has_carry ||
          has_start<decltype(items), Rest...>,
      "warpfold: this operator has no known identity, so an exclusive scan needs an init");
  auto call = make_stretch<Kind>(items, out, rest...);
  call.ending.is_wanted = call.ending.is_wanted && has_result;

  const status checked = check_sequence(items, n, rest...);
  if constexpr (has_shards) {
    auto& engine = *state_among<option_name::shards>(rest...);
    return run_sharded<Kind, decltype(pick_operator(rest...))>(on, engine, call, checked);
  } else if constexpr (has_carry) {
    WF_DETAIL_TRY(checked);
    return continue_carry<Kind>(on, *state_among<option_name::array_carry>(rest...), call);
  } else {
    WF_DETAIL_TRY(checked);
    carry_state& carry = call.staging->own_carry;
    carry.last = 0;
    return continue_carry<Kind>(on, carry, call);
  }
}

template <class Backend, class In, class... Rest>
status summarize([[maybe_unused]] Backend& on, [[maybe_unused]] const In& in,
                 [[maybe_unused]] int64_t n, [[maybe_unused]] const Rest&... rest) {
  using option = decltype(detail::pick<option_name::array_carry>(rest...));
  static_assert(is_given<option>, "warpfold: wf::summarize needs a wf::array_carry");
  if constexpr (is_given<option>) {
    typename option::object_type::value_type* const no_result = nullptr;
    return stateful_call<fold_kind::reduce, void>(on, in, no_result, false, n, rest...);
  } else {
    return {};
  }
}

}  // namespace warpfold::detail
