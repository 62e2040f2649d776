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

/// Several axes that a call works along, as if they were one with its items in C order. The order
/// in which they are listed does not matter.
class WF_VERSIONED axes {
 public:
  template <class... Integers>
  explicit axes(const Integers&... which) : listed(which...) {}

  detail::index_list listed;
};

/// All of the input's axes, in the same way.
struct WF_VERSIONED all_axes_t{};
inline constexpr all_axes_t all_axes{};

namespace detail {

template <class Along>
using if_axes = stl::enable_if_t<is_one_of<Along, axis, axes, all_axes_t>, int>;

/// A call that has its input but no axes yet.
inline status give_axes(formula_call& call, axis along) {
  call.axis = along.index;
  return {};
}
inline status give_axes(formula_call& call, all_axes_t /*along*/) {
  call.axis = clamped(call.input().rank, 1, max_rank) - 1;
  call.outer_axes = (1U << call.axis) - 1;
  return {};
}
inline status give_axes(formula_call& call, const axes& along) {
  WF_DETAIL_TRY(check_view(call.input()));
  int64_t listed[max_rank];
  const int count = along.listed.copy_to(listed);
  if (count == 0 || count > max_rank) {
    return failure(errc::invalid_argument, "wf::axes lists %d axes, and takes 1 to %d", count,
                   max_rank);
  }
  unsigned set = 0;
  for (int i = 0; i < count; ++i) {
    WF_DETAIL_TRY(check_axis(call.input(), listed[i]));
    if (is_in(set, int(listed[i]))) {
      return failure(errc::invalid_argument, "wf::axes lists axis %" PRId64 " twice", listed[i]);
    }
    set |= 1U << listed[i];
  }
  call.axis = hw::highest_bit(set);
  call.outer_axes = set ^ 1U << call.axis;
  return {};
}

struct segmented_axis : axis {};

/// index.hpp has the run_form of these.
template <class Option>
struct gathered_axis : axis {
  Option by{};
};
template <class Along>
inline constexpr bool is_gathered_axis = false;
template <class Option>
inline constexpr bool is_gathered_axis<gathered_axis<Option>> = true;

/// Until it runs, a call keeps its axes as they were written, since their type chooses the kernels.
template <class Along>
struct line_call : formula_call {
  Along along;
};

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
template <class Formula, class Along, class... Rest>
auto begin_line_call(const Along& along, const Rest&... rest) {
  static_assert(stl::is_same_v<Along, axis> || count_of<option_name::segments, Rest...> == 0,
                "warpfold: segments lie along one wf::axis");
  static_assert(count_of<option_name::valid, Rest...> + count_of<option_name::carry, Rest...> +
                        count_of<option_name::leader_only, Rest...> ==
                    0,
                "warpfold: wf::valid, wf::carry and wf::leader_only do not apply along an axis");
  static_assert(count_of<option_name::segment_count, Rest...> +
                        count_of<option_name::segment_keys, Rest...> ==
                    0,
                "warpfold: along an axis, segments are given by offsets only");
  constexpr bool has_segments = count_of<option_name::segments, Rest...> != 0;
  using option = decltype(detail::pick<option_name::segments>(rest...));
  using segmented = stl::conditional_t<gathers<option>, gathered_axis<option>, segmented_axis>;
  line_call<stl::conditional_t<has_segments && stl::is_same_v<Along, axis>, segmented, Along>> call{
      formula_call(Formula::declared), {along}};
  call.is_reverse = count_of<option_name::reverse, Rest...> != 0;
  call.chosen = pick_policy(rest...);
  if constexpr (gathers<option>) {
    static_assert(count_of<option_name::reverse, Rest...> == 0,
                  "warpfold: a reduction by index does not take that option");
    call.along.by = detail::pick<option_name::segments>(rest...);
  } else if constexpr (has_segments) {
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
status fold_on_cpu([[maybe_unused]] Backend& on, [[maybe_unused]] const formula_call& call,
                   [[maybe_unused]] const line_fold<typename Form::formula>& fold) {
  if constexpr (hw::device_pass) {
    return {};  // that pass would refuse a host-only operator
  } else {
    constexpr bool scans = Form::kind != line_kind::reduce;
    const line_set lines = lines_of(call);
    return on_cpu::fold_lines<scans>(driver<Backend>::team(on), lines, Form::kind,
                                     on_cpu::access_for<Form>(lines, fold.formula), fold.init,
                                     fold.op);
  }
}

/// More kernels take longer to compile, so a C++ call has them only for the commonest folds.
template <class Form>
inline constexpr bool is_common_fold = Form::math::is_plain && sizeof(typename Form::value) <= 4 &&
                                       is_number<typename Form::template type<main_input>>;

template <class Form>
inline constexpr bool is_worth_lane_kernels =
    reduces_in_lanes(Form::formula::declared, Form::sizes) && is_common_fold<Form>;

template <class Form>
inline constexpr bool is_worth_segment_tiles =
    fits_segment_tiles(Form::formula::declared, Form::sizes) && is_common_fold<Form>;

/// The Calls of launch_lines, for one `kind` of them.
template <class Form>
constexpr unsigned calls_to_compile(unsigned kind) {
  const bool fits_threads = direct_sizes(Form::sizes, thread_work::single_part).exists();
  const bool has_tiles = kind == by_segments && is_worth_segment_tiles<Form>;
  const bool fits_columns = kind == along_one_axis && fits_column_kernels(Form::sizes);
  const unsigned in_threads =
      kind | (is_worth_lane_kernels<Form> ? +in_lanes : 0U) | (fits_columns ? +in_columns : 0U) |
      (is_common_fold<Form> ? +in_all_columns : 0U) | (has_tiles ? +in_segment_tiles : 0U);
  return fits_threads ? in_threads : 0;
}

template <class Form, class Backend, class Along,
          stl::enable_if_t<!is_gathered_axis<Along>, int> = 0>
status run_form(Backend& on, line_call<Along>& call,
                [[maybe_unused]] const line_fold<typename Form::formula>& fold,
                [[maybe_unused]] call_class calls) {
  constexpr bool is_reduction = Form::kind == line_kind::reduce;
  call.kind = Form::kind;
  call.takes_any_order = is_reduction && Form::formula::takes_any_order;
  WF_DETAIL_TRY(give_axes(call, call.along));
  WF_DETAIL_TRY(check_lines(call));
  WF_DETAIL_TRY(check_reachable(on, call));
  if (has_nothing_to_write(call)) return {};
  if constexpr (driver<Backend>::runs_kernels) {
    constexpr bool is_joined = !stl::is_convertible_v<Along, axis>;
    using form = stl::conditional_t<is_joined, joined_form<Form>, Form>;
    const auto launch = [&](auto by, const launch_shape& shape, const auto& job) {
      return driver<Backend>::launch(on, shape, typename decltype(by)::template of<form>{job});
    };
    constexpr unsigned kind = stl::is_same_v<Along, axis> ? along_one_axis
                              : !is_joined                ? by_segments
                              : is_reduction              ? joined_reductions
                                                          : joined_scans;
    return launch_lines<calls_to_compile<Form>(kind)>(on, call, fold, calls, launch);
  } else {
    if (call.offsets.is_given()) WF_DETAIL_TRY(check_offsets_now(offsets_of(call), false));
    return fold_on_cpu<Form>(on, call, fold);
  }
}

template <class F, class... Arrays>
struct element_of<mapped<F, Arrays...>> {
  using type = const map_result<F, item_of<Arrays>...>;
};

template <class Inner, line_kind Kind, class... Types, class Backend, class Along, class F,
          class First, class... Views, class Start, int... Later>
status run_mapped(Backend& on, line_call<Along>& call, const mapped<F, First, Views...>& in,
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
template <class Formula, line_kind Kind, class... Types, class Backend, class Along, class In,
          class Init>
status run_lines(Backend& on, line_call<Along>& call, const In& in, const Init& init,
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
template <class Formula, class Backend, class In, class Out, class Along, class... Options>
status reduce_lines(Backend& on, const In& in, const Out& out, const Along& along,
                    const Options&... options) {
  static_assert(((takes<Formula, Options> || name_of<Options> == option_name::segments ||
                  name_of<Options> == option_name::policy) &&
                 ...),
                "warpfold: this call does not take that option");
  static_assert((((takes<Formula, Options> ? times_given<Options, Options...>
                                           : count_of<name_of<Options>, Options...>) == 1) &&
                 ...),
                "warpfold: an option is given twice");
  auto call = begin_line_call<Formula>(along, options...);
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
