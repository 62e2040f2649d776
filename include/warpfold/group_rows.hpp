// The row functions inside a kernel of yours, with the bits of the calls in rows.hpp.
//
// Every member of the group makes the same call. `item(i)` gives item i of the row, for an int64_t
// i below `width`, which is at least 1. Any member may be asked for any item, once for each pass.
// Every member gets a function from an item to its result, which is a float, or a double for
// doubles. The calls in rows.hpp round that once to the item's type.
#pragma once

#include <warpfold/algorithm/rows/in_group.hpp>
#include <warpfold/algorithm/rows/norms.hpp>
#include <warpfold/algorithm/rows/softmax.hpp>
#include <warpfold/group/groups.hpp>

namespace warpfold {

/// Returns a function of (x) or (x, weight).
template <class Group, class Item, detail::if_group<Group> = 0>
WF_INLINE auto rms_norm_row(const Group& group, detail::int64_t width, Item item,
                            double epsilon = detail::rms_norm_epsilon) {
  using acc = typename detail::accumulator_of_row<Item>::type;
  return detail::measure_row<detail::rms_norm_formula<acc>>(detail::scope_of(group), width, item,
                                                            epsilon);
}

/// Returns a function of (x), (x, weight) or (x, weight, bias).
template <class Group, class Item, detail::if_group<Group> = 0>
WF_INLINE auto layer_norm_row(const Group& group, detail::int64_t width, Item item,
                              double epsilon = detail::layer_norm_epsilon) {
  using acc = typename detail::accumulator_of_row<Item>::type;
  return detail::measure_row<detail::layer_norm_formula<acc>>(detail::scope_of(group), width, item,
                                                              epsilon);
}

/// Returns a function of (x).
template <class Group, class Item, detail::if_group<Group> = 0>
WF_INLINE auto softmax_row(const Group& group, detail::int64_t width, Item item) {
  using acc = typename detail::accumulator_of_row<Item>::type;
  return detail::measure_row<detail::softmax_formula<acc>>(detail::scope_of(group), width, item);
}

template <class Group, class Item, detail::if_group<Group> = 0>
WF_INLINE auto log_softmax_row(const Group& group, detail::int64_t width, Item item) {
  using acc = typename detail::accumulator_of_row<Item>::type;
  return detail::measure_row<detail::log_softmax_formula<acc>>(detail::scope_of(group), width,
                                                               item);
}

}  // namespace warpfold
