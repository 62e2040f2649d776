// The order of operations in a group, stated plainly. It shares no code with the library.
#pragma once

#include <algorithm>
#include <utility>

#include "support/oracle_order.hpp"

namespace oracle {

/// The array order, applied at each level of a nest. `units` has the items in one part of each
/// level, outermost first: a tile, a block and a thread, say, and last 1. {1} is the array order.
template <class Value, class Join>
class nested_order {
 public:
  using maybe = std::optional<Value>;

  nested_order(Join join, std::vector<std::size_t> units, std::vector<Value> items)
      : join_(join), units_(std::move(units)), items_(std::move(items)) {}

  /// Of the first `count` items.
  maybe reduce(const maybe& init, std::size_t count) const {
    return oracle::reduce(join_, totals(0, 0, count), init);
  }

  /// What comes before each of the positions 0 to n. At position i that is the exclusive result of
  /// item i and the inclusive result of item i - 1, and at n it is the total.
  /// In a sum of floats it is reduce(init, i).
  std::vector<maybe> bases(bool is_float_sum, const maybe& init) const {
    std::vector<maybe> all;
    if (is_float_sum) {
      all.push_back(init);
      for (const Value& tree : trees(0, 0, items_.size())) all.push_back(after(join_, init, tree));
    } else {
      append_bases(all, 0, items_.size(), init);
    }
    return all;
  }

 private:
  /// One for each part of that level. The last part may be short.
  std::vector<Value> totals(std::size_t level, std::size_t first, std::size_t count) const {
    const std::size_t unit = units_[level];
    std::vector<Value> parts;
    for (std::size_t done = 0; done < count; done += unit) {
      if (unit == 1) {
        parts.push_back(items_[first + done]);
      } else {
        const auto inner = totals(level + 1, first + done, std::min(unit, count - done));
        parts.push_back(tree(join_, inner, 0, inner.size()));
      }
    }
    return parts;
  }

  /// The reduction up to each item of a range, which is a part of the level above.
  std::vector<Value> trees(std::size_t level, std::size_t first, std::size_t count) const {
    const std::size_t unit = units_[level];
    std::vector<Value> all;
    for (std::size_t done = 0; done < count; done += unit) {
      const auto inner = unit == 1 ? std::vector<Value>{items_[first + done]}
                                   : trees(level + 1, first + done, std::min(unit, count - done));
      all.insert(all.end(), inner.begin(), inner.end());
    }
    // As oracle::reductions, on whole parts.
    for (std::size_t half = unit; half < count; half *= 2) {
      for (std::size_t i = half; i < count; ++i) {
        if (i / half % 2 == 1) all[i] = join_(all[i - i % half - 1], all[i]);
      }
    }
    return all;
  }

  /// Appends `count` + 1 bases. The one after a part's last item is the next part's.
  void append_bases(std::vector<maybe>& all, std::size_t level, std::size_t count,
                    const maybe& base) const {
    const std::size_t unit = units_[level];
    const std::size_t whole = count / unit;
    const auto ends = prefixes(join_, totals(level, all.size(), whole * unit), base);
    for (std::size_t part = 0; part <= whole; ++part) {
      const maybe before = part == 0 ? base : ends[part - 1];
      if (unit == 1) {
        all.push_back(before);
      } else {
        append_bases(all, level + 1, std::min(unit - 1, count - part * unit), before);
      }
    }
  }

  Join join_;
  std::vector<std::size_t> units_;
  std::vector<Value> items_;
};

}  // namespace oracle
