// What every call along an axis shares: its options, and the way to a backend.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/axis/cpu.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
#include <warpfold/algorithm/axis/launch.hpp>
#include <warpfold/algorithm/axis/mapped.hpp>
#include <warpfold/runtime/arrays/options.hpp>
#include <warpfold/runtime/fault_report.hpp>

namespace warpfold {

/// The axis that a call works along. A negative one counts from the last.
struct WF_VERSIONED axis {
  explicit constexpr axis(std::int64_t which) : index(which) {}

  std::int64_t index;
};

namespace detail {

/// wf::indices, wf::initial_state or wf::final_state.
template <option_name Name, class Value>
struct axis_option {
  Value value;
};
template <option_name Name, class Value>
inline constexpr option_name name_of<axis_option<Name, Value>> = Name;

/// The value of that option, or none.
template <option_name Name, class... Rest>
auto pick_value([[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<Name, Rest...> == 0) {
    return none{};
  } else {
    return detail::pick<Name>(rest...).value;
  }
}

template <class A, class B>
inline constexpr bool have_same_values = holds<A, B>() && holds<B, A>();

template <class Option>
inline constexpr bool gives_offsets = false;
template <class Offset>
inline constexpr bool gives_offsets<offsets_option<Offset>> = true;

/// A call with the options that have no array: wf::reverse, wf::by_offsets and wf::policy.
template <class Formula, class... Rest>
formula_call begin_line_call(axis along, const Rest&... rest) {
  static_assert(count_of<option_name::valid, Rest...> + count_of<option_name::carry, Rest...> +
                        count_of<option_name::leader_only, Rest...> ==
                    0,
                "warpfold: wf::valid, wf::carry and wf::leader_only do not apply along an axis");
  static_assert(count_of<option_name::segment_count, Rest...> +
                        count_of<option_name::segment_keys, Rest...> ==
                    0,
                "warpfold: along an axis, segments are given by offsets only");
  formula_call call(Formula::declared);
  call.axis = along.index;
  call.is_reverse = count_of<option_name::reverse, Rest...> != 0;
  call.chosen = pick_policy(rest...);
  if constexpr (count_of<option_name::segments, Rest...> != 0) {
    const auto segments = detail::pick<option_name::segments>(rest...);
    static_assert(gives_offsets<stl::remove_const_t<decltype(segments)>>,
                  "warpfold: along an axis, segments are given by offsets only");
    call.offsets = untyped("the offsets", view(segments.at, {add(segments.segments, int64_t{1})}));
  }
  return call;
}

/// The type of an init's items, however it is given.
template <class Init, bool = is_shaped<Init>>
struct start_type : init_type<Init> {};
template <class Init>
struct start_type<Init, true> {
  using type = item_of<Init>;
};

/// Gives the formula's array of inits a view, an mdspan or a wf::from_device. Returns the prefix
/// that a sequence starts from otherwise.
template <class Formula, class Init>
auto give_init([[maybe_unused]] formula_call& call, [[maybe_unused]] const Init& init) {
  using start = prefix<typename Formula::math::value>;
  if constexpr (is_stored<Init>) {
    give_array<Formula, Formula::init>(call, view(init.at, {}));
  } else if constexpr (is_shaped<Init>) {
    give_array<Formula, Formula::init>(call, init);
  } else if constexpr (is_given<Init> && !hw::device_pass) {
    return start{Formula::lift_init(init), false};
  }
  return start{make_init<typename Formula::math>(none{})};
}

template <class Form, class Backend>
status run_form(Backend& on, formula_call& call,
                [[maybe_unused]] const line_fold<typename Form::formula>& fold,
                [[maybe_unused]] call_class calls) {
  call.kind = Form::kind;
  WF_DETAIL_TRY(check_lines(call));
  WF_DETAIL_TRY(check_reachable(on, call));
  if (has_nothing_to_write(call)) return {};
  if constexpr (driver<Backend>::runs_kernels) {
    return launch_lines(on, call, fold, calls, [&](const launch_shape& shape, const auto& job) {
      return driver<Backend>::launch(on, shape, line_kernel<Form>{job});
    });
  } else if constexpr (hw::device_pass) {
    return {};  // that pass would refuse a host-only operator
  } else {
    const line_set lines = lines_of(call);
    if (call.offsets.is_given()) WF_DETAIL_TRY(check_offsets_now(lines.offsets, false));
    return on_cpu::fold_lines < Form::kind !=
           line_kind::reduce > (driver<Backend>::team(on), lines, Form::kind,
                                on_cpu::access_for<Form>(lines, fold.formula), fold.init, fold.op);
  }
}

template <class F, class... Arrays>
struct element_of<mapped<F, Arrays...>> {
  using type = const map_result<F, item_of<Arrays>...>;
};

template <class Inner, line_kind Kind, class... Types, class Backend, class F, class First,
          class... Views, class Start, int... Later>
status run_mapped(Backend& on, formula_call& call, const mapped<F, First, Views...>& in,
                  const Start& start, const typename Inner::math& op,
                  stl::integer_sequence<int, 0, Later...> /*arrays*/) {
  static_assert(sizeof...(Later) < 5, "warpfold: along an axis, wf::map takes at most five views");
  static_assert(!stl::is_pointer_v<F> || !stl::is_same_v<Backend, gpu_backend>,
                "warpfold: a GPU cannot call a function by its address on the host; wrap it in a "
                "functor or a device lambda");
  using formula = mapped_formula<Inner, F, (Later - 1)...>;
  call.declared = &formula::declared;
  give_array<formula, main_input>(call, member_at<0>(in.arrays));
  (give_array<formula, int{sizeof...(Types)} + Later>(call, member_at<Later>(in.arrays)), ...);
  return run_form<line_form<formula, Kind, item_of<First>, Types..., item_of<Views>...>>(
      on, call, {start, op, {{}, in.function}}, {});
}

/// `call` has all its arrays but `in` and `init`, and the Types are those of the arrays after `in`.
/// `calls` is its class in the tuning tables, but for the layout.
template <class Formula, line_kind Kind, class... Types, class Backend, class In, class Init>
status run_lines(Backend& on, formula_call& call, const In& in, const Init& init,
                 const typename Formula::math& op = {}, [[maybe_unused]] call_class calls = {}) {
  const auto start = give_init<Formula>(call, init);
  if constexpr (is_mapped<In>) {
    return run_mapped<Formula, Kind, Types...>(on, call, in, start, op, array_indices<In>{});
  } else {
    give_array<Formula, main_input>(call, in);
    return run_form<line_form<Formula, Kind, item_of<In>, Types...>>(on, call, {start, op, {}},
                                                                     calls);
  }
}

/// For a formula whose only arrays are its input and one result for each sequence.
template <class Formula, class Backend, class In, class Out, class... Options>
status reduce_lines(Backend& on, const In& in, const Out& out, axis along,
                    const Options&... options) {
  static_assert(((takes<Formula, Options> || name_of<Options> == option_name::segments ||
                  name_of<Options> == option_name::policy) &&
                 ...),
                "warpfold: this call does not take that option");
  static_assert((((takes<Formula, Options> ? times_given<Options, Options...>
                                           : count_of<name_of<Options>, Options...>) == 1) &&
                 ...),
                "warpfold: an option is given twice");
  formula_call call = begin_line_call<Formula>(along, options...);
  give_array<Formula, main_output>(call, out);
  (give_option<Formula>(call, options), ...);
  return run_lines<Formula, line_kind::reduce, item_of<Out>>(on, call, in, none{});
}

template <class In>
auto as_line(const In& in, int64_t n) {
  static_assert(
      stl::is_pointer_v<In>,
      "warpfold: this call takes pointers, Thrust's too, vectors' iterators or a wf::map of them");
  return view(in, {n});
}
template <class F, class... Arrays, int... Index>
auto as_line(const mapped<F, Arrays...>& in, int64_t n,
             stl::integer_sequence<int, Index...> /*arrays*/) {
  return warpfold::map(in.function, detail::as_line(member_at<Index>(in.arrays), n)...);
}
template <class F, class... Arrays>
auto as_line(const mapped<F, Arrays...>& in, int64_t n) {
  return detail::as_line(in, n, indices_of<Arrays...>{});
}

/// A whole array is one line, so it has the bits that it would have along an axis.
template <class Formula, class Backend, class In, class Out, class... Options>
status reduce_as_line(Backend& on, const In& in, const Out& result, int64_t n,
                      const Options&... options) {
  static_assert(count_of<option_name::segments, Options...> == 0,
                "warpfold: with segments, this call takes views and a wf::axis");
  if (n < 0) return failure(errc::invalid_argument, "the length is negative: %" PRId64, n);
  return reduce_lines<Formula>(on, detail::as_line(detail::unwrap_input(in), n),
                               detail::as_line(detail::unwrap(result), 1), axis(0), options...);
}

}  // namespace detail
}  // namespace warpfold
