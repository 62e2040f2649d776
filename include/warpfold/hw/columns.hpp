// Moves a column of eight 16-bit items between each lane's registers and shared memory, where the
// warp has rows of 32 of them. Newer GPUs transpose all that in one instruction.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail::hw {

constexpr int column_items = 8, column_row_bytes = 2 * warp_size;

/// Those instructions decide which lane has which column.
WF_INLINE int column_of_lane(int lane) { return (lane & 3) << 3 | lane >> 2; }
WF_INLINE int lane_of_column(int column) { return (column & 7) << 2 | column >> 3; }

/// What this lane adds to the address of the first row, for the next two. It is not where the
/// lane's own items lie, since each lane points to a chunk that others share.
WF_INLINE int column_place() {
  const int lane = lane_index();
  return ((lane >> 3) * 2 + (lane & 1)) * column_row_bytes + (lane >> 1 & 3) * chunk_bytes;
}
WF_INLINE int from_place_to_column() { return 2 * column_of_lane(lane_index()) - column_place(); }

/// For a whole warp. The rows are aligned to chunks.
WF_INLINE chunk load_column(const char* place) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
  chunk items;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(items.word[0]), "=r"(items.word[1]), "=r"(items.word[2]), "=r"(items.word[3])
               : "r"(uint32_t(__cvta_generic_to_shared(place)))
               : "memory");
  return items;
#else
  array<uint16_t, column_items> items;
  WF_UNROLL
  for (int i = 0; i < column_items; ++i) {
    load(items[i], place + (from_place_to_column() + i * column_row_bytes));
  }
  return bit_cast<chunk>(items);
#endif
}

WF_INLINE void store_column(char* place, const chunk& items) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
               :
               : "r"(uint32_t(__cvta_generic_to_shared(place))), "r"(items.word[0]),
                 "r"(items.word[1]), "r"(items.word[2]), "r"(items.word[3])
               : "memory");
#else
  WF_UNROLL
  for (int i = 0; i < column_items; ++i) {
    store(place + (from_place_to_column() + i * column_row_bytes),
          uint16_t(items.word[i / 2] >> i % 2 * 16));
  }
#endif
}

}  // namespace warpfold::detail::hw
