// The heads and tails of a warp's piece, as a word of bits for each thread's run. A head is the
// first item of a segment, and a tail the last.
#pragma once

#include <warpfold/algorithm/segments/marks.hpp>
#include <warpfold/group/lanes.hpp>
#include <warpfold/tile/byte_flags.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

/// Items count as no narrower than this, so that a run has at most a word's 32 of them.
constexpr size_t narrowest_segment_item = 4;

WF_INLINE constexpr uint32_t low_bits(int count) { return ~0U >> (32 - count); }

/// Bit j of lane i becomes bit i of lane j.
WF_INLINE uint32_t transposed_bits(uint32_t word, int lane) {
  WF_UNROLL
  for (int half = hw::warp_size / 2; half > 0; half /= 2) {
    const uint32_t low_halves = ~0U / ((1U << half) + 1);
    const uint32_t other = lanes<>{lane}.from_across(word, half);
    const bool is_high = (lane & half) != 0;
    const uint32_t kept = is_high ? ~low_halves : low_halves;
    word = (word & kept) | ((is_high ? other >> half : other << half) & ~kept);
  }
  return word;
}

template <class Marks>
inline constexpr bool has_byte_flags = false;
template <class Flag>
inline constexpr bool has_byte_flags<flag_marks<const Flag*>> =
    sizeof(Flag) == 1 && is_number<Flag>;

template <class Marks>
inline constexpr bool has_word_keys = false;
template <class Key, class Equal>
inline constexpr bool has_word_keys<key_marks<const Key*, Equal>> =
    sizeof(Key) == 4 && is_number<Key>;

/// Bit i is set if a segment starts at this lane's item in row i of a piece inside the array. Each
/// key is loaded once and handed to the next lane, since registers limit the loads in flight.
template <bool Reverse, class Marks, int RunItems>
WF_INLINE uint32_t changes_of_key(const Marks& marks, const place<RunItems>& at) {
  constexpr int batch = lesser(RunItems, 16);
  constexpr int step = Reverse ? -1 : 1;
  const auto* const piece = marks.at + (Reverse ? at.length - 1 : 0) + step * at.piece_first();
  const auto* const mine = piece + step * at.lane;
  auto in_row_before = piece[-step];
  uint32_t column = 0;
  WF_UNROLL
  for (int first = 0; first < RunItems; first += batch) {
    array<decltype(in_row_before), batch> keys;
    WF_UNROLL
    for (int i = 0; i < batch; ++i) keys[i] = mine[step * (first + i) * hw::warp_size];
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const auto before =
          lanes<>::from_lane(select_words(at.lane == hw::warp_size - 1, in_row_before, keys[i]),
                             (at.lane - 1) & (hw::warp_size - 1));
      if (Reverse ? marks.differ(keys[i], before) : marks.differ(before, keys[i])) {
        column |= 1U << (first + i);
      }
      in_row_before = keys[i];
    }
  }
  return column;
}

/// The same for any flags or keys.
template <bool Reverse, class Marks, int RunItems>
WF_INLINE uint32_t heads_in_column(const Marks& marks, const place<RunItems>& at) {
  if constexpr (has_word_keys<Marks>) {
    return changes_of_key<Reverse>(marks, at);
  } else {
    const int64_t first = at.piece_first() + at.lane;
    uint32_t column = 0;
    WF_UNROLL
    for (int row = 0; row < RunItems; ++row) {
      if (starts_segment<Reverse>(marks, first + row * hw::warp_size, at.length))
        column |= 1U << row;
    }
    return column;
  }
}

/// The heads of a thread's run, and whether one follows the piece.
struct run_heads {
  uint32_t bits;
  bool follows_piece;
};

/// For a whole warp. Unless a thread can read its own flags in chunks, neighbouring lanes read
/// neighbouring flags or keys, and trade bits. Away from the array's ends the loads need no
/// branch, so all are in flight at once.
template <bool Reverse, bool LooksAhead, class Marks, int RunItems>
WF_INLINE run_heads heads_of_run(const Marks& marks, const place<RunItems>& at) {
  const int64_t end = at.piece_first() + at.piece_items;
  const bool is_inside = at.piece_first() != 0 && end < at.length;
  if constexpr (has_byte_flags<Marks> && RunItems == 32 && !Reverse) {
    if (is_inside && reinterpret_cast<uintptr_t>(marks.at) % hw::chunk_bytes == 0) {
      const auto* const mine = marks.at + at.piece_first() + at.lane * RunItems;
      array<hw::chunk, 2> flags;
      hw::load(flags[0], mine);
      hw::load(flags[1], mine + hw::chunk_bytes);
      return {nonzero_bytes(flags), LooksAhead && marks(end)};
    }
  }
  const int64_t first = at.piece_first() + at.lane;
  uint32_t column = 0;
  bool follows = false;
  if (is_inside) {
    follows = LooksAhead && starts_segment<Reverse>(marks, end, at.length);
    column = heads_in_column<Reverse>(marks, at);
  } else {
    follows = LooksAhead && is_head<Reverse>(marks, end, at.length);
    WF_NO_UNROLL
    for (int row = 0; row < RunItems; ++row) {
      if (is_head<Reverse>(marks, first + row * hw::warp_size, at.length)) column |= 1U << row;
    }
  }
  uint32_t bits = transposed_bits(column, at.lane);
  if constexpr (RunItems < hw::warp_size) {
    const int skipped = at.lane * RunItems;
    bits = lanes<>::from_lane(bits, skipped / hw::warp_size) >> skipped % hw::warp_size;
  }
  return {bits & low_bits(RunItems), follows};
}

/// For a whole warp. Bit i is set if item i of this thread's run is the last of its segment.
template <int RunItems>
WF_INLINE uint32_t tails_of_run(const run_heads& heads, const place<RunItems>& at) {
  const uint32_t above = hw::shuffle_down(hw::all_lanes, heads.bits, 1);
  const uint32_t next = at.lane == hw::warp_size - 1 ? uint32_t{heads.follows_piece} : above & 1;
  const int valid = at.items_in_run();
  return valid == 0 ? 0 : (heads.bits >> 1 | next << (RunItems - 1)) & low_bits(valid);
}

}  // namespace warpfold::detail
