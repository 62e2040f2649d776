// The lanes of a warp or a sub-warp, and how a value of any type moves between them.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail {

/// Sends `x` through `exchange` one word at a time.
template <class T, class Exchange>
WF_INLINE T exchange_words(const T& x, Exchange exchange) {
  auto words = detail::bit_cast<words_of<T>>(x);
  WF_UNROLL
  for (uint32_t& word : words.at) word = exchange(word);
  return detail::bit_cast<T>(words);
}

/// choose() without a branch, for lanes that choose differently and then shuffle together.
template <class T>
WF_INLINE T select_words(bool first, const T& a, const T& b) {
  auto words = detail::bit_cast<words_of<T>>(a);
  const auto others = detail::bit_cast<words_of<T>>(b);
  WF_UNROLL
  for (int i = 0; i < words.size(); ++i) words[i] = hw::select(first, words[i], others[i]);
  return detail::bit_cast<T>(words);
}

/// An aligned set of Width lanes. If it MayBeShort, it is the last warp of a block whose size need
/// not be a multiple of 32, and has only `count` of them.
template <int Width = hw::warp_size, bool MayBeShort = false>
struct lanes {
  static constexpr int static_size = Width;
  static constexpr bool may_be_short = MayBeShort;

  int rank;
  unsigned mask = hw::all_lanes;  // a GPU ignores the bits of lanes that do not exist
  int count = Width;

  static WF_INLINE lanes of_this_thread() {
    const int lane = hw::lane_index();
    return {lane % Width, hw::all_lanes >> (hw::warp_size - Width) << (lane & -Width)};
  }

  static WF_INLINE constexpr int size() { return Width; }
  WF_INLINE void sync() const { hw::sync_warp(mask); }
  WF_INLINE bool has_lane(int other) const { return !MayBeShort || other < count; }

  /// All 32 lanes must call this.
  template <class T>
  static WF_INLINE T from_lane(const T& x, int source) {
    return lanes{0}.from(x, source);
  }

  template <class T>
  WF_INLINE T from(const T& x, int source) const {
    if (Width == 1) return x;
    return exchange_words(x, [&](uint32_t word) { return hw::shuffle(mask, word, source, Width); });
  }

  /// The lowest `distance` lanes get their own `x`.
  template <class T>
  WF_INLINE T from_below(const T& x, int distance) const {
    return exchange_words(
        x, [&](uint32_t word) { return hw::shuffle_up(mask, word, distance, Width); });
  }

  /// From the last lane of the lower half of this lane's block of 2 * `half`. A short warp may
  /// lack that one, and then the lanes below it get garbage.
  template <class T>
  WF_INLINE T from_lower_half(const T& x, int half) const {
    const int source = hw::unless_absent(has_lane((rank & -2 * half) + half - 1), half - 1, rank);
    return exchange_words(x,
                          [&](uint32_t word) { return hw::shuffle(mask, word, source, 2 * half); });
  }

  /// From the lane whose rank differs in that bit, or garbage if there is no such lane.
  template <class T>
  WF_INLINE T from_across(const T& x, int bit) const {
    const int flipped = hw::unless_absent(has_lane(rank ^ bit), bit, 0);
    return exchange_words(
        x, [&](uint32_t word) { return hw::shuffle_xor(mask, word, flipped, Width); });
  }
};

}  // namespace warpfold::detail
