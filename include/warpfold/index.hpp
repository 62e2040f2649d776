// wf::bucket, and reductions whose items are sorted into bins by an index.
#pragma once

#include <warpfold/algorithm/axis/gathered/launch.hpp>
#include <warpfold/algorithm/index/arguments.hpp>
#include <warpfold/axis.hpp>
#include <warpfold/segments.hpp>

namespace warpfold {
namespace detail {

/// The flat calls: a sort, and then a reduction by offsets.
template <class Option>
struct segment_calls<Option, stl::enable_if_t<gathers<Option>>> {
  template <bool Inclusive, class... Arguments>
  static status scan(const Arguments&... /*arguments*/) {
    static_assert(sizeof...(Arguments) == 0,
                  "warpfold: wf::by_index and wf::by_buckets are for reductions");
    return {};
  }

  template <class Backend, class Sequence, class Out, class... Rest>
  static status reduce(Backend& on, const Sequence& items, const Out& out, const Rest&... rest) {
    static_assert(has_start<Sequence, Rest...>,
                  "warpfold: a bin may be empty, and this operator has no known identity, so a "
                  "reduction by index needs an init");
    static_assert(!Sequence::is_reverse && !is_given<decltype(items.count)> &&
                      count_of<option_name::segment_count, Rest...> == 0 &&
                      count_of<option_name::segment_keys, Rest...> == 0,
                  "warpfold: a reduction by index does not take that option");
    const Option by = detail::pick<option_name::segments>(rest...);
    const int64_t n = items.capacity;
    WF_DETAIL_TRY(check_bucket_sizes(n, by.bins));
    const region output = region_of("the output", out, by.bins);
    WF_DETAIL_TRY(check_segment_memory(on, reduce_job<Sequence, Out>{out, items},
                                       region_of_list(by.name, by.of_items, n), {output}));
    if (by.bins == 0) return {};

    const auto fold = [&](const auto& in, const integer_list& offsets) {
      using sorted = sequence<typename Sequence::math_type, stl::decay_t<decltype(in)>,
                              decltype(items.init), none, false>;
      return run_by_offsets(on, reduce_job<sorted, Out>{out, {in, n, items.init, {}, items.math}},
                            offsets_in(offsets, by.bins, n), pick_policy(rest...));
    };
    using input = typename Sequence::input_type;
    if constexpr (stl::is_same_v<Option, index_option> && moves_with_key<input>) {
      return by.sort(on, n, list_at(items.in), [&](const auto& sorted, const auto& offsets) {
        return fold(static_cast<input>(sorted.at), offsets);
      });
    } else {
      return by.find_order(on, n, {output}, [&](const auto& order, const auto& offsets) {
        return fold(gathered_input<input>{items.in, {order, uint32_t(n - 1)}}, offsets);
      });
    }
  }
};

/// For a call that has its input.
template <class Option>
status give_bins(formula_call& call, axis along, const Option& by) {
  WF_DETAIL_TRY(give_axes(call, along));
  WF_DETAIL_TRY(check_view(call.input()));
  WF_DETAIL_TRY(check_axis(call.input(), call.axis));
  WF_DETAIL_TRY(check_bucket_sizes(call.length(), by.bins));
  by.describe(call);
  return {};
}

/// Runs a checked call that has an order, offsets and something to write.
template <class Form, class Backend>
status fold_gathered(Backend& on, const formula_call& call,
                     const line_fold<typename Form::formula>& fold) {
  if constexpr (driver<Backend>::runs_kernels) {
    return launch_gathered(
        on, call, fold,
        [&]([[maybe_unused]] row_access access, const auto& shape, const auto& job) {
          using on_gpu = driver<Backend>;
          if constexpr (has_access(Form::sizes, row_access::whole_pack)) {
            if (access == row_access::whole_pack) {
              return on_gpu::launch(on, shape, gathered_kernel<Form, row_access::whole_pack>{job});
            }
          }
          if constexpr (has_access(Form::sizes, row_access::half_pack)) {
            if (access == row_access::half_pack) {
              return on_gpu::launch(on, shape, gathered_kernel<Form, row_access::half_pack>{job});
            }
          }
          return on_gpu::launch(on, shape, gathered_kernel<Form, row_access::by_item>{job});
        });
  } else {
    return fold_on_cpu<Form>(on, call, fold);
  }
}

/// The calls along an axis.
template <class Form, class Backend, class Option>
status run_form(Backend& on, line_call<gathered_axis<Option>>& call,
                const line_fold<typename Form::formula>& fold, call_class /*calls*/) {
  static_assert(Form::kind == line_kind::reduce,
                "warpfold: wf::by_index and wf::by_buckets are for reductions");
  const Option& by = call.along.by;
  call.kind = line_kind::reduce;
  WF_DETAIL_TRY(give_bins(call, call.along, by));
  const int64_t n = call.length();
  WF_DETAIL_TRY(check_lines(call));
  WF_DETAIL_TRY(check_reachable(on, call));
  if (has_nothing_to_write(call)) return {};
  return by.find_order(on, n, {}, [&](const integer_list& order, const integer_list& offsets) {
    call.order = vector_of("the order", order, n);
    call.offsets = vector_of("the offsets", offsets, by.bins + 1);
    return fold_gathered<Form>(on, call, fold);
  });
}

}  // namespace detail

/// Sorts the positions 0 to n - 1 by their `index`, and keeps those of equal index in order. Bin k
/// then has the positions order[offsets[k]] up to order[offsets[k + 1] - 1].
///
/// `index` has n integers from 0 to bins - 1. `order` gets n integers and `offsets` bins + 1, each
/// of 32 or 64 bits. n is less than 2^31, and `bins` at most that.
template <class Backend, class Index, class Order, class Offsets, detail::if_backend<Backend> = 0>
WF_REPORTS status bucket(Backend&& on, Index index, std::int64_t n, std::int64_t bins, Order order,
                         Offsets offsets) {
  detail::bucket_problem problem = detail::read_index(index, bins).problem(n);
  problem.sorted = detail::read_places<true>(order);
  problem.offsets = detail::read_places<true>(offsets);
  return detail::report(detail::check_and_bucket(detail::inner(on), problem));
}

/// With it a reduction has `bins` results. Result k has the bits of the plain reduction of the
/// items whose `index` is k, in their order. An empty bin gives init, or the identity.
template <class Index>
detail::index_option by_index(Index index, std::int64_t bins) {
  return detail::read_index(index, bins);
}

/// As wf::by_index, from what wf::bucket wrote. So one sort serves many calls.
template <class Order, class Offsets>
detail::buckets_option by_buckets(Order order, Offsets offsets, std::int64_t bins) {
  return {detail::read_places<false>(order), detail::read_places<false>(offsets), bins};
}

}  // namespace warpfold
