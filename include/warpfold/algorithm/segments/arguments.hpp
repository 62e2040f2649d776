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
auto marks_of(const Option& option) {
  auto marks = detail::unwrap_input(option.at);
  using marks_type = decltype(marks);
  static_assert(is_given<value_of<marks_type>> && is_indexable<marks_type>,
                "warpfold: flags and keys must be a pointer, or a random-access iterator with a "
                "value_type");
  if constexpr (is_by_keys<Option>) {
    return key_marks<marks_type, decltype(option.equal)>{marks, option.equal};
  } else {
    return flag_marks<marks_type>{marks};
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

/// Where a call with segments writes.
struct segment_outputs {
  region out, count{"the segment count"}, keys{"the output for the keys"};
};

/// Only a scan may work in place, and only on its items: a block reads the flag or the key next to
/// its own, which another block could have overwritten. `marks` are the offsets, flags or keys.
template <class Backend, class Job>
status check_segment_memory(Backend& on, const Job& job, const region& marks,
                            const segment_outputs& to) {
  const auto& items = job.items;
  const region input = region_of("the input", items.in, items.capacity);
  const region init = region_of("init", items.init);
  const region valid = region_of("the valid count", items.count);
  WF_DETAIL_TRY(check_regions(on, {input, marks, init, valid, to.out, to.count, to.keys}));
  WF_DETAIL_TRY(check_apart(to.out, {marks, init, valid}));
  if constexpr (Job::is_scan) {
    WF_DETAIL_TRY(check_in_place_or_apart(input, to.out));
    return check_mapped(on, input.name, items.in, items.capacity, to.out, {});
  } else {
    WF_DETAIL_TRY(check_apart(to.out, {input, to.count, to.keys}));
    WF_DETAIL_TRY(check_apart(to.count, {input, marks, init, valid}));
    WF_DETAIL_TRY(check_apart(to.keys, {input, marks, init, valid, to.count}));
    return check_mapped(on, input.name, items.in, items.capacity, {}, {to.out, to.count, to.keys});
  }
}

template <class Backend, class Job, class Offset>
status call_by_offsets(Backend& on, const Job& job, const offsets_option<Offset>& given,
                       const policy& chosen) {
  static_assert(!is_given<decltype(job.items.count)>,
                "warpfold: the offsets say which items take part, so wf::by_offsets takes no count "
                "from the device");
  const offset_list offsets = list_of(given, job.items.capacity, job.items.is_reverse);
  WF_DETAIL_TRY(check_segment_count(offsets));
  const region output =
      region_of("the output", job.out, Job::is_scan ? offsets.length : offsets.segments);
  WF_DETAIL_TRY(check_segment_memory(on, job, offsets_region(offsets), {output}));
  if (offsets.segments == 0 || (Job::is_scan && offsets.length == 0)) return {};
  if constexpr (is_given<decltype(job.items.count)>) {
    return {};  // so that no second error follows from the first
  } else {
    return run_by_offsets(on, job, offsets, chosen);
  }
}

template <class Backend, class Job, class Option>
status call_by_marks(Backend& on, const Job& job, const Option& given, const segment_outputs& to,
                     const policy& chosen) {
  const char* const name = is_by_keys<Option> ? "the array of keys" : "the array of flags";
  const auto marks = marks_of(given);
  const int64_t n = job.items.capacity;
  WF_DETAIL_TRY(check_segment_memory(on, job, region_of(name, marks.at, n), to));
  WF_DETAIL_TRY(check_mapped(on, name, marks.at, n, {}, {to.out, to.count, to.keys}));
  if (Job::is_scan && n == 0) return {};
  return run_by_marks(on, job, marks, chosen);
}

template <class Option>
struct segment_calls<Option, stl::enable_if_t<is_given<Option> && !gathers<Option>>> {
  template <bool Inclusive, class Backend, class Sequence, class Out, class... Rest>
  static status scan(Backend& on, const Sequence& items, const Out& out, const Rest&... rest) {
    static_assert(count_of<option_name::total, Rest...> == 0,
                  "warpfold: segments have no one wf::total; wf::reduce gives each its own");
    require_no_counts<Rest...>();
    const Option option = detail::pick<option_name::segments>(rest...);
    const scan_job<Sequence, Out, none, Inclusive> job{out, items, {}};
    if constexpr (is_by_offsets<Option>) {
      return call_by_offsets(on, job, option, pick_policy(rest...));
    } else {
      return call_by_marks(on, job, option, {region_of("the output", out, items.capacity)},
                           pick_policy(rest...));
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
      return call_by_offsets(on, reduce_job<Sequence, Out>{out, items}, option,
                             pick_policy(rest...));
    } else {
      auto count = pick_output<option_name::segment_count>(rest...);
      auto keys = pick_output<option_name::segment_keys>(rest...);
      using count_type = decltype(count);
      static_assert(!is_given<count_type> || is_integer<value_of<count_type>>,
                    "warpfold: wf::segment_count must point to an integer");
      static_assert(!is_given<decltype(keys)> || is_by_keys<Option>,
                    "warpfold: wf::segment_keys is for a reduction with wf::by_keys");
      // How many results there will be is not known yet, so only the first is checked.
      const auto sure = lesser<int64_t>(items.capacity, 1);
      segment_outputs to{region_of("the output", out, sure)};
      to.count = region_of(to.count.name, count);
      to.keys = region_of(to.keys.name, keys, sure);
      using job = marks_reduce_job<Sequence, Out, count_type, decltype(keys)>;
      return call_by_marks(on, job{out, items, count, keys}, option, to, pick_policy(rest...));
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
