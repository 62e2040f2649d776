// How the sampling kernel's threads read a row, pass after pass.
#pragma once

#include <warpfold/algorithm/sample/threshold.hpp>
#include <warpfold/hw/blocks.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail::sampling {

/// A cluster has a row, and each of its warps a section of it: `steps` times a chunk for each lane.
struct row_layout {
  int steps;
  int buffered_steps;  ///< the first ones, which wait in shared memory; the rest are read again
};

/// Of each bin, which keep lanes out of each other's way. More are no quicker.
constexpr int bin_copies = 8;
/// Shared memory starts with the lower halves of the bins' sums, and then has the upper halves.
/// A last, spare bin takes what is out of range, which is quicker than a branch.
constexpr int words_of_halves = (bins + 1) * bin_copies;
constexpr int bin_chunks = 2 * words_of_halves * int{sizeof(uint32_t)} / hw::chunk_bytes;

template <class Item>
struct logit_chunk {
  using keys = keys_of<Item>;
  static constexpr int count = hw::chunk_bytes / int{sizeof(Item)};

  hw::chunk bits;

  WF_INLINE uint32_t word(int i) const {
    if (count == 4) return bits.word[i % 4];
    return i % 2 == 0 ? bits.word[i / 2] << 16 : bits.word[i / 2] & 0xffff0000;
  }
  WF_INLINE float operator[](int i) const { return keys::logit_of_word(word(i)); }
  WF_INLINE int32_t key(int i) const { return keys::of_word(word(i)); }

  /// It passes over NaNs.
  WF_INLINE float largest() const {
    if constexpr (count == 4) {
      return hw::larger(hw::larger((*this)[0], (*this)[1]), hw::larger((*this)[2], (*this)[3]));
    } else {
      constexpr bool are_halves = stl::is_same_v<Item, __half>;
      const uint32_t pair =
          hw::larger_pair<are_halves>(hw::larger_pair<are_halves>(bits.word[0], bits.word[1]),
                                      hw::larger_pair<are_halves>(bits.word[2], bits.word[3]));
      return hw::larger(hw::item_of_pair<are_halves>(pair, 0),
                        hw::item_of_pair<are_halves>(pair, 1));
    }
  }
};

/// A row as chunks that are aligned in memory. What lies outside the row reads as -inf.
template <class Item>
class row_reader {
 public:
  using chunk = logit_chunk<Item>;

  /// Starts to fill the buffer. Each thread has its own chunks there, so no barrier is needed.
  WF_INLINE row_reader(const call_operands& operands, const row_layout& layout, int64_t row)
      : operands_(operands), layout_(layout), start_(operands.address_of(formula::x, row)) {
    if (operands.arrays[formula::x].along == int{sizeof(Item)}) {
      skipped_ = int(start_ % hw::chunk_bytes / sizeof(Item));
      end_of_whole_ = (width() + skipped_) / chunk::count;
    }
    WF_NO_UNROLL
    for (int step = 0; step < layout.buffered_steps; ++step) {
      const int index = own_index(step);
      if (is_whole(index)) {
        hw::copy_async(buffered(step), in_memory(index));
      } else {
        *buffered(step) = gather(index);
      }
    }
  }

  static WF_INLINE int rank() { return int(hw::thread_index().x); }
  static WF_INLINE int threads() { return int(hw::block_extent().x); }
  static WF_INLINE int warps() { return int(hw::block_extent().x / hw::warp_size); }
  static WF_INLINE int section() {
    return hw::block_in_cluster() * warps() + int(hw::thread_index().x / hw::warp_size);
  }
  WF_INLINE int section_chunks() const { return layout_.steps * hw::warp_size; }
  WF_INLINE int first_token_of(int index) const { return index * chunk::count - skipped_; }

  WF_INLINE chunk read(int index) const {
    if (!is_whole(index)) return {gather(index)};
    chunk items;
    hw::load(items.bits, in_memory(index));
    return items;
  }

  /// Visits this thread's chunks, in no order. A load is under way while it visits the one before.
  template <class Visit>
  WF_INLINE void for_each_chunk(const Visit& visit) const {
    chunk coming{};
    hw::wait_for_copies();
    const hw::chunk* in_buffer = hw::keep_shared_in_register(buffered(0));
    WF_NO_UNROLL
    for (int next = 0; next <= layout_.steps; ++next) {
      const chunk items = coming;
      if (next < layout_.buffered_steps) {
        coming = {in_buffer[next * threads()]};
      } else if (next < layout_.steps) {
        coming = read(own_index(next));
      }
      if (next != 0) visit(items);
    }
  }

  /// Asks for the part of the warp's section that is not buffered.
  WF_INLINE void prefetch() const {
    const int first = own_index(layout_.buffered_steps);
    const int end = lesser(own_index(layout_.steps), end_of_whole_);
    if (rank() % hw::warp_size == 0 && is_whole(first) && first < end) {
      hw::prefetch_to_l2(in_memory(first), end - first);
    }
  }

 private:
  WF_INLINE int width() const { return int(operands_.length); }
  WF_INLINE int own_index(int step) const { return first_index_ + step * hw::warp_size; }
  WF_INLINE bool is_whole(int index) const {
    return index >= int{skipped_ != 0} && index < end_of_whole_;
  }
  WF_INLINE const hw::chunk* in_memory(int index) const {
    return hw::global_pointer<const hw::chunk>(start_ & -uintptr_t{hw::chunk_bytes}) + index;
  }
  WF_INLINE hw::chunk* buffered(int step) const {
    return hw::dynamic_shared() + bin_chunks + (step * threads() + rank());
  }

  WF_INLINE hw::chunk gather(int index) const {
    using bits = unsigned_like<Item>;
    constexpr auto masked = bits(real_format<Item>::sign | real_format<Item>::infinity);
    const int64_t along = operands_.arrays[formula::x].along;
    const int first = first_token_of(index);
    uintptr_t at = start_ + uintptr_t(first * along);
    array<bits, chunk::count> items;
    WF_UNROLL
    for (int i = 0; i < chunk::count; ++i, at += uintptr_t(along)) {
      items[i] = unsigned(first + i) < unsigned(width()) ? load_item<bits>(at) : masked;
    }
    return bit_cast<hw::chunk>(items);
  }

  const call_operands& operands_;
  const row_layout& layout_;
  uintptr_t start_;
  int skipped_ = 0;  ///< the items of the first chunk that lie before the row
  int end_of_whole_ = 0;
  int first_index_ = section() * section_chunks() + rank() % hw::warp_size;
};

}  // namespace warpfold::detail::sampling
