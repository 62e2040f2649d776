// What one thread does with a run of one line in shared memory: total it, and scan it.
//
// A whole run (`valid` is all_valid) moves in chunks. Any other moves item by item, and its
// operator sees nothing past the end.
#pragma once

#include <warpfold/algorithm/axis/box.hpp>
#include <warpfold/algorithm/axis/buffer.hpp>
#include <warpfold/order/array_tree.hpp>
#include <warpfold/order/register_counter.hpp>
#include <warpfold/tile/windows.hpp>

namespace warpfold::detail {

/// The `at` of formula.hpp, for a sequence as a whole.
template <class Form>
struct line_in_box {
  const line_job<typename Form::formula>& job;
  const box& at;
  int line;

  WF_INLINE bool has(int k) const { return job.schedule.lines.arrays[k].is_given(); }
  WF_INLINE double scalar(int k) const { return job.schedule.lines.scalars[k]; }
  WF_INLINE int64_t length() const { return at.positions_so_far(); }

  template <int K>
  WF_INLINE auto get() const {
    return load_item<typename Form::template type<K>>(at.address_of_line(K, line));
  }
  template <int K, class T>
  WF_INLINE void put(const T& result) const {
    if (!is_optional<K> || has(K)) detail::store_item<T>(at.address_of_line(K, line), result);
  }

 private:
  template <int K>
  static constexpr bool is_optional = Form::template array<K>.is_optional;
};

/// One array's place in a run, and for an input the item that the formula sees there.
template <class Buffer, class Valid>
struct array_cursor
    : run_cursor<Buffer, stl::is_same_v<Valid, all_valid> ? Buffer::chunk_items : 1> {
  using bits = hw::storage_of<typename Buffer::item>;
  bits seen{}, kept{};

  WF_INLINE array_cursor(const typename Buffer::job_type& job, int slot)
      : array_cursor::run_cursor(Buffer{}, int(Buffer::place_to_use(job, slot))) {}

  /// A neighbour in another thread's run is read from global memory, which needs no barrier.
  template <class At>
  WF_INLINE void advance(const At& at) {
    if constexpr (Buffer::shift == 0) {
      seen = bits_at(at.i);
    } else if constexpr (Buffer::shift < 0) {
      seen = kept;
      if (at.i == 0 && !at.is_first()) seen = load_neighbour(at);
      kept = bits_at(at.i);
    } else {
      if (at.i == 0) bits_at(0);  // which loads the first chunk
      if (at.i + 1 == Buffer::run_items) {
        if (!at.is_last()) seen = load_neighbour(at);
      } else if (stl::is_same_v<Valid, all_valid> || !at.is_last()) {
        seen = bits_at(at.i + 1);
      }
    }
  }

 private:
  WF_INLINE bits bits_at(int i) { return detail::bit_cast<bits>(this->read(i)); }
  template <class At>
  static WF_INLINE bits load_neighbour(const At& at) {
    const int64_t position = at.at.first() + at.in_box + Buffer::shift;
    uintptr_t address = at.at.address_of(Buffer::array, at.line, position);
    if constexpr (Buffer::is_joined) {
      address += uintptr_t(at.job.schedule.lines.joined.jumped(Buffer::array, position));
    }
    return load_item<typename Buffer::item, bits>(address);
  }
};

/// Goes through a run in rising order. Its call lifts item i, and `write` follows that.
template <class Form, class Valid, class Inputs = typename Form::inputs,
          class Outputs = typename Form::item_outputs>
class run_items_of;

template <class Form, class Valid, int... In, int... Out>
// NOLINTNEXTLINE(misc-multiple-inheritance): a cursor for each array
class run_items_of<Form, Valid, operand_list<In...>, operand_list<Out...>>
    : array_cursor<box_buffer<Form, In>, Valid>..., array_cursor<box_buffer<Form, Out>, Valid>... {
 public:
  using value = typename Form::value;

  /// The run starts `first` positions into the box.
  WF_INLINE run_items_of(const line_in_box<Form>& line, int slot, int first)
      : array_cursor<box_buffer<Form, In>, Valid>(line.job, slot)...,
        array_cursor<box_buffer<Form, Out>, Valid>(line.job, slot)...,
        line_(line),
        first_(first),
        index_(line.job.schedule.lines.index_of(line.at.first() + first)),
        step_(line.job.schedule.lines.offsets.is_reverse ? -1 : 1) {}

  /// Reads item i, and returns the formula's `at` for it.
  WF_INLINE auto advance(int i) {
    const item at{line_, *this, i, first_ + i};
    (cursor<In>().advance(at), ...);
    return at;
  }
  WF_INLINE value operator()(int i) { return line_.job.fold.formula.lift(advance(i)); }
  WF_INLINE bool is_reverse() const { return step_ < 0; }

  WF_INLINE void write(int i, const value& folded) {
    write_results<Form>(line_.job.fold.formula, item{line_, *this, i, first_ + i}, folded,
                        operand_list<Out...>{});
  }
  template <int K, class T>
  WF_INLINE void put(int i, const T& result) {
    cursor<K>().write(i, result);
  }

 private:
  template <int K>
  WF_INLINE array_cursor<box_buffer<Form, K>, Valid>& cursor() {
    return *this;
  }

  /// The `at` of formula.hpp, for an item. `i` is not a member of the run, since the compiler must
  /// see it as a constant before it can keep the cursors in registers.
  struct item : line_in_box<Form> {
    run_items_of& run;
    int i, in_box;

    WF_INLINE int64_t index() const { return run.index_ + i * run.step_; }
    WF_INLINE bool is_first() const { return this->at.number == 0 && in_box == 0; }
    WF_INLINE bool is_last() const {
      return this->at.ends_sequence && in_box + 1 >= this->at.valid[along_axis];
    }
    template <int K>
    WF_INLINE auto get() const {
      if constexpr (((K == In) || ...)) {
        return detail::bit_cast<typename Form::template type<K>>(run.template cursor<K>().seen);
      } else {
        return line_in_box<Form>::template get<K>();
      }
    }
    template <int K, class T>
    WF_INLINE void put(const T& result) const {
      run.template put<K>(i, result);
    }
  };

  const line_in_box<Form>& line_;
  int first_;
  int64_t index_, step_;
};

/// Up to Count items, from a slot that is a multiple of their number rounded up to a power of two.
template <class Form, int Count>
struct line_run {
  using math = typename Form::math;
  using value = typename Form::value;
  using shortcut = typename Form::formula::shortcut;
  using second = typename Form::formula::second_shortcut;
  static constexpr bool is_inclusive = Form::kind == line_kind::inclusive;
  /// A shortcut takes the halves of a longer run in a loop, for the sake of compile time.
  static constexpr bool has_halves = is_given<shortcut> && Count > 32 && !Form::sees_later_items;
  static constexpr int part_items = has_halves ? Count / 2 : Count;

