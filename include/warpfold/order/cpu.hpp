// The order on one CPU thread: unrolled runs of items, and a stack of their totals.
//
// `item(position)` gives an item as a value. It is called once for each position, in rising order.
#pragma once

#include <cstring>
#include <warpfold/order/cpu_sums.hpp>

namespace warpfold::detail::on_cpu {

/// Long enough to pay for a step of the stack, whose branches are hard to predict. Unrolling any
/// other operator that far would only cost compile time.
template <class Math>
inline constexpr int run_items = Math::is_plain && sizeof(typename Math::value) <= 8 ? 32 : 4;

constexpr int max_blocks = 63;  // one for each bit of a length

/// The counter of block totals. A step asks for its blocks from the smallest up, so they form a
/// stack, and nobody need know their levels.
template <class Math>
class block_totals {
 public:
  using value = typename Math::value;

  // The first entry is set only because g++ cannot see that nothing pops an empty stack.
  block_totals() { std::memset(static_cast<void*>(stack_), 0, sizeof(value)); }
  block_totals(const block_totals& other) : blocks_(other.blocks_) {
    hw::copy_bytes(stack_, other.stack_, size_t(blocks_) * sizeof(value));
  }
  block_totals& operator=(const block_totals&) = delete;

  int blocks() const { return blocks_; }

  /// Adds a block that starts `index` of its own lengths from the first item. Returns the block
  /// that now ends with it.
  value append(const Math& math, const value& total, int64_t index) {
    return merge_step(math, *this, uint64_t(index), false, total);
  }

  /// tree(the items so far), of which there is at least one. Empties the stack.
  value take_tree(const Math& math) {
    const value last = get(0);
    return merge_step(math, *this, (uint64_t{1} << blocks_) - 1, true, last);
  }

  /// The largest is block 0.
  const value& block(int index) const { return stack_[index].object; }

  // For merge_step.
  value get(int /*level*/) { return stack_[--blocks_].object; }
  void set(int /*level*/, const value& total) {
    hw::copy_bytes(&stack_[blocks_++], &total, sizeof(value));
  }

 private:
  uninitialized<value> stack_[max_blocks];
  int blocks_ = 0;
};

/// The prefix at the end of the items so far, and all that later prefixes depend on.
template <class Math, bool = order_is_hidden<Math>, bool = is_monotone<Math>>
class scan_state {
 public:
  using value = typename Math::value;
  static constexpr int step_items = run_items<Math>;

  explicit scan_state(const prefix<value>& start) { set_reached(start); }
  scan_state(const scan_state& other) : totals_(other.totals_) {
    hw::copy_bytes(prefixes_, other.prefixes_, size_t(totals_.blocks() + 1) * sizeof(*prefixes_));
  }
  scan_state& operator=(const scan_state&) = delete;

  const prefix<value>& reached() const { return prefixes_[totals_.blocks()].object; }

  void append(const Math& math, const value& total, int64_t index) {
    const value last = totals_.append(math, total, index);
    set_reached(prefixes_[totals_.blocks() - 1].object.then(math, last));
  }

 private:
  void set_reached(const prefix<value>& folded) {
    hw::copy_bytes(&prefixes_[totals_.blocks()], &folded, sizeof folded);
  }

  block_totals<Math> totals_;
  uninitialized<prefix<value>> prefixes_[max_blocks + 1];  // at the start, and after each block
};

/// Where the order cannot show, a running total is enough.
template <class Math>
class scan_state<Math, true, false> {
 public:
  using value = typename Math::value;
  static constexpr int step_items = 1;

  /// An empty prefix holds the identity, which changes no item here.
  explicit scan_state(const prefix<value>& start) : folded_(start.folded) {}

  prefix<value> reached() const { return {folded_, false}; }

  void append(const Math& math, const value& total, int64_t /*index*/) {
    folded_ = math.combine(folded_, total);
  }

 private:
  value folded_;
};

/// A sum of floats keeps no prefixes. Its state is an `earlier` of scan_monotone.
template <class Math>
class scan_state<Math, false, true> {
 public:
  using value = typename Math::value;
  using sum = decltype(sum_in(stl::declval<value>()));
  static constexpr int step_items = sums_in_vectors<Math> ? vector_run_items<value> : 8;

  explicit scan_state(const prefix<value>& start) : start_(start) {}

  bool is_at_bare_start() const { return start_.is_empty && totals_.blocks() == 0; }

  prefix<value> reached() const {
    if (totals_.blocks() == 0) return start_;
    return {counted(after_earlier(*this, neutral<Math>())), false};
  }

