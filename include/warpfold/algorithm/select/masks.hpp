// Which items of a thread's run are kept, as a bit for each.
#pragma once

#include <warpfold/algorithm/select/job.hpp>
#include <warpfold/tile/byte_flags.hpp>
#include <warpfold/tile/windows.hpp>

namespace warpfold::detail {

/// Windows with no room for anything wider than their items.
template <class Item, int RunItems>
using dense_windows = windows<Item, RunItems, sizeof(Item), false, false>;

template <int RunItems>
struct run_mask {
  static constexpr int words = covering(RunItems, 32);

  array<uint32_t, words> bits{};

  WF_INLINE bool has(int index) const { return (bits[index / 32] >> index % 32 & 1) != 0; }
  WF_INLINE void set_if(bool wanted, int index) {
    bits[index / 32] = hw::add_if(wanted, bits[index / 32], 1U << index % 32);
  }

  WF_INLINE int count() const {
    int all = 0;
    WF_UNROLL
    for (const uint32_t word : bits) all += hw::set_bits(word);
    return all;
  }

  /// Those of the first `valid` items whose bit is `wanted`.
  WF_INLINE run_mask where(bool wanted, int valid) const {
    run_mask found;
    WF_UNROLL
    for (int i = 0; i < words; ++i) {
      const auto in_range = uint32_t((uint64_t{1} << clamped(valid - 32 * i, 0, 32)) - 1);
      found.bits[i] = (wanted ? bits[i] : ~bits[i]) & in_range;
    }
    return found;
  }
};

/// Of the whole run, also where it lies past the end.
template <class Windows>
WF_INLINE run_mask<Windows::run_items> mask_of_flags(const Windows& flags, int lane) {
  run_mask<Windows::run_items> mask;
  if constexpr (sizeof(typename Windows::item) == 1 && Windows::is_whole_chunks) {
    using word_of_flags = array<hw::chunk, lesser(+Windows::run_chunks, 2)>;
    WF_UNROLL
    for (int i = 0; i < mask.words; ++i) {
      mask.bits[i] = nonzero_bytes(flags.template load<word_of_flags>(lane, 32 * i));
    }
  } else {
    cursor_for<Windows> cursor{flags, lane};
    WF_UNROLL
    for (int i = 0; i < Windows::run_items; ++i) {
      mask.set_if(detail::convert<bool>(cursor.read(i)), i);
    }
  }
  return mask;
}

/// The test sees only the valid items. `before` is the one before the run; where there is none,
/// the run `opens` the sequence.
template <class Test, class Windows, class Valid>
WF_INLINE run_mask<Windows::run_items> mask_of_items(const Test& test, const Windows& items,
                                                     int lane, Valid valid,
                                                     const typename Windows::item& before,
                                                     bool opens) {
  using item = typename Windows::item;
  run_mask<Windows::run_items> mask;
  cursor_for<Windows> cursor{items, lane};
  auto previous = detail::bit_cast<hw::storage_of<item>>(before);
  WF_UNROLL
  for (int i = 0; i < Windows::run_items; ++i) {
    limit_loads_in_flight<Windows>(i);
    const item own = cursor.read(i);
    const bool is_first = is_change_test<Test> && i == 0 && opens;
    mask.set_if(
        has_item(valid, i) && (is_first || test.keeps(detail::bit_cast<item>(previous), own)), i);
    previous = detail::bit_cast<hw::storage_of<item>>(own);
  }
  return mask;
}

}  // namespace warpfold::detail
