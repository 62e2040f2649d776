// What every call along an axis shares: its options, and the way to a backend.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/axis/checks.hpp>
#include <warpfold/algorithm/axis/cpu.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
#include <warpfold/algorithm/axis/plan.hpp>
#include <warpfold/algorithm/axis/tuning.hpp>
#include <warpfold/algorithm/launch_tiles.hpp>
#include <warpfold/runtime/arrays/view.hpp>
#include <warpfold/runtime/fault_report.hpp>

namespace warpfold {

/// The axis that a call works along. A negative one counts from the last.
struct WF_VERSIONED axis {
  explicit constexpr axis(std::int64_t which) : index(which) {}

  std::int64_t index;
};

namespace detail {

template <class Array>
strided array_to_read(const char* name, const Array& array) {
  static_assert(is_shaped<Array>,
                "warpfold: along an axis, every array is a wf::view or an mdspan");
  static_assert(moves_as_bytes<item_of<Array>> && sizeof(item_of<Array>) <= max_item_bytes,
                "warpfold: an item must be trivially copyable, and no larger than 256 bytes");
  if constexpr (is_shaped<Array>) {
    return untyped(name, detail::view_of(array));
  } else {
    return {};  // so that no second error follows from the first
  }
}

template <class Array>
strided array_to_write(const char* name, const Array& array) {
  static_assert(!stl::is_const_v<typename element_of<Array>::type>,
                "warpfold: the output must have items that can be written");
  return array_to_read(name, array);
}

template <class A, class B>
inline constexpr bool have_same_values = holds<A, B>() && holds<B, A>();

template <class Option>
inline constexpr bool cuts_at_offsets = false;
template <class Offset>
inline constexpr bool cuts_at_offsets<offsets_option<Offset>> = true;

/// A call with the options that have no array: wf::reverse, wf::by_offsets and wf::policy.
template <class... Rest>
line_call begin_line_call(line_kind kind, axis along, const Rest&... rest) {
  static_assert(count_of<option_name::valid, Rest...> + count_of<option_name::carry, Rest...> +
                        count_of<option_name::leader_only, Rest...> ==
                    0,
                "warpfold: wf::valid, wf::carry and wf::leader_only do not apply along an axis");
  static_assert(count_of<option_name::segment_count, Rest...> +
                        count_of<option_name::segment_keys, Rest...> ==
                    0,
                "warpfold: along an axis, segments are given by offsets only");
  line_call call;
  call.kind = kind;
  call.axis = along.index;
  call.is_reverse = count_of<option_name::reverse, Rest...> != 0;
  call.chosen = pick_policy(rest...);
  if constexpr (count_of<option_name::segments, Rest...> != 0) {
    const auto cuts = detail::pick<option_name::segments>(rest...);
    static_assert(cuts_at_offsets<stl::remove_const_t<decltype(cuts)>>,
                  "warpfold: along an axis, segments are given by offsets only");
    call.offsets = untyped("the offsets", view(cuts.at, {add(cuts.segments, int64_t{1})}));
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

/// An array of inits, from a view, an mdspan or a wf::from_device.
template <class Init>
strided array_of_starts(const char* name, [[maybe_unused]] const Init& init) {
  if constexpr (is_stored<Init>) {
    return untyped(name, view(init.at, {}));
  } else if constexpr (is_shaped<Init>) {
    return array_to_read(name, init);
  } else {
    return {};
  }
}

template <class Form, line_kind Kind, class Backend>
status run_lines(Backend& on, line_call& call,
                 [[maybe_unused]] const prefix<typename Form::value>& init,
                 [[maybe_unused]] const typename Form::math& math) {
  WF_DETAIL_TRY(check_lines_on(on, call));
  if (has_nothing_to_write(call)) return {};
  [[maybe_unused]] const line_set lines = lines_of(call);
  if constexpr (driver<Backend>::runs_kernels) {
    constexpr line_sizes sizes = sizes_of<Form>(Kind);
    const device_traits& device = driver<Backend>::traits(on);
    const table_entry* const entry = entry_for(device, kind_of_lines<Form>(Kind), lines, sizes);
    line_plan plan;
    WF_DETAIL_TRY(plan_lines(lines, sizes, device, over_entry(call.chosen, entry), plan));
    WF_DETAIL_TRY(give_board(on, plan));
    if (call.offsets.is_given()) {
      WF_DETAIL_TRY(driver<Backend>::faults(on, plan.schedule.check.faults));
    }
    return driver<Backend>::launch(on, plan.shape,
                                   line_kernel<Form, Kind>{plan.schedule, init, math});
  } else if constexpr (hw::device_pass) {
    return {};  // that pass would refuse a host-only operator
  } else {
    if (call.offsets.is_given()) WF_DETAIL_TRY(check_offsets_now(lines.offsets(), false));
    return on_cpu::line_folder<typename Form::math>(lines, Kind, on_cpu::access_for<Form>(), init,
                                                    math, on.threads())
        .run(driver<Backend>::team(on));
  }
}

}  // namespace detail
}  // namespace warpfold
