// The order inside one thread, over a run whose length is a power of two. docs/order.md defines
// tree() and prefix().
//
// `item(i)` gives item i as a value. It is called once for each valid item, in rising order.
#pragma once

#include <warpfold/hw/bits.hpp>

namespace warpfold::detail {

/// A count of valid items that is known at compile time to cover them all. Otherwise it is an int.
struct all_valid {};

WF_INLINE constexpr bool has_item(all_valid /*valid*/, int /*index*/) { return true; }
WF_INLINE constexpr bool has_item(int valid, int index) { return index < valid; }

/// For work whose results past the end are never used. A plain Math may combine the garbage there,
/// and so needs no count.
template <class Math>
WF_INLINE auto valid_unless_plain([[maybe_unused]] int valid) {
  if constexpr (Math::is_plain) {
    return all_valid{};
  } else {
    return valid;
  }
}

/// left + right if `wanted`, or else `otherwise`. A plain Math always adds, which saves a branch.
template <class Math, class Value>
WF_INLINE Value combine_if(bool wanted, const Math& math, const Value& left, const Value& right,
                           const Value& otherwise) {
  if constexpr (Math::is_plain) {
    return detail::choose(wanted, math.combine(left, right), otherwise);
  } else {
    if (wanted) return math.combine(left, right);
    return otherwise;
  }
}

/// The fold of all that comes before some position. At the very start, with no init, it is empty,
/// and `folded` takes no part in later results.
template <class Value>
struct prefix {
  Value folded;
  bool is_empty;

  template <class Math>
  WF_INLINE prefix then(const Math& math, const Value& next, bool wanted = true) const {
    return {
        combine_if(wanted && !is_empty, math, folded, next, detail::choose(wanted, next, folded)),
        is_empty && !wanted};
  }
};

/// The prefixes at the two ends of a range of items. Unless the range is a whole aligned block,
/// `after` is of no use.
template <class Value>
struct end_prefixes {
  prefix<Value> before;
  Value after;
};

/// tree(items), for the valid ones among the Count that start at `first`. That first one is valid.
template <int Count, class Math, class Valid, class Item>
WF_INLINE typename Math::value tree_total(const Math& math, Valid valid, Item& item,
                                          int first = 0) {
  if constexpr (Count == 1) {
    return item(first);
  } else {
    const auto left = tree_total<Count / 2>(math, valid, item, first);
    if (!has_item(valid, first + Count / 2)) return left;
    return math.combine(left, tree_total<Count / 2>(math, valid, item, first + Count / 2));
  }
}

/// The Math with which a scan extends a prefix. The recurrence overloads this, since it needs only
/// a prefix's state.
template <class Math>
WF_INLINE const Math& for_prefixes(const Math& math) {
  return math;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression
}

/// Returns tree_total, and on the way calls `reached(m, prefix(m))` for each position m strictly
/// inside the run, just after item m - 1 is read. The prefix at the run's end is not `before` plus
/// its total, so the caller supplies it.
template <int Count, class Math, class Valid, class Item, class Reached>
WF_INLINE typename Math::value tree_scan(const Math& math, Valid valid,
                                         const prefix<typename Math::value>& before, Item& item,
                                         Reached& reached, int first = 0) {
  if constexpr (Count == 1) {
    return item(first);
  } else {
    const int middle = first + Count / 2;
    const auto left = tree_scan<Count / 2>(math, valid, before, item, reached, first);
    if (!has_item(valid, middle - 1)) return left;
    const auto at_middle = before.then(for_prefixes(math), left);
    reached(middle, at_middle.folded);
    if (!has_item(valid, middle)) return left;
    return math.combine(left, tree_scan<Count / 2>(math, valid, at_middle, item, reached, middle));
  }
}

/// Calls `write(i, result)` for each valid item of a run, after it has read item i. Returns the
/// prefix after the last of them. If all are valid, `after(their tree)` must give that prefix.
template <int Count, bool Inclusive, class Math, class Valid, class Value, class Item, class Write,
          class After>
WF_INLINE Value scan_from(const Math& math, Valid valid, const prefix<Value>& before, Item& item,
                          Write write, After after) {
  Value latest = before.folded;
  auto reached = [&](int position, const Value& folded) {
    write(position - 1, detail::choose(Inclusive, folded, latest));
    latest = folded;
  };
  const Value tree = tree_scan<Count>(math, valid, before, item, reached);
  if (has_item(valid, Count - 1)) reached(Count, after(tree));
  return latest;
}

/// scan_from, where the prefix after the run is known.
template <int Count, bool Inclusive, class Math, class Valid, class Value, class Item, class Write>
WF_INLINE Value scan_between(const Math& math, Valid valid, const end_prefixes<Value>& ends,
                             Item& item, Write write) {
  return scan_from<Count, Inclusive>(math, valid, ends.before, item, write,
                                     [&](const Value& /*tree*/) { return ends.after; });
}

}  // namespace warpfold::detail
