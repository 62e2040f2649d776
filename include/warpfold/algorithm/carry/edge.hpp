// The two pieces in which a carried call may begin and end. Their threads take one item at a time,
// which is slow but needs little code.
#pragma once

#include <warpfold/algorithm/carry/levels.hpp>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/order/lane_nodes.hpp>

namespace warpfold::detail {

/// The totals of the aligned blocks of a run's items so far, by level, as in a summary's `left`.
template <class Value, int RunBits>
class run_halves {
 public:
  /// Takes over `skipped` items from `before`.
  WF_INLINE run_halves(const Value* before, int skipped) { copy(data(), before, skipped); }

  WF_INLINE Value* data() { return halves_.object.at; }
  WF_INLINE void copy_to(Value* to, int items) { copy(to, data(), items); }

 private:
  static WF_INLINE void copy(Value* to, const Value* from, int items) {
    WF_NO_UNROLL
    for (int level = 0; level < RunBits; ++level) {
      if ((items >> level & 1) != 0) to[level] = from[level];
    }
  }

  uninitialized<array<Value, RunBits + 1>> halves_;
};

/// As nodes_to_scan. It also records the halves of the summary that are smaller than a piece.
template <class Totals, class Job, class Windows, class Place>
WF_INLINE auto nodes_of_edge(Totals& totals, const Job& job, const Windows& in, const Place& at) {
  using math = math_of<Job>;
  using value = typename Job::value;
  constexpr int run_items = Windows::run_items;
  const int64_t position = job.begin + at.piece_first();
  const int skipped = at.skipped_in_run();
  const int count = at.items_in_run();
  const int first =
      int(clamped<int64_t>(job.covers_from() - (position + at.lane * run_items), 0, run_items));

  run_halves<value, Place::run_bits> halves(job.carried->left, skipped);
  halves.copy_to(totals.first_run, skipped);
  halves.data()[Place::run_bits] = blank<value>();
  WF_NO_UNROLL
  for (int i = skipped; i < count; ++i) {
    append_block(job.items.math, halves.data(), job.carried->right, first, i, 0,
                 math::lift(in.template load<typename Windows::item>(at.lane, i)));
  }
  halves.copy_to(totals.part, count);

  const int whole = at.items_in_piece() >> Place::run_bits;
  const unit_group runs{Place::run_bits, log2_of(hw::warp_size),
                        at.skipped_in_piece() >> Place::run_bits, whole, whole};
  return join_units(job, runs, position, at.lane, halves.data()[Place::run_bits], job.carried->left,
                    totals.part);
}

/// As scan_piece, with `base` for the next piece if the lane's run is the last of a whole piece.
template <class Totals, class Job, class In, class Out, class Place, class Value>
WF_INLINE void scan_edge(const Totals& totals, const Job& job, const In& in, const Out& out,
                         const Place& at, const prefix<Value>& base, const Value& node) {
  using math = math_of<Job>;
  const math& op = job.items.math;
  const int count = at.items_in_run();
  const bool has_after =
      count == In::run_items && at.lane + 1 >= at.skipped_in_piece() >> Place::run_bits;
  const auto [before, after] = ends_of_lane(op, at.lane, base, node, has_after);
  const int skipped = at.skipped_in_run();
  if (skipped >= count) return;

  run_halves<Value, Place::run_bits> halves(totals.first_run, skipped);
  prefix<Value> reached = fold_prefix(op, before, halves.data(), skipped);
  WF_NO_UNROLL
  for (int i = skipped; i < count; ++i) {
    const Value item = math::lift(in.template load<typename In::item>(at.lane, i));
    const Value previous = reached.folded;
    if constexpr (order_is_hidden<math>) {
      reached = reached.then(op, item);
    } else if (i + 1 == In::run_items) {
      reached.folded = after;
    } else {
      append_block(op, halves.data(), halves.data(), 0, i, 0, item);
      reached = fold_prefix(op, before, halves.data(), i + 1);
    }
    out.store(at.lane, i,
              math::template result<typename Out::item>(
                  detail::choose(Job::is_inclusive, reached.folded, previous)));
  }
}

/// The same for float sums, as scan_monotone_piece.
template <class Totals, class Job, class In, class Out, class Place, class Earlier>
WF_INLINE void scan_monotone_edge(const Totals& totals, const Job& job, const In& in,
                                  const Out& out, const Place& at, const Earlier& earlier) {
  using math = math_of<Job>;
  using value = typename Job::value;
  const math& op = job.items.math;
  const int skipped = at.skipped_in_run();
  if (skipped >= at.items_in_run()) return;
  run_halves<value, Place::run_bits> halves(totals.first_run, skipped);
  WF_NO_UNROLL
  for (int i = skipped; i < at.items_in_run(); ++i) {
    const value item = math::lift(in.template load<typename In::item>(at.lane, i));
    const value own = Job::is_inclusive ? item : neutral<math>();
    const value result = after_earlier(earlier, fold_tree(op, halves.data(), i, own));
    out.store(at.lane, i, math::template result<typename Out::item>(result));
    append_block(op, halves.data(), halves.data(), 0, i, 0, item);
  }
}

}  // namespace warpfold::detail
