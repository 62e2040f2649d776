// The library's order on one CPU thread: unrolled runs of items, and a stack of their totals.
//
// `item(position)` gives an item as a value. It is called once for each position, in rising order.
#pragma once

#include <cstring>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/tile/job.hpp>

namespace warpfold::detail::on_cpu {

/// Long enough to pay for a step of the stack, whose branches are hard to predict. Unrolling any
/// other operator that far would only cost compile time.
template <class Math>
inline constexpr int run_items = Math::is_plain && sizeof(typename Math::value) <= 8 ? 32 : 4;

constexpr int max_blocks = 63;  // one for each bit of a length

/// A stack whose copy takes only the entries in use.
template <class T, int Capacity>
class short_stack {
 public:
  // The first entry is set only because g++ cannot see that nothing pops an empty stack.
  short_stack() { std::memset(static_cast<void*>(entries_), 0, sizeof(T)); }
  short_stack(const short_stack& other) : size_(other.size_) {
    hw::copy_bytes(entries_, other.entries_, size_t(size_) * sizeof(T));
  }
  short_stack& operator=(const short_stack&) = delete;

  int size() const { return size_; }
  const T& top() const { return entries_[size_ - 1].object; }
  void push(const T& entry) { hw::copy_bytes(&entries_[size_++], &entry, sizeof(T)); }
  T pop() { return entries_[--size_].object; }

 private:
  uninitialized<T> entries_[Capacity];
  int size_ = 0;
};

/// The totals of the largest aligned blocks that cover the items so far. They merge as the bits of
/// a counter carry.
template <class Math>
class block_totals {
 public:
  using value = typename Math::value;

  /// The new block starts `index` of its own lengths from the first item.
  void append(const Math& math, const value& block_total, int64_t index) {
    value total = block_total;
    for (; index % 2 != 0; index /= 2) total = math.combine(totals_.pop(), total);
    totals_.push(total);
  }

  int blocks() const { return totals_.size(); }
  const value& last() const { return totals_.top(); }

  /// tree(the items so far), of which there is at least one. Empties the stack.
  value take_tree(const Math& math) {
    value total = totals_.pop();
    while (totals_.size() != 0) total = math.combine(totals_.pop(), total);
    return total;
  }

 private:
  short_stack<value, max_blocks> totals_;
};

/// The prefix at the end of the items so far, and all that later prefixes depend on.
template <class Math, bool = order_is_hidden<Math>>
class scan_state {
 public:
  using value = typename Math::value;
  static constexpr int step_items = run_items<Math>;

  explicit scan_state(const prefix<value>& start) { prefixes_.push(start); }

  const prefix<value>& reached() const { return prefixes_.top(); }

  void append(const Math& math, const value& total, int64_t index) {
    totals_.append(math, total, index);
    while (prefixes_.size() > totals_.blocks()) prefixes_.pop();
    prefixes_.push(reached().then(math, totals_.last()));
  }

 private:
  block_totals<Math> totals_;
  short_stack<prefix<value>, max_blocks + 1> prefixes_;  // at the start, and after each block
};

template <class Math>
class scan_state<Math, true> {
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

/// Calls `visit(length, position)` for each whole run, then for each item left, as a run of one.
template <int Run, class Visit>
void for_each_run(int64_t first, int64_t last, Visit visit) {
  for (; last - first >= Run; first += Run) visit(stl::integral_constant<int, Run>{}, first);
  if constexpr (Run > 1) {
    for (; first < last; ++first) visit(stl::integral_constant<int, 1>{}, first);
  }
}

/// Gives the items of a sequence of `n` as values.
template <class Sequence>
auto reader_of(const Sequence& items, int64_t n) {
  using math = typename Sequence::math_type;
  using input = typename Sequence::input_type;
  using held = buffered_type<input, math>;
  return [in = items.in, n](int64_t position) {
    const int64_t index = Sequence::index_of(position, n);
    if constexpr (stl::is_pointer_v<input> && is_number<value_of<input>>) {
      // As bytes: in place the output may have another type, and its store must not overtake this.
      uninitialized<held> item;
      hw::copy_bytes(&item.object, in + index, sizeof(held));
      return math::lift(item.object);
    } else {
      return math::lift(read_item<held>(in, index));
    }
  };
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

/// Calls `write(position, result)` from `first` up to `last`, and takes `state` from the one to the
/// other. No result is written before its own item is read.
template <bool Inclusive, class Math, class Item, class Write>
void scan_items(const Math& math, scan_state<Math>& state, Item& item, Write& write, int64_t first,
                int64_t last) {
  using value = typename Math::value;
  for_each_run<scan_state<Math>::step_items>(first, last, [&](auto length, int64_t start) {
    constexpr int count = decltype(length)::value;
    const prefix<value> before = state.reached();
    value previous = before.folded;
    auto in_run = [&](int i) { return item(start + i); };
    auto reached = [&](int end, const value& folded) {
      write(start + end - 1, Inclusive ? folded : previous);
      previous = folded;
    };
    state.append(math, tree_scan<count>(math, all_valid{}, before, in_run, reached), start / count);
    reached(count, state.reached().folded);
  });
}

template <class Job>
using math_of = typename Job::sequence_type::math_type;

/// Writes the results from `first` up to `last` of a sequence of `n`, and returns prefix(last).
/// `state` stands at `first`.
template <class Job, class Item>
[[gnu::flatten]] auto scan_span(const Job& job, int64_t n, scan_state<math_of<Job>> state,
                                Item item, int64_t first, int64_t last) {
  using math_type = math_of<Job>;
  using value = typename math_type::value;
  const math_type& math = job.items.math;
  const auto write = [out = job.out, n](int64_t position, const value& folded) {
    using output = buffered_type<typename Job::output_type, math_type>;
    write_item(out, Job::sequence_type::index_of(position, n),
               math_type::template result<output>(folded));
  };

  scan_items<Job::is_inclusive>(math, state, item, write, first, last);
  return state.reached().folded;
}

}  // namespace warpfold::detail::on_cpu