  static constexpr int few_items = lesser(Count, items_at_one_scale<math>);

  /// The input and the output of a plain fold, as they are stored.
  struct stored_items {
    run_items_of<Form, all_valid> items;

    WF_INLINE auto read(int i) { return value_at<main_input>(items.advance(i)); }
    template <class T>
    WF_INLINE void write(int i, const T& result) {
      items.template put<main_output>(i, result);
    }
  };

  line_in_box<Form> line;
  int slot, first;

  /// For a whole run, or with a count for a sequence that is no longer than half of Count.
  template <class Valid = all_valid>
  WF_INLINE value total(const math& op, Valid valid = {}) const {
    run_items_of<Form, Valid> items(line, slot, first);
    constexpr int count = stl::is_same_v<Valid, all_valid> ? Count : Count / 2;
    if constexpr (Form::formula::takes_tree_of_items) {
      return total_of_lifted<count>(op, valid, items);
    } else if constexpr (tries_plain_product<typename Form::formula> && count == Count) {
      auto stored = [&](int i) { return value_at<main_input>(items.advance(i)); };
      return product_of_run<Count>(op, stored);
    } else {
      return tree_total<count>(op, valid, items);
    }
  }

  /// What came of taking a run whole.
  struct attempt {
    value total, first_half;
    bool holds;      ///< unless the formula's shortcuts have failed
    bool is_second;  ///< whether it took the second_shortcut
  };

  WF_INLINE attempt try_total(const math& op) const {
    attempt made{blank<value>(), blank<value>(), true, false};
    if constexpr (is_given<shortcut>) {
      WF_NO_UNROLL
      for (int skipped = 0; skipped < Count; skipped += part_items) {
        made.first_half = made.total;
        auto items = items_from(skipped);
        bool holds = shortcut::template total<part_items>(items, made.total);
        if constexpr (is_given<second>) {
          made.is_second = made.is_second || !holds;
          const line_run part{line, slot + skipped, first + skipped};
          holds = holds || second::template total<part_items>(part, made.total);
        }
        made.holds = made.holds && holds;
      }
      if constexpr (has_halves) made.total = op.combine(made.first_half, made.total);
    } else {
      made.total = total(op);
    }
    return made;
  }

  /// A whole run from a chunk on. Its `lift` must not see a later neighbour.
  WF_INLINE run_items_of<Form, all_valid> items_from(int skipped) const {
    return {line, slot + skipped, first + skipped};
  }

  /// For a run with some items, but not all. They are whole blocks, one for each set bit.
  WF_INLINE value total_of_part(const math& op, int valid) const {
    return fold_tree_unrolled<Count / 2>(op, valid, *this);
  }
  template <int Size>
  WF_INLINE value total_of_block(const math& op, int skipped) const {
    constexpr bool has_chunks = Size >= Form::sizes.most_chunk_items();
    run_items_of<Form, stl::conditional_t<has_chunks, all_valid, int>> items(line, slot + skipped,
                                                                             first + skipped);
    return tree_total<Size>(op, all_valid{}, items);
  }

