// What one thread does with its run in shared memory: total it, and later scan it.
//
// A whole run (`valid` is all_valid) moves in packs. A partial one moves item by item, and its
// operator sees nothing past the end.
#pragma once

#include <warpfold/op/in_range.hpp>
#include <warpfold/order/tree.hpp>
#include <warpfold/tile/byte_sums.hpp>

namespace warpfold::detail {

template <class Windows, class Valid>
using cursor_for =
    run_cursor<Windows, stl::is_same_v<Valid, all_valid> ? pack_items_of<Windows>() : 1>;

/// Gives tree_total and tree_scan their items.
template <class Math, class Windows, class Valid>
struct run_items {
  cursor_for<Windows, Valid> cursor;

  WF_INLINE typename Math::value operator()(int index) {
    if (stl::is_same_v<Valid, all_valid>) limit_loads_in_flight<Windows>(index);
    return Math::lift(cursor.read(index));
  }
};

/// Takes tree_scan's prefixes. Each one completes the result of the item before it.
template <class Math, class Windows, class Valid, bool Inclusive>
struct run_results {
  cursor_for<Windows, Valid> cursor;
  typename Math::value latest;

  WF_INLINE void operator()(int position, const typename Math::value& folded) {
    cursor.write(position - 1, Math::template result<typename Windows::item>(
                                   detail::choose(Inclusive, folded, latest)));
    latest = folded;
  }
};

/// For a whole warp. All its lanes take one path, and so have the same answer.
template <class Tame, class Windows>
WF_INLINE bool runs_are_in_range(const Windows& in, int lane, bool can_follow = true) {
  run_items<Tame, Windows, all_valid> items{{in, lane}};
  typename Tame::gauge gauge;
  WF_UNROLL
  for (int index = 0; index < Windows::run_items; ++index) gauge.see(items(index));
  hw::sync_warp();  // or the compiler keeps the whole run in registers for the next pass
  return hw::ballot(hw::all_lanes, can_follow && gauge.is_in_range()) == hw::all_lanes;
}

/// As scan_run.
template <bool Inclusive, class Math, class Tame, class In, class Out, class Value>
WF_INLINE void scan_run_in_range(const In& in, const Out& out, int lane,
                                 const prefix<Value>& before, const Value& after) {
  using output = typename Out::item;
  const Tame math(before.folded);
  run_items<Tame, In, all_valid> items{{in, lane}};
  cursor_for<Out, all_valid> results{out, lane};
  auto latest = math.start;
  auto reached = [&](int position, const typename Tame::value& folded) {
    results.write(position - 1,
                  math.template result<output>(detail::choose(Inclusive, folded, latest)));
    latest = folded;
  };
  tree_scan<In::run_items>(math, all_valid{}, {math.start, before.is_empty}, items, reached);
  if constexpr (Inclusive) {
    results.write(In::run_items - 1, Math::template result<output>(after));
  } else {
    reached(In::run_items, latest);
  }
}

template <class Math, class Windows, class Valid>
WF_INLINE typename Math::value total_of_run(const Math& math, const Windows& in, int lane,
                                            Valid valid) {
  using value = typename Math::value;
  using tame = in_range_math<Math, typename Windows::item>;
  if constexpr (is_given<tame> && stl::is_same_v<Valid, all_valid>) {
    if (runs_are_in_range<tame>(in, lane)) {
      run_items<tame, Windows, Valid> items{{in, lane}};
      return tame::widened(tree_total<Windows::run_items>(tame(math.identity()), valid, items));
    }
  }
  if constexpr (sums_bytes<Math, Windows> && stl::is_same_v<Valid, all_valid>) {
    return value(total_of_bytes(in, lane));
  } else {
    if (!has_item(valid, 0)) return blank<value>();
    run_items<Math, Windows, Valid> items{{in, lane}};
    return tree_total<Windows::run_items>(math, valid, items);
  }
}

/// `before` and `after` are the prefixes at the two ends of the run, which has a valid item.
/// Returns the prefix after the last valid one.
template <bool Inclusive, class Math, class In, class Out, class Valid, class Value>
WF_INLINE Value scan_run(const Math& math, const In& in, const Out& out, int lane, Valid valid,
                         const prefix<Value>& before, const Value& after) {
  using tame = in_range_math<Math, typename In::item>;
  if constexpr (is_given<tame> && stl::is_same_v<Valid, all_valid>) {
    if constexpr (tame::template gives<typename Out::item>) {
      if (runs_are_in_range<tame>(in, lane, tame::can_follow(before.folded))) {
        scan_run_in_range<Inclusive, Math, tame>(in, out, lane, before, after);
        return after;
      }
    }
  }
  if constexpr (sums_bytes<Math, In> && sums_bytes<Math, Out> && is_integer<typename Out::item> &&
                stl::is_same_v<Valid, all_valid>) {
    scan_bytes<Inclusive>(in, lane, uint32_t(before.folded));
    return after;
  } else {
    run_items<Math, In, Valid> items{{in, lane}};
    run_results<Math, Out, Valid, Inclusive> results{{out, lane}, before.folded};
    tree_scan<In::run_items>(math, valid, before, items, results);
    if (has_item(valid, In::run_items - 1)) results(In::run_items, after);
    return results.latest;
  }
}

}  // namespace warpfold::detail
