// Reads the arguments of a selection, checks them, and hands it to its backend.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/select/cpu.hpp>
#include <warpfold/algorithm/select/kernel.hpp>
#include <warpfold/algorithm/select/plan.hpp>

namespace warpfold::detail {

struct count_option {
  void* at;
  size_t bytes;
  uint64_t highest;
};
template <>
inline constexpr option_name name_of<count_option> = option_name::count;

template <class Sequence, class Test, class Out, class Others>
inline constexpr bool calls_through_pointer<select_job<Sequence, Test, Out, Others>> =
    calls_through_pointer<Test>;
template <class Predicate>
inline constexpr bool calls_through_pointer<predicate_test<Predicate*>> = true;
template <class Equal>
inline constexpr bool calls_through_pointer<change_test<Equal*>> = true;

template <class Predicate>
auto test_for(const Predicate& predicate) {
  static_assert(name_of<Predicate> == option_name::positional,
                "warpfold: after the length comes a predicate or wf::by_flags, and then options");
  return predicate_test<Predicate>{predicate};
}
template <class Flags>
auto test_for(const flags_option<Flags>& option) {
  auto flags = detail::unwrap_input(option.at);
  static_assert(is_given<value_of<decltype(flags)>> && is_indexable<decltype(flags)>,
                "warpfold: flags must be a pointer, or a random-access iterator with a value_type");
  return flags_test<decltype(flags)>{flags};
}

/// How many results there will be is not known yet, so only the first of each output is checked.
/// But if the `others_follow` the kept items, the one output takes them all.
template <class Backend, class Job>
status check_select_memory(Backend& on, const Job& job, const region& count, bool others_follow) {
  const int64_t n = job.items.capacity;
  const auto sure = lesser<int64_t>(n, 1);
  const region input = region_of("the input", job.items.in, n);
  const region valid = region_of("the valid count", job.items.count);
  const region out = region_of("the output", job.out, others_follow ? n : sure);
  const region others = region_of("the second output", job.others, others_follow ? 0 : sure);
  region flags{"the array of flags"};
  if constexpr (is_flags_test<typename Job::test_type>) {
    flags = region_of(flags.name, job.test.at, n);
    WF_DETAIL_TRY(check_mapped(on, flags.name, job.test.at, n, {}, {out, others, count}));
  }
  WF_DETAIL_TRY(check_regions(on, {input, flags, valid, out, others, count}));
  WF_DETAIL_TRY(check_apart(out, {flags, valid, others, count}));
  WF_DETAIL_TRY(check_apart(others, {input, flags, valid, count}));
  WF_DETAIL_TRY(check_apart(count, {input, flags, valid}));
  if (others_follow) {
    WF_DETAIL_TRY(check_apart(out, {input}));
    return check_mapped(on, input.name, job.items.in, n, {}, {out, count});
  }
  WF_DETAIL_TRY(check_in_place_or_apart(input, out));
  // A map's function could give another item before a tile, once that has been overwritten.
  if (is_change_test<typename Job::test_type>) {
    return check_mapped(on, input.name, job.items.in, n, {}, {out, count});
  }
  return check_mapped(on, input.name, job.items.in, n, out, {others, count});
}

template <class Backend, class Job>
status run_select(Backend& on, Job job, bool others_follow, [[maybe_unused]] const policy& asked) {
  if constexpr (driver<Backend>::runs_kernels) {
    using kernel = select_kernel<Job>;
    using layout = typename kernel::layout;
    const select_problem problem{job.items.capacity,
                                 layout::item_bytes,
                                 size_t(layout::buffer_bytes()),
                                 select_source<Job>::flag_bytes,
                                 others_follow,
                                 asked};
    return launch_select(on, problem, job.pass,
                         [&](const auto& shape, const auto& schedule, const select_pass& pass) {
                           job.pass = pass;
                           return driver<Backend>::launch(on, shape, kernel{schedule, job});
                         });
  } else if constexpr (hw::device_pass) {
    return {};  // that pass would refuse a host-only predicate
  } else {
    return on_cpu::select_items(driver<Backend>::team(on), job, others_follow);
  }
}

template <class In, class... Rest>
auto make_items_to_select(const In& in, int64_t n, const Rest&... rest) {
  static_assert(is_given<value_of<In>> && is_indexable<In>,
                "warpfold: the input must be a pointer to items, or a random-access iterator with "
                "a value_type");
  static_assert(moves_as_bytes<value_of<In>> && sizeof(value_of<In>) <= max_item_bytes,
                "warpfold: the items must be trivially copyable, and at most 256 bytes");
  auto count = pick_count(rest...);
  if constexpr (is_integer<decltype(count)>) {
    return items_to_select<In>{in, int64_t(count), {}, {}, {}};
  } else {
    return items_to_select<In, decltype(count)>{in, n, {}, count, {}};
  }
}

/// Positional is how many of the Rest are not options.
template <int Positional, class Backend, class In, class Out, class Others, class Test,
          class... Rest>
status call_select(Backend& on, const In& in, const Out& out, const Others& others,
                   bool others_follow, int64_t n, const Test& test, const Rest&... rest) {
  constexpr int counts = count_of<option_name::count, Rest...>;
  static_assert(Positional + int{counts != 0} + int{count_of<option_name::valid, Rest...> != 0} +
                        int{count_of<option_name::policy, Rest...> != 0} ==
                    sizeof...(Rest),
                "warpfold: the options of a selection are wf::count, wf::valid and wf::policy, "
                "each at most once");
  require_output<Out>();
  if constexpr (is_given<Others>) require_output<Others>();
  const auto items = make_items_to_select(in, n, rest...);
  WF_DETAIL_TRY(check_sequence(items, n, rest...));

  select_pass pass{items.capacity, {}};
  region count{"the count"};
  if constexpr (counts != 0) {
    const count_option given = detail::pick<option_name::count>(rest...);
    if (uint64_t(items.capacity) > given.highest) {
      return invalid_argument("wf::count points to an integer that cannot count " +
                              std::to_string(items.capacity) + " items; use one of 64 bits");
    }
    pass.count = {given.at, given.bytes == sizeof(int64_t)};
    count = {count.name, given.at, 1, given.bytes, given.bytes};
  }
  const select_job<stl::remove_const_t<decltype(items)>, Test, Out, Others> job{items, test, out,
                                                                                others, pass};
  WF_DETAIL_TRY(check_select_memory(on, job, count, others_follow));
  if (items.capacity == 0 && counts == 0) return {};
  return run_select(on, job, others_follow, pick_policy(rest...));
}

}  // namespace warpfold::detail
