// How a GPU's thread reads consecutive logits into registers, at any alignment and stride.
#pragma once

#include <warpfold/algorithm/logprobs/job.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/number/double_word/word.hpp>
#include <warpfold/number/operations.hpp>

namespace warpfold::detail {

template <class Item>
struct logit_row {
  using acc = native_real<Item>;
  static constexpr int item_bytes = sizeof(Item);
  static constexpr int chunk_items = hw::chunk_bytes / item_bytes;

  uintptr_t start;
  int64_t along;
  int width;

  WF_INLINE logit_row(const logits_job& job, const row_starts& starts, int k)
      : start(starts[k]), along(job.arrays[k].along), width(job.width()) {}

  WF_INLINE bool is_dense() const { return along == item_bytes; }
  WF_INLINE uintptr_t address_of(int column) const { return start + uintptr_t(column * along); }
  WF_INLINE acc operator[](int column) const {
    return detail::convert<acc>(load_item<Item>(address_of(column)));
  }

  /// How many items of the chunk that has this column come before it. The row must be dense.
  WF_INLINE int skew_at(int column) const {
    return int((uint32_t(start) / item_bytes + uint32_t(column)) % chunk_items);
  }

  /// The chunks that cover `count` items lie within the row if `first - skew`, unsigned, is less.
  WF_INLINE int chunk_limit(int count, int skew) const {
    return is_dense() ? greater(width - count - (skew == 0 ? 0 : chunk_items) + 1, 0) : 0;
  }

  WF_INLINE const hw::chunk* chunk_at(int column, int skew) const {
    return hw::global_pointer<const hw::chunk>(start +
                                               uintptr_t(uint32_t(column - skew)) * item_bytes);
  }

  /// The bytes of Chunks chunks' worth of items from `first` on, within the chunk_limit.
  template <int Chunks>
  WF_INLINE array<uint32_t, 4 * Chunks> load_chunks(int first, int skew) const {
    const hw::chunk* const from = chunk_at(first, skew);
    return load_shifted<Chunks>(from, from + Chunks, skew);
  }

  /// The same from those chunks, of which the last is `next`.
  template <int Chunks>
  static WF_INLINE array<uint32_t, 4 * Chunks> load_shifted(const hw::chunk* from,
                                                            const hw::chunk* next, int skew) {
    array<hw::chunk, Chunks + 1> chunks;
    WF_UNROLL
    for (int i = 0; i < Chunks; ++i) hw::load(chunks[i], from + i);
    array<uint32_t, 4 * Chunks> words;
    if (skew == 0) {
      WF_UNROLL
      for (int i = 0; i < words.size(); ++i) words[i] = chunks[i / 4].word[i % 4];
      return words;
    }
    hw::load(chunks[Chunks], next);
    // Registers cannot be indexed at run time, so each whole number of words has its own code.
    const int bytes = skew * item_bytes;
    const auto shift = [&](int whole) {
      WF_UNROLL
      for (int i = 0; i < words.size(); ++i) {
        const int low = i + whole;
        words[i] = hw::shift_bytes(chunks[low / 4].word[low % 4],
                                   chunks[(low + 1) / 4].word[(low + 1) % 4], bytes % 4);
      }
    };
    if (bytes < 8) {
      bytes < 4 ? shift(0) : shift(1);
    } else {
      bytes < 12 ? shift(2) : shift(3);
    }
    return words;
  }

  /// The same item by item, with -inf for those outside the row.
  template <int Chunks>
  WF_INLINE array<uint32_t, 4 * Chunks> gather_chunks(int first) const {
    using bits = unsigned_like<Item>;
    const auto masked = detail::bit_cast<bits>(detail::convert<Item>(-words::infinity<float>()));
    array<uint32_t, 4 * Chunks> words{};
    uintptr_t address = address_of(first);
    WF_UNROLL
    for (int i = 0; i < Chunks * chunk_items; ++i, address += uintptr_t(along)) {
      const bits item = i < width - first ? load_item<bits>(address) : masked;
      words[i * item_bytes / 4] |= uint32_t(item) << i * item_bytes % 4 * 8;
      if constexpr (item_bytes == 8) words[2 * i + 1] = uint32_t(item >> 32);
    }
    return words;
  }
};

}  // namespace warpfold::detail