  void append(const Math& math, const value& total, int64_t index) {
    totals_.append(math, total, index);
    if constexpr (is_since_head<value>) start_.folded.heads += total.heads;
  }

  /// Gives `add` each total so far, the latest first, up to one that has a head.
  template <class Add>
  void for_each_earlier(const Add& add) const {
    for (int index = totals_.blocks() - 1; index >= 0; --index) {
      add(sum_in(totals_.block(index)));
      if (has_head(totals_.block(index))) return;
    }
    if (!start_.is_empty) add(sum_in(start_.folded));
  }

  template <int N>
  void operator()(array<sum, N>& trees) const {
    for_each_earlier(
        [&](const sum& total) { add_to_each(plain_math<operation::sum, sum>{}, total, trees); });
  }

  /// A result of the next run, with the earlier heads in its count if it has one.
  value counted(value result) const {
    if constexpr (is_since_head<value>) result.heads += start_.folded.heads;
    return result;
  }

 private:
  block_totals<Math> totals_;
  prefix<value> start_;
};

/// Calls `visit(length, position)` for each whole run, then for each item left, as a run of one.
template <int Run, class Visit>
void for_each_run(int64_t first, int64_t last, Visit visit) {
  for (; last - first >= Run; first += Run) visit(stl::integral_constant<int, Run>{}, first);
  if constexpr (Run > 1) {
    for (; first < last; ++first) visit(stl::integral_constant<int, 1>{}, first);
  }
}

/// tree(the items from `first` up to `last`), of which there is at least one.
template <class Math, class Item>
[[gnu::flatten]] typename Math::value total_of_span(const Math& math, Item item, int64_t first,
                                                    int64_t last) {
  block_totals<Math> totals;
  for_each_run<run_items<Math>>(first, last, [&](auto length, int64_t start) {
    constexpr int count = decltype(length)::value;
    auto in_run = [&](int i) { return item(start + i); };
    totals.append(math, tree_total<count>(math, all_valid{}, in_run), (start - first) / count);
  });
  return totals.take_tree(math);
}

/// tree(values), of which there is at least one. It overwrites them, level by level, which takes
/// far less code than total_of_span.
template <class Math, class Value>
Value tree_in_place(const Math& math, Value* values, int count) {
  for (; count > 1; count = (count + 1) / 2) {
    for (int i = 0; i + 1 < count; i += 2) values[i / 2] = math.combine(values[i], values[i + 1]);
    if (count % 2 != 0) values[count / 2] = values[count - 1];
  }
  return values[0];
}

/// Scans a run of float sums that follows `state`, and returns its tree.
template <int Count, bool Inclusive, class Math, class Item, class Write>
typename Math::value scan_sums(const Math& math, const scan_state<Math>& state, Item& item,
                               const Write& write) {
  using value = typename Math::value;
  if constexpr (sums_in_vectors<Math> && Count > 1) {
    vector_run<value> run(item);
    const value tree = run[Count - 1];
    if constexpr (!Inclusive) run.make_exclusive(empty_tree<Math>(state.is_at_bare_start()));
    state.for_each_earlier([&](const value& total) { run.add_to_each(total); });
    unrolled<Count>([&](int i) { write(i, run[i]); });
    return tree;
  } else {
    const auto write_counted = [&](int i, const value& result) { write(i, state.counted(result)); };
    return scan_monotone<Count, Inclusive, Count, true>(math, all_valid{}, state.is_at_bare_start(),
                                                        item, write_counted, state);
  }
}

/// Calls `write(position, result)` from `first` up to `last`, and takes `state` from the one to the
/// other. No result is written before its own item is read.
template <bool Inclusive, class Math, class Item, class Write>
void scan_items(const Math& math, scan_state<Math>& state, Item& item, Write& write, int64_t first,
                int64_t last) {
  using value = typename Math::value;
  for_each_run<scan_state<Math>::step_items>(first, last, [&](auto length, int64_t start) {
    constexpr int count = decltype(length)::value;
    auto in_run = [&](int i) { return item(start + i); };
    const auto write_in_run = [&](int i, const value& result) { write(start + i, result); };
    if constexpr (is_monotone<Math>) {
      state.append(math, scan_sums<count, Inclusive>(math, state, in_run, write_in_run),
                   start / count);
    } else {
      const prefix<value> before = state.reached();
      scan_from<count, Inclusive>(math, all_valid{}, before, in_run, write_in_run,
                                  [&](const value& tree) {
                                    state.append(math, tree, start / count);
                                    return state.reached().folded;
                                  });
    }
  });
}

}  // namespace warpfold::detail::on_cpu
