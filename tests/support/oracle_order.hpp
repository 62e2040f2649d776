// The order of operations, stated plainly. It shares no code with the library.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace oracle {

/// The total of x[first : first + count], which is not empty.
template <class Value, class Join>
Value tree(const Join& join, const std::vector<Value>& x, std::size_t first, std::size_t count) {
  if (count == 1) return x[first];
  std::size_t head = 1;
  while (2 * head < count) head *= 2;
  return join(tree(join, x, first, head), tree(join, x, first + head, count - head));
}

template <class Value, class Join>
Value after(const Join& join, const std::optional<Value>& before, const Value& next) {
  return before ? join(*before, next) : next;
}

template <class Value, class Join>
std::optional<Value> reduce(const Join& join, const std::vector<Value>& x,
                            const std::optional<Value>& init) {
  if (x.empty()) return init;
  return after(join, init, tree(join, x, 0, x.size()));
}

inline std::size_t lowest_set_bit(std::size_t m) { return m & ~(m - 1); }

/// The fold of the first m items.
template <class Value, class Join>
std::optional<Value> prefix(const Join& join, const std::vector<Value>& x,
                            const std::optional<Value>& init, std::size_t m) {
  if (m == 0) return init;
  const std::size_t b = lowest_set_bit(m);
  return after(join, prefix(join, x, init, m - b), tree(join, x, m - b, b));
}

/// prefix(1) to prefix(n), in linear time.
template <class Value, class Join>
std::vector<Value> prefixes(const Join& join, std::vector<Value> x,
                            const std::optional<Value>& init) {
  // First x[m - 1] becomes tree(x[m - b : m]), and then prefix(m).
  for (std::size_t half = 1; 2 * half <= x.size(); half *= 2) {
    for (std::size_t m = 2 * half; m <= x.size(); m += 2 * half) {
      x[m - 1] = join(x[m - 1 - half], x[m - 1]);
    }
  }
  for (std::size_t m = 1; m <= x.size(); ++m) {
    const std::size_t earlier = m - lowest_set_bit(m);
    x[m - 1] = earlier == 0 ? after(join, init, x[m - 1]) : join(x[earlier - 1], x[m - 1]);
  }
  return x;
}

/// Result i of a sum of floats is reduce(the first i + 1 items). This gives them all, in n log n.
template <class Value, class Join>
std::vector<Value> reductions(const Join& join, std::vector<Value> x,
                              const std::optional<Value>& init) {
  // Each pass doubles the blocks within which x[i] is the tree of the items up to it.
  for (std::size_t half = 1; half < x.size(); half *= 2) {
    for (std::size_t i = half; i < x.size(); ++i) {
      if (i / half % 2 == 1) x[i] = join(x[i - i % half - 1], x[i]);
    }
  }
  for (Value& tree : x) tree = after(join, init, tree);
  return x;
}

/// The inclusive results.
template <class Value, class Join>
std::vector<Value> scan(bool is_float_sum, const Join& join, std::vector<Value> x,
                        const std::optional<Value>& init) {
  return is_float_sum ? reductions(join, std::move(x), init) : prefixes(join, std::move(x), init);
}

}  // namespace oracle
