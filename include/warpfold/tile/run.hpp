// What one thread does with its run in shared memory: total it, and later scan it.
//
// A whole run (`valid` is all_valid) moves in packs. A partial one moves item by item, and its
// operator sees nothing past the end.
#pragma once

#include <warpfold/order/one_scale.hpp>
#include <warpfold/tile/byte_sums.hpp>

namespace warpfold::detail {

/// Gives tree_total and scan_between their items.
template <class Math, class Piece, class Valid = all_valid>
struct run_items {
  cursor_for<Piece, Valid> cursor;

  WF_INLINE typename Math::value operator()(int index) {
    if (stl::is_same_v<Valid, all_valid>) limit_loads_in_flight<Piece>(index);
    return Math::lift(cursor.read(index));
  }
};

/// Whether every lane's run can use that in_range_math. All lanes call, and get the same answer.
template <class InRange, class Piece>
WF_INLINE bool runs_are_in_range(const Piece& in, int lane, bool can_follow = true) {
  run_items<InRange, Piece> items{{in, lane}};
  typename InRange::gauge gauge;
  WF_UNROLL
  for (int index = 0; index < Piece::run_items; ++index) gauge.see(items(index));
  hw::sync_warp();  // or the compiler keeps the whole run in registers for the next pass
  return hw::ballot(hw::all_lanes, can_follow && gauge.is_in_range()) == hw::all_lanes;
}

/// scan_run, for a whole run that is in range.
template <bool Inclusive, class Math, class InRange, class In, class Out, class Value>
WF_INLINE void scan_run_in_range(const In& in, const Out& out, int lane,
                                 const end_prefixes<Value>& ends) {
  using output = typename Out::item;
  const InRange math(ends.before.folded);
  run_items<InRange, In> items{{in, lane}};
  cursor_for<Out> results{out, lane};
  const auto write = [&](int index, const typename InRange::value& folded) {
    // The prefix after the run is a value of Math itself.
    const bool is_after = Inclusive && index == In::run_items - 1;
    results.write(index, is_after ? Math::template result<output>(ends.after)
                                  : math.template result<output>(folded));
  };
  const end_prefixes<typename InRange::value> within{{math.start, ends.before.is_empty},
                                                     math.start};
  scan_between<In::run_items, Inclusive>(math, all_valid{}, within, items, write);
}

/// For scan_at_one_scale.
template <class In, class Out>
struct few_of_run {
  cursor_for<In> items;
  cursor_for<Out> results;
  int first;

  WF_INLINE auto read(int index) { return items.read(first + index); }
  WF_INLINE void write(int index, const typename Out::item& x) { results.write(first + index, x); }
};

template <class Math, class Piece, class Valid>
WF_INLINE typename Math::value total_of_run(const Math& math, const Piece& in, int lane,
                                            Valid valid) {
  using value = typename Math::value;
  using in_range = in_range_math<Math, typename Piece::item>;
  if constexpr (is_given<in_range> && stl::is_same_v<Valid, all_valid>) {
    if (runs_are_in_range<in_range>(in, lane)) {
      run_items<in_range, Piece> items{{in, lane}};
      return in_range::widened(
          tree_total<Piece::run_items>(in_range(math.identity()), valid, items));
    }
  }
  if constexpr (sums_bytes<Math, Piece> && stl::is_same_v<Valid, all_valid>) {
    return value(total_of_bytes(in, lane));
  } else {
    if (!has_item(valid, 0)) return blank<value>();
    run_items<Math, Piece, Valid> items{{in, lane}};
    return total_of_lifted<Piece::run_items>(math, valid, items);
  }
}

/// Replaces the items of a run, which has a valid one, by their results. Returns the prefix after
/// the last valid one.
template <bool Inclusive, class Math, class In, class Out, class Valid, class Value>
WF_INLINE Value scan_run(const Math& math, const In& in, const Out& out, int lane, Valid valid,
                         const end_prefixes<Value>& ends) {
  using output = typename Out::item;
  using in_range = in_range_math<Math, typename In::item>;
  constexpr bool is_whole = stl::is_same_v<Valid, all_valid>;
  constexpr int few = lesser(+In::run_items, items_at_one_scale<Math>);
  // A product whose results are of its own type has a cheaper way yet, for the whole run.
  constexpr bool takes_few =
      scans_at_one_scale<Math> && is_whole &&
      !(is_given<in_range> && stl::is_same_v<output, typename Math::accumulator>) &&
      few >= greater(pack_items_of<In>(), pack_items_of<Out>());
  if constexpr (is_given<in_range> && is_whole && !takes_few) {
    if constexpr (in_range::template gives<output>) {
      if (runs_are_in_range<in_range>(in, lane, in_range::can_follow(ends.before.folded))) {
        scan_run_in_range<Inclusive, Math, in_range>(in, out, lane, ends);
        return ends.after;
      }
    }
  }
  if constexpr (takes_few) {
    scan_at_one_scale<In::run_items, few, Inclusive, output>(
        math, In::run_items, ends, [&](int first) {
          // The mask shows the compiler that each pack starts where it would in the whole run.
          return few_of_run<In, Out>{{in, lane}, {out, lane}, first & (In::run_items - few)};
        });
    return ends.after;
  } else if constexpr (sums_bytes<Math, In> && sums_bytes<Math, Out> && is_integer<output> &&
                       is_whole) {
    scan_bytes<Inclusive>(in, lane, uint32_t(ends.before.folded));
    return ends.after;
  } else {
    run_items<Math, In, Valid> items{{in, lane}};
    cursor_for<Out, Valid> results{out, lane};
    const auto write = [&](int index, const Value& folded) {
      results.write(index, Math::template result<output>(folded));
    };
    return scan_between<In::run_items, Inclusive>(math, valid, ends, items, write);
  }
}

}  // namespace warpfold::detail
