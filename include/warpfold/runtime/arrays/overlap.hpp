// Whether the items of strided arrays share a byte.
#pragma once

#include <numeric>
#include <warpfold/runtime/arrays/strided.hpp>

namespace warpfold::detail {

/// The lowest address of an array that has items, and the one past its highest.
struct byte_span {
  uintptr_t begin, end;
};

inline byte_span span_of(const strided& array) {
  byte_span span{array.address(), array.address() + array.item_bytes};
  for (int axis = 0; axis < array.rank; ++axis) {
    const int64_t reach = array.byte_stride(axis) * (array.extents[axis] - 1);
    (reach < 0 ? span.begin : span.end) += uintptr_t(reach);
  }
  return span;
}

/// All the sums of one multiple of each of several steps. Searching them is hard in general, but
/// takes a few turns for the layouts that slicing gives.
class step_sums {
 public:
  /// Adds the multiples from 0 to `most`.
  void add(int64_t step, int64_t most) {
    if (step == 0 || most == 0) return;
    int at = 0;
    while (at < count_ && terms_[at].step > step) ++at;
    if (at == count_ || terms_[at].step != step) {
      for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
      terms_[at] = {step, 0};
    }
    terms_[at].most += most;
    largest_ += step * most;
  }

  int64_t largest() const { return largest_; }

  /// Also true if the search runs too long.
  bool may_lie_within(int64_t low, int64_t high) const {
    if (falls_in_a_gap(low, high)) return false;
    int turns_left = 1 << 16;
    return search(0, largest_, low, high, turns_left);
  }

 private:
  struct term {
    int64_t step, most;
  };

  /// The largest steps make only multiples of their common divisor, and the others may be too small
  /// to fill the gaps. That settles interleaved arrays, whose search takes a turn for each item.
  bool falls_in_a_gap(int64_t low, int64_t high) const {
    if (high < 0) return true;
    int64_t period = 0;
    int64_t rest = largest_;
    for (int i = 0; i < count_; ++i) {
      period = std::gcd(period, terms_[i].step);
      rest -= terms_[i].step * terms_[i].most;
      if (high - high % period + rest < low) return true;
    }
    return false;
  }

  bool search(int first, int64_t reach, int64_t low, int64_t high, int& turns_left) const {
    if (high < 0 || low > reach) return false;
    if (first == count_) return true;
    const auto [step, most] = terms_[first];
    const int64_t rest = reach - step * most;
    const int64_t last = lesser(most, high / step);
    for (int64_t times = low > rest ? (low - rest - 1) / step + 1 : 0; times <= last; ++times) {
      const int64_t taken = times * step;
      --turns_left;
      if (turns_left < 0 || search(first + 1, rest, low - taken, high - taken, turns_left)) {
        return true;
      }
    }
    return false;
  }

  term terms_[2 * max_rank] = {};  // by falling step
  int count_ = 0;
  int64_t largest_ = 0;
};

inline bool share_bytes(const strided& a, const strided& b) {
  if (!a.is_given() || !b.is_given() || a.is_empty() || b.is_empty()) return false;
  const byte_span of_a = span_of(a);
  const byte_span of_b = span_of(b);
  if (of_a.end <= of_b.begin || of_b.end <= of_a.begin) return false;
  // Counting a's items up from its start and b's down from its end makes every step positive.
  step_sums sums;
  for (const strided* array : warpfold::array<const strided*, 2>{{&a, &b}}) {
    for (int axis = 0; axis < array->rank; ++axis) {
      sums.add(magnitude(array->byte_stride(axis)), array->extents[axis] - 1);
    }
  }
  const auto last_byte = int64_t(of_b.end - 1 - of_a.begin);
  return sums.may_lie_within(last_byte - int64_t(a.item_bytes + b.item_bytes - 2), last_byte);
}

/// Whether two different indices name one item: whether a move forward along some axis is undone by
/// moves either way along the later ones.
inline bool overlaps_itself(const strided& array) {
  if (array.is_empty()) return false;
  step_sums later;
  for (int axis = array.rank - 1; axis >= 0; --axis) {
    const int64_t step = magnitude(array.byte_stride(axis));
    const int64_t most = array.extents[axis] - 1;
    if (most == 0) continue;
    const int64_t wanted = later.largest() / 2 - step;
    if (wanted >= 0) {
      step_sums moves = later;
      moves.add(step, most - 1);
      if (moves.may_lie_within(wanted, wanted)) return true;
    }
    later.add(step, 2 * most);
  }
  return false;
}

/// Whether each index names the same bytes in both, which have one shape.
inline bool coincide(const strided& a, const strided& b) {
  bool same = a.data == b.data && a.item_bytes == b.item_bytes;
  for (int axis = 0; axis < a.rank; ++axis)
    same = same && a.byte_stride(axis) == b.byte_stride(axis);
  return same;
}

}  // namespace warpfold::detail
