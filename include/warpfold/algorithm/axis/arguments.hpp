// What every call along an axis shares: its options, and the way to a backend.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/axis/cpu.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
#include <warpfold/algorithm/axis/launch.hpp>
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

/// `call` has all its arrays. `calls` is its class in the tuning tables, but for the layout.
template <class Form, class Backend>
status run_lines(Backend& on, formula_call& call,
                 [[maybe_unused]] const line_fold<typename Form::formula>& fold,
                 [[maybe_unused]] call_class calls = {}) {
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
    if (call.offsets.is_given()) WF_DETAIL_TRY(check_offsets_now(lines.offsets(), false));
    return on_cpu::line_folder<typename Form::math>(lines, Form::kind,
                                                    on_cpu::access_for<Form>(lines, fold.formula),
                                                    fold.init, fold.op, on.threads())
        .run(driver<Backend>::team(on));
  }
}

}  // namespace detail
}  // namespace warpfold
