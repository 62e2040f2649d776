// Reads a call that has a carry, staging or shards among its options.
#pragma once

#include <warpfold/algorithm/carry/sharded.hpp>

namespace warpfold::detail {

template <class Backend, class... Rest>
using if_stateful_call =
    stl::enable_if_t<(is_stateful<std::decay_t<Rest>> || ...), if_backend<Backend>>;

/// The friend of the stateful options. Each keeps its State in `state_`.
struct option_access {
  template <class Option>
  static auto& state_of(Option& option) {
    return option.state_;
  }
};

template <class State>
struct state_reference {
  State* state;
};
template <class State>
inline constexpr option_name name_of<state_reference<State>> = State::name;

/// A call keeps a pointer to a stateful option's state, and a copy of any other argument.
template <class Argument>
auto refer_to_state(Argument&& argument) {
  using plain = std::decay_t<Argument>;
  if constexpr (is_stateful<plain>) {
    auto& state = option_access::state_of(const_cast<plain&>(argument));
    using state_type = stl::remove_reference_t<decltype(state)>;
    static_assert(
        stl::is_same_v<Argument, plain&> ||
            (stl::is_same_v<Argument, plain> && state_type::name != option_name::array_carry),
        "warpfold: a call changes its carry, staging or shards, so none may be const, and "
        "a carry must be a variable");
    return state_reference<state_type>{&state};
  } else {
    return plain(argument);
  }
}

/// A carry's type is the accumulator, and it has the init.
template <class Named, class Out, class In, class... Rest>
auto make_carried_sequence(const In& in, int64_t n, const Rest&... rest) {
  if constexpr (count_of<option_name::array_carry, Rest...> == 0) {
    return make_sequence<Named, Out>(in, n, rest...);
  } else {
    auto& carry = *detail::pick<option_name::array_carry>(rest...).state;
    using carry_type = stl::remove_reference_t<decltype(carry)>;
    using acc = stl::conditional_t<stl::is_void_v<Named>, typename carry_type::accumulator, Named>;
    auto items = make_sequence<acc, Out>(in, n, rest...);
    constexpr bool fits = stl::is_same_v<decltype(items.math), typename carry_type::math>;
    constexpr bool has_init = is_given<init_among<Rest...>>;
    static_assert(fits,
                  "warpfold: the carry must be a wf::array_carry<T, Op> of this call's accumulator "
                  "and operator");
    static_assert(!has_init, "warpfold: with a carry, init goes to the carry's constructor");
    if constexpr (fits && !has_init) items.init = carry.start;
    return items;
  }
}

template <fold_kind Kind, class Sequence, class Out, class... Rest>
auto make_part_call(const Sequence& items, const Out& out, const Rest&... rest) {
  using acc = typename Sequence::math_type::accumulator;
  constexpr bool has_total = count_of<option_name::total, Rest...> != 0;
  auto staging = detail::pick<option_name::staging>(rest...);
  using staging_type = decltype(staging);
  static_assert(!is_given<staging_type> ||
                    (stl::is_pointer_v<typename Sequence::input_type> && stl::is_pointer_v<Out>),
                "warpfold: wf::host_staging copies arrays, so it takes pointers and not iterators");
  if constexpr (Kind == fold_kind::reduce) {
    static_assert(!has_total,
                  "warpfold: wf::total is for scans; a reduction's result is its total");
    return part_call<Kind, Sequence, none, Out, staging_type>{
        items, {}, {out, true, true}, pick_policy(rest...), staging};
  } else {
    using total = stl::conditional_t<has_total, decltype(pick_total<acc>(rest...)), acc*>;
    final_fold<total> ending{nullptr, has_total, false};
    if constexpr (has_total) ending.at = pick_total<acc>(rest...);
    return part_call<Kind, Sequence, Out, total, staging_type>{items, out, ending,
                                                               pick_policy(rest...), staging};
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
  auto call = make_part_call<Kind>(items, out, rest...);
  call.ending.is_wanted = call.ending.is_wanted && has_result;

  const status checked = check_sequence(items, n, rest...);
  if constexpr (has_shards) {
    auto& engine = *detail::pick<option_name::shards>(rest...).state;
    return run_sharded<decltype(pick_operator(rest...))>(on, engine, call, checked);
  } else if constexpr (has_carry) {
    WF_DETAIL_TRY(checked);
    return continue_carry(on, *detail::pick<option_name::array_carry>(rest...).state, call);
  } else {
    WF_DETAIL_TRY(checked);
    call.staging.state->own_carry.last = 0;
    return continue_carry(on, call.staging.state->own_carry, call);
  }
}

template <class Backend, class In, class... Rest>
status summarize([[maybe_unused]] Backend& on, [[maybe_unused]] const In& in,
                 [[maybe_unused]] int64_t n, [[maybe_unused]] const Rest&... rest) {
  using option = decltype(detail::pick<option_name::array_carry>(rest...));
  static_assert(is_given<option>, "warpfold: wf::summarize needs a wf::array_carry");
  if constexpr (is_given<option>) {
    typename stl::remove_pointer_t<decltype(option::state)>::accumulator* const no_result = nullptr;
    return stateful_call<fold_kind::reduce, void>(on, in, no_result, false, n, rest...);
  } else {
    return {};
  }
}

}  // namespace warpfold::detail
