// What one thread does with a run of one line in shared memory: total it, and scan it.
//
// A whole run (`valid` is all_valid) moves in chunks. Any other moves item by item, and its
// operator sees nothing past the end.
#pragma once

#include <warpfold/algorithm/axis/stage.hpp>
#include <warpfold/order/register_counter.hpp>
#include <warpfold/tile/windows.hpp>

namespace warpfold::detail {

template <class Stage, class Valid, bool = is_given<typename Stage::item>>
struct stage_cursor : run_cursor<Stage, stl::is_same_v<Valid, all_valid> ? Stage::chunk_items : 1> {
  WF_INLINE explicit stage_cursor(int slot)
      : stage_cursor::run_cursor(Stage{}, int(Stage::place_of(slot))) {}
};
template <class Stage, class Valid>
struct stage_cursor<Stage, Valid, false> {
  WF_INLINE explicit stage_cursor(int /*slot*/) {}
  static WF_INLINE none read(int /*index*/) { return {}; }
};

/// Up to Count items, from a slot that is a multiple of their number rounded up to a power of two.
template <class Form, line_kind Kind, int Count>
class line_run {
 public:
  using math = typename Form::math;
  using value = typename Form::value;

  /// `position` is that of the item in `slot`.
  WF_INLINE line_run(const line_set& lines, int slot, int64_t position)
      : slot_(slot), index_(lines.index_of(position)), step_(lines.is_reverse ? -1 : 1) {}

  /// For a whole run.
  template <class Math>
  WF_INLINE value total(const Math& op) const {
    reader<all_valid> items(*this);
    return tree_total<Count>(op, all_valid{}, items);
  }

  /// For a run that is a whole sequence, and no longer than half of Count.
  WF_INLINE value total_alone(const math& op, int valid) const {
    reader<int> items(*this);
    return tree_total<Count / 2>(op, valid, items);
  }

  /// For the few runs that are not worth unrolling. They have a valid item.
  WF_INLINE value total_by_items(const math& op, int valid) const {
    reader<int> items(*this);
    tree_by_items<math, Count> tree;
    WF_NO_UNROLL
    for (int i = 0; i < valid; ++i) tree.append(op, items(i));
    return tree.total(op);
  }

  /// For a whole run. `before` and `after` are the prefixes at its two ends.
  template <class Math>
  WF_INLINE void scan(const Math& op, const prefix<value>& before, const value& after) const {
    reader<all_valid> items(*this);
    writer<all_valid> results(slot_, before.folded);
    tree_scan<Count>(op, all_valid{}, before, items, results);
    results(Count, after);
  }

  /// For any run with a valid item. Returns the prefix after the last of them.
  WF_INLINE value scan_by_items(const math& op, int valid, const prefix<value>& before,
                                const value& after) const {
    reader<int> items(*this);
    writer<int> results(slot_, before.folded);
    tree_by_items<math, Count> tree;
    WF_NO_UNROLL
    for (int i = 0; i < valid; ++i) {
      const value reached = tree.scan(op, items(i), results.latest, before.is_empty);
      results(i + 1, detail::choose(i + 1 == Count, after, reached));
    }
    return results.latest;
  }

  /// The same for a run that is a whole sequence, and no longer than half of Count.
  WF_INLINE value scan_alone(const math& op, int valid, const prefix<value>& start) const {
    constexpr int most = Count / 2;
    if constexpr (is_number<value> || most <= 4) {
      reader<int> items(*this);
      writer<int> results(slot_, start.folded);
      const value tree = tree_scan<most>(op, valid, start, items, results);
      if (valid == most) results(most, start.then(op, tree).folded);
      return results.latest;
    } else {
      return scan_by_items(op, valid, start, start.folded);
    }
  }

 private:
  using staged = stages<Form, Kind>;

  template <class Valid>
  struct reader {
    stage_cursor<typename staged::input, Valid> input;
    stage_cursor<typename staged::gate, Valid> gate;
    const line_run& run;

    WF_INLINE explicit reader(const line_run& of) : input(of.slot_), gate(of.slot_), run(of) {}
    WF_INLINE value operator()(int i) {
      return Form::lift(input.read(i), gate.read(i), run.index_ + i * run.step_);
    }
  };

  /// Takes tree_scan's prefixes. Each one completes the result of the item before it.
  template <class Valid>
  struct writer {
    stage_cursor<typename staged::output, Valid> output;
    stage_cursor<typename staged::index, Valid> index;
    value latest;

    WF_INLINE writer(int slot, const value& before) : output(slot), index(slot), latest(before) {}
    WF_INLINE void operator()(int position, const value& folded) {
      const value result = detail::choose(Kind == line_kind::inclusive, folded, latest);
      output.write(position - 1, Form::template result<typename Form::output>(result));
      if constexpr (is_given<typename Form::index>) {
        index.write(position - 1, typename Form::index(result.index));
      }
      latest = folded;
    }
  };

  int slot_;
  int64_t index_;
  int64_t step_;
};

}  // namespace warpfold::detail
