// Reads the arguments of a scan or a reduction with segments, checks them, and runs it.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/segments/checks.hpp>
#include <warpfold/algorithm/segments/launch.hpp>

namespace warpfold::detail {

template <class Option>
inline constexpr bool is_by_offsets = false;
template <class Offset>
inline constexpr bool is_by_offsets<offsets_option<Offset>> = true;

template <class Option>
inline constexpr bool is_by_keys = false;
template <class Keys, class Equal>
inline constexpr bool is_by_keys<keys_option<Keys, Equal>> = true;

template <class Option>
auto cuts_of(const Option& option) {
  auto marks = detail::unwrap_input(option.at);
  using marks_type = decltype(marks);
  static_assert(is_given<value_of<marks_type>> && is_indexable<marks_type>,
                "warpfold: flags and keys must be a pointer, or a random-access iterator with a "
                "value_type");
  if constexpr (is_by_keys<Option>) {
    return key_cuts<marks_type, decltype(option.equal)>{marks, option.equal};
  } else {
    return flag_cuts<marks_type>{marks};
  }
}

/// The output that an option of that name holds, or none.
template <option_name Name, class... Rest>
auto pick_output([[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<Name, Rest...> == 0) {
    return none{};
  } else {
    auto out = detail::unwrap(detail::pick<Name>(rest...).at);
    static_assert(!stl::is_const_v<stl::remove_pointer_t<decltype(out)>>,
                  "warpfold: wf::segment_count and wf::segment_keys must point to items that can "
                  "be written");
    return out;
  }
}

template <class Sequence>
segment_regions regions_of(const Sequence& items, const region& marks, const region& output) {
  return {region_of("the input", items.in, items.capacity), marks, region_of("init", items.init),
          region_of("the valid count", items.count), output};
}

template <class Job, class Backend, class Out, class Offset>
status call_by_offsets(Backend& on, const Job& job, const Out& out, bool is_scan,
                       const offsets_option<Offset>& given, const policy& chosen) {
  static_assert(!is_given<decltype(job.items.count)>,
                "warpfold: the offsets say which items take part, so wf::by_offsets takes no count "
                "from the device");
  const offset_list offsets = list_of(given, job.items.capacity, job.items.is_reverse);
  WF_DETAIL_TRY(check_segment_count(offsets));
  const region output = region_of("the output", out, is_scan ? offsets.length : offsets.segments);
  WF_DETAIL_TRY(
      check_segment_regions(on, regions_of(job.items, offsets_region(offsets), output), is_scan));
  if (offsets.segments == 0 || (is_scan && offsets.length == 0)) return {};
  if constexpr (is_given<decltype(job.items.count)>) {
    return {};  // so that no second error follows from the first
  } else {
    return run_by_offsets<Out>(on, job, offsets, chosen);
  }
}

template <class Option>
struct segment_calls<Option, stl::enable_if_t<is_given<Option>>> {
  static constexpr const char* marks_name =
      is_by_keys<Option> ? "the array of keys" : "the array of flags";

  template <bool Inclusive, class Backend, class Sequence, class Out, class... Rest>
  static status scan(Backend& on, const Sequence& items, const Out& out, const Rest&... rest) {
    static_assert(count_of<option_name::total, Rest...> == 0,
                  "warpfold: segments have no one wf::total; wf::reduce gives each its own");
    require_no_counts<Rest...>();
    const Option option = detail::pick<option_name::segments>(rest...);
    const scan_job<Sequence, Out, none, Inclusive> job{out, items, {}};
    if constexpr (is_by_offsets<Option>) {
      return call_by_offsets(on, job, out, true, option, pick_policy(rest...));
    } else {
      const auto cuts = cuts_of(option);
      const region marks = region_of(marks_name, cuts.marks, items.capacity);
      const region output = region_of("the output", out, items.capacity);
      WF_DETAIL_TRY(check_segment_regions(on, regions_of(items, marks, output), true));
      if (items.capacity == 0) return {};
      return run_by_cuts(on, job, cuts, pick_policy(rest...));
    }
  }

  template <class Backend, class Sequence, class Out, class... Rest>
  static status reduce(Backend& on, const Sequence& items, const Out& out, const Rest&... rest) {
    const Option option = detail::pick<option_name::segments>(rest...);
    if constexpr (is_by_offsets<Option>) {
      static_assert(has_start<Sequence, Rest...>,
                    "warpfold: a segment may be empty, and this operator has no known identity, so "
                    "a reduction by offsets needs an init");
      require_no_counts<Rest...>();
      return call_by_offsets(on, reduce_job<Sequence, Out>{out, items}, out, false, option,
                             pick_policy(rest...));
    } else {
      auto count = pick_output<option_name::segment_count>(rest...);
      auto keys = pick_output<option_name::segment_keys>(rest...);
      using count_type = decltype(count);
      static_assert(!is_given<count_type> || is_integer<value_of<count_type>>,
                    "warpfold: wf::segment_count must point to an integer");
      static_assert(!is_given<decltype(keys)> || is_by_keys<Option>,
                    "warpfold: wf::segment_keys is for a reduction with wf::by_keys");
      const auto cuts = cuts_of(option);
      // How many results there will be is not known yet, so only the first is checked.
      const auto sure = lesser<int64_t>(items.capacity, 1);
      segment_regions at = regions_of(items, region_of(marks_name, cuts.marks, items.capacity),
                                      region_of("the output", out, sure));
      at.segment_count = region_of(at.segment_count.name, count);
      at.segment_keys = region_of(at.segment_keys.name, keys, sure);
      WF_DETAIL_TRY(check_segment_regions(on, at, false));
      using job = reduce_cut_job<Sequence, Out, count_type, decltype(keys)>;
      return run_by_cuts(on, job{out, items, count, keys}, cuts, pick_policy(rest...));
    }
  }

 private:
  template <class... Rest>
  static void require_no_counts() {
    static_assert(count_of<option_name::segment_count, Rest...> +
                          count_of<option_name::segment_keys, Rest...> ==
                      0,
                  "warpfold: wf::segment_count and wf::segment_keys are for a reduction with "
                  "wf::by_flags or wf::by_keys");
  }
};

}  // namespace warpfold::detail
