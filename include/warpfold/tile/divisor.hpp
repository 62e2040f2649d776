// Division by a number that the planner knows, which a GPU does by multiplying.
#pragma once

#include <warpfold/hw/bits.hpp>

namespace warpfold::detail {

/// For numbers below 2^31.
struct divisor {
  uint32_t by, multiplier, shift;

  WF_INLINE uint32_t quotient(uint32_t number) const {
    return uint32_t(uint64_t{number} * multiplier >> shift);
  }
  /// Returns the remainder, and leaves the quotient in `number`.
  WF_INLINE uint32_t split(uint32_t& number) const {
    const uint32_t whole = number;
    number = quotient(whole);
    return whole - number * by;
  }
};

/// Of the least power of two that is at least `count`.
WF_INLINE int bits_for(int64_t count) {
  int bits = 0;
  while (int64_t{1} << bits < count) ++bits;
  return bits;
}

/// `count` is from 1 to 2^31.
WF_INLINE divisor divisor_of(int64_t count) {
  const int shift = 31 + bits_for(count);
  return {uint32_t(count), uint32_t(((int64_t{1} << shift) + count - 1) / count), uint32_t(shift)};
}

}  // namespace warpfold::detail
