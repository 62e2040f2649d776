// Sums of one-byte integers, four to an instruction. Their order cannot show.
#pragma once

#include <warpfold/op/math.hpp>
#include <warpfold/tile/windows.hpp>

namespace warpfold::detail {

template <class Math>
inline constexpr bool is_word_sum = false;
template <class Acc>
inline constexpr bool is_word_sum<plain_math<operation::sum, Acc>> =
    is_integer<Acc> && sizeof(Acc) <= 4;

template <class Math, class Windows>
inline constexpr bool sums_bytes =
    is_word_sum<Math> && sizeof(typename Windows::item) == 1 && Windows::is_whole_chunks;

constexpr uint32_t each_byte = 0x01010101;

template <class Windows>
WF_INLINE uint32_t total_of_bytes(const Windows& piece, int lane) {
  constexpr bool is_signed = is_signed_integer<typename Windows::item>;
  uint32_t sums[4] = {};
  WF_UNROLL
  for (int first = 0; first < Windows::run_items; first += hw::chunk_bytes) {
    const auto chunk = piece.template load<hw::chunk>(lane, first);
    WF_UNROLL
    for (int i = 0; i < 4; ++i)
      sums[i] = hw::add_bytes<is_signed>(sums[i], chunk.word[i], each_byte);
  }
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/// Replaces the lane's run by the low bytes of its prefixes.
template <bool Inclusive, class Windows>
WF_INLINE void scan_bytes(const Windows& piece, int lane, uint32_t sum) {
  constexpr bool reverse = Windows::is_reverse;
  WF_UNROLL
  for (int first = 0; first < Windows::run_items; first += hw::chunk_bytes) {
    limit_loads_in_flight<Windows>(first);
    auto chunk = piece.template load<hw::chunk>(lane, first);
    WF_UNROLL
    for (int i = 0; i < 4; ++i) {
      uint32_t& word = chunk.word[reverse ? 3 - i : i];
      uint32_t after[5] = {sum};
      WF_UNROLL
      for (int bytes = 1; bytes <= 4; ++bytes) {
        const int skipped = 8 * (4 - bytes);
        after[bytes] =
            hw::add_bytes<false>(sum, word, reverse ? each_byte << skipped : each_byte >> skipped);
      }
      const uint32_t* result = after + int{Inclusive};
      word = hw::pick_bytes(hw::pick_bytes(result[0], result[1], 0x40),
                            hw::pick_bytes(result[2], result[3], 0x40), reverse ? 0x0145 : 0x5410);
      sum = after[4];
    }
    piece.store(lane, first, chunk);
  }
}

}  // namespace warpfold::detail