  /// For the few runs that are not worth unrolling. They have a valid item.
  WF_INLINE value total_by_items(const math& op, int valid) const {
    run_items_of<Form, int> items(line, slot, first);
    return detail::total_by_items<Count>(op, valid, items);
  }

  /// Returns false, and writes nothing, if the run must go item by item. If the formula
  /// keeps_result, `kept` gets that of item `wanted`.
  WF_INLINE bool try_scan(const math& op, const attempt& made, const end_prefixes<value>& ends,
                          [[maybe_unused]] int wanted, [[maybe_unused]] value& kept) const {
    if (!made.holds) return false;
    if constexpr (is_given<shortcut>) {
      end_prefixes<value> part = ends;
      if constexpr (has_halves) {
        part.after = ends.before.then(for_prefixes(op), made.first_half).folded;
      }
      if constexpr (is_given<second>) {
        const bool follows = second::can_follow(part.before.folded) &&
                             (!has_halves || second::can_follow(part.after));
        if (made.is_second && !follows) return false;
      }
      WF_NO_UNROLL
      for (int skipped = 0; skipped < Count; skipped += part_items) {
        auto items = items_from(skipped);
        if constexpr (Form::formula::keeps_result) {
          const value picked =
              shortcut::template scan<part_items, is_inclusive>(items, part, wanted);
          if (wanted >= skipped) kept = picked;
        } else {
          shortcut::template scan<part_items, is_inclusive>(items, part);
        }
        part = {{part.after, false}, ends.after};
      }
    } else if constexpr (tries_one_scale<typename Form::formula> &&
                         few_items >= Form::sizes.most_chunk_items()) {
      scan_at_one_scale<Count, few_items, is_inclusive, typename Form::template type<main_output>>(
          op, wanted + 1, ends, [&](int skipped) { return stored_items{items_from(skipped)}; });
    } else {
      run_items_of<Form, all_valid> items(line, slot, first);
      scan_between<Count, is_inclusive>(
          op, all_valid{}, ends, items,
          [&](int i, const value& folded) { items.write(i, folded); });
    }
    return true;
  }

  /// As scan_by_items. A caller's operator needs it at the end of every line, while the whole block
  /// waits, so for numbers it is unrolled.
  WF_INLINE value scan_part(const math& op, int valid, const end_prefixes<value>& ends) const {
    if constexpr (!math::is_plain && is_number<value>) {
      run_items_of<Form, int> items(line, slot, first);
      return scan_between<Count, is_inclusive>(
          op, valid, ends, items, [&](int i, const value& folded) { items.write(i, folded); });
    } else {
      return scan_by_items(op, valid, ends);
    }
  }

  /// For any run with a valid item. Returns the prefix after the last of them.
  WF_INLINE value scan_by_items(const math& op, int valid, const end_prefixes<value>& ends) const {
    run_items_of<Form, int> items(line, slot, first);
    return detail::scan_by_items<Count, is_inclusive>(
        op, valid, ends, items, [&](int i, const value& folded) { items.write(i, folded); });
  }

  /// For float sums, of a whole run or of a sequence that is no longer than half of Count. It
  /// returns the tree of a whole run.
  template <class Valid, class Earlier>
  WF_INLINE value scan_monotone(Valid valid, bool is_bare_start, const Earlier& earlier) const {
    constexpr bool is_whole = stl::is_same_v<Valid, all_valid>;
    constexpr int most = is_whole ? Count : Count / 2;
    constexpr int step = trees_at_once<math> / (is_whole ? 1 : 4);
    constexpr bool unrolls = is_whole;
    run_items_of<Form, Valid> items(line, slot, first);
    run_items_of<Form, Valid> results(line, slot, first);
    const auto write = [&](int i, const value& folded) {
      results(i);  // `items` has gone on, and a result may depend on its item
      results.write(i, folded);
    };
    return detail::scan_monotone<most, is_inclusive, step, unrolls>(math{}, valid, is_bare_start,
                                                                    items, write, earlier);
  }

  /// The same for any run. It returns the tree of the valid items.
  template <class Earlier>
  WF_INLINE value scan_monotone_by_items(int valid, bool is_bare_start,
                                         const Earlier& earlier) const {
    run_items_of<Form, int> items(line, slot, first);
    return detail::scan_monotone_by_items<Count, is_inclusive>(
        math{}, valid, is_bare_start, items,
        [&](int i, const value& folded) { items.write(i, folded); }, earlier);
  }

  /// For a whole sequence that is no longer than half of Count. Returns the prefix after it.
  WF_INLINE value scan_short(const math& op, int valid, const prefix<value>& start) const {
    constexpr int most = Count / 2;
    if constexpr (is_number<value> || most <= 4) {
      run_items_of<Form, int> items(line, slot, first);
      return scan_from<most, is_inclusive>(
          op, valid, start, items, [&](int i, const value& folded) { items.write(i, folded); },
          [&](const value& tree) { return start.then(op, tree).folded; });
    } else {
      return scan_by_items(op, valid, {start, start.folded});
    }
  }
};

}  // namespace warpfold::detail
