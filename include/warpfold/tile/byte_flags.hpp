// Turns flags of one byte into bits, a chunk at a time.
#pragma once

#include <warpfold/hw/bits.hpp>

namespace warpfold::detail {

/// Bit i is set if byte i of the one or two chunks is not zero.
template <int Chunks>
WF_INLINE uint32_t nonzero_bytes(const array<hw::chunk, Chunks>& bytes) {
  constexpr uint32_t low_sevens = 0x7f7f7f7f;
  constexpr uint32_t gathers_top_bits = 0x00204081;
  uint32_t bits = 0;
  WF_UNROLL
  for (int i = 4 * Chunks - 1; i >= 0; --i) {
    const uint32_t word = bytes[i / 4].word[i % 4];
    const uint32_t top_bits = (((word & low_sevens) + low_sevens) | word) & ~low_sevens;
    bits = bits << 4 | top_bits * gathers_top_bits >> 28;
  }
  return bits;
}

}  // namespace warpfold::detail
