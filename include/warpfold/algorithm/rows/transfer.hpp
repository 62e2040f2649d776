// Moves a section of a row between global and shared memory.
//
// In shared memory a section starts a chunk, so that lanes see the same items whatever the row's
// alignment. Global memory moves in its own aligned chunks, and they are shifted on the way.
//
// tile/transfer.hpp does the same for a warp's piece. Its loops are unrolled over sizes that are
// fixed at compile time, and its chunks are swizzled. Here the lanes and the items are counted at
// run time, so that one kernel serves every width. So the two share only `shifted`.
#pragma once

#include <warpfold/algorithm/rows/job.hpp>
#include <warpfold/group/lanes.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// The lanes that share a section. The sections of one warp have the same number of items.
struct section_lanes {
  int rank, count;
};

/// If Aligned, so is every array, and the code for any other is left out.
template <size_t ItemBytes, bool Aligned>
class row_section {
 public:
  /// Items `first` to `first + items` of the row that starts at `start`.
  WF_INLINE row_section(const row_array& of, uintptr_t start, int64_t first, int items,
                        hw::chunk* shared, section_lanes lanes)
      : of_(of),
        address_(start + uintptr_t(first * (Aligned ? item_bytes : of.along))),
        items_(items),
        shared_(shared),
        lanes_(lanes) {}

  WF_INLINE void start_loading() const {
    if (Aligned) {
      load_chunks(address_, 0, whole_chunks(items_));
      return;
    }
    if (items_ == 0) return;
    // A chunk may hold other rows' bytes, but none from outside the array.
    const int shift = loaded_shift();
    const uintptr_t boundary = address_ - shift;
    const int end = shift + items_ * item_bytes;
    const int chunks = covering(end, hw::chunk_bytes);
    const bool passes_end = boundary + unsigned(chunks * hw::chunk_bytes) > of_.end;
    const int first = boundary < of_.begin ? 1 : 0;
    const int last = is_dense() ? chunks - int{passes_end} : 0;
    load_chunks(boundary, first, last);
    if (last - first == chunks) return;

    const int head =
        last > first ? greater(first * hw::chunk_bytes - shift, 0) / item_bytes : items_;
    const int tail = last > first ? greater(end - last * hw::chunk_bytes, 0) / item_bytes : 0;
    WF_UNROLL_BY(2)
    for (int i = lanes_.rank; i < head + tail; i += lanes_.count) {
      const int index = i < head ? i : items_ - head - tail + i;
      bits item;
      hw::load(item, global_item(index));
      hw::store(shared_item(index) + shift, item);
    }
  }

  /// For the whole warp, once it has waited for its copies and met.
  WF_INLINE void finish_loading() const {
    if (Aligned || of_.starts_chunks || !is_dense()) return;
    move_chunks<true>(shared_, covering(items_, chunk_items), loaded_shift());
    hw::sync_warp();
  }

  /// Asks L2 for the same section of a later row, along the only leading axis.
  WF_INLINE void prefetch(int64_t rows_ahead) const {
    if (!is_dense()) return;
    const uintptr_t ahead = address_ + uintptr_t(rows_ahead * of_.across[0]);
    const int skipped = Aligned ? 0 : int(-ahead % hw::chunk_bytes);
    WF_NO_UNROLL
    for (int at = skipped + lanes_.rank * hw::cache_line_bytes;
         at + hw::chunk_bytes <= items_ * item_bytes; at += lanes_.count * hw::cache_line_bytes) {
      hw::prefetch_cache_line(hw::global_pointer<const hw::chunk>(ahead + unsigned(at)));
    }
  }

  /// Aligned rows go straight to global memory, and others wait for finish_writing.
  WF_INLINE void write(unsigned index, const hw::chunk& items) const {
    if (Aligned) {
      hw::store(hw::global_pointer<hw::chunk>(address_) + index, items);
    } else {
      hw::store(shared_ + index, items);
    }
  }

  /// For the whole warp, after it has written every chunk.
  WF_INLINE void finish_writing(bool is_wanted) const {
    if (Aligned) return;
    hw::sync_warp();
    const int items = is_wanted ? items_ : 0;
    const int head =
        is_dense() ? lesser(int(-address_ % hw::chunk_bytes / ItemBytes), items) : items;
    const int chunks = whole_chunks(items - head);
    auto* const to = hw::global_pointer<hw::chunk>(address_ + head * ItemBytes);
    move_chunks<false>(to, chunks, head * item_bytes);
    WF_NO_UNROLL
    for (int i = lanes_.rank; i < items - chunks * chunk_items; i += lanes_.count) {
      const int index = i < head ? i : i + chunks * chunk_items;
      bits item;
      hw::load(item, shared_item(index));
      hw::store(global_item(index), item);
    }
    hw::sync_warp();
  }

 private:
  static constexpr int item_bytes = int{ItemBytes};
  static constexpr int chunk_items = hw::chunk_bytes / item_bytes;
  using bits = unsigned_like<array<uint8_t, item_bytes>>;

  static WF_INLINE int whole_chunks(int items) { return int(unsigned(items) / chunk_items); }

  WF_INLINE bool is_dense() const { return Aligned || of_.along == item_bytes; }
  WF_INLINE int loaded_shift() const {
    return is_dense() ? int(address_ % hw::chunk_bytes) & -item_bytes : 0;
  }

  WF_INLINE void* global_item(int index) const {
    return hw::global_pointer<bits>(address_ + uintptr_t(index * of_.along));
  }
  WF_INLINE uint8_t* shared_item(int index) const {
    return reinterpret_cast<uint8_t*>(shared_) + index * item_bytes;
  }

  WF_INLINE hw::chunk shifted_chunk(int index, int shift) const {
    hw::chunk low;
    hw::chunk high;
    hw::load(low, shared_ + index);
    // Aligned sections have no spare chunk, so the next one may be another warp's.
    hw::load(high, shared_ + index + int{shift != 0});
    return shifted(low, high, shift);
  }

  /// For the whole warp: stores the chunks that start `shift` bytes into the section. With 16-bit
  /// items, selecting each word would take too many instructions. So where the whole warp has one
  /// shift, it branches to a loop in which that is a constant.
  template <bool InPlace>
  WF_INLINE void move_chunks(hw::chunk* to, int chunks, int shift) const {
    if (ItemBytes >= sizeof(uint32_t) || lanes_.count != hw::warp_size) {
      return move_each<InPlace>(to, chunks, shift, lanes_.count);
    }
    const int words = hw::same_in_warp(shift) >> 2;
    const int bytes = shift & 3;
    if (words == 0) return move_each<InPlace>(to, chunks, bytes, hw::warp_size);
    if (words == 1) return move_each<InPlace>(to, chunks, 4 + bytes, hw::warp_size);
    if (words == 2) return move_each<InPlace>(to, chunks, 8 + bytes, hw::warp_size);
    move_each<InPlace>(to, chunks, 12 + bytes, hw::warp_size);
  }

  template <bool InPlace>
  WF_INLINE void move_each(hw::chunk* to, int chunks, int shift, int step) const {
    if constexpr (InPlace) {
      WF_NO_UNROLL
      for (int first = 0; first < chunks; first += step) {
        const int index = first + lanes_.rank;
        const hw::chunk moved = shifted_chunk(lesser(index, chunks - 1), shift);
        hw::sync_warp();
        if (index < chunks) hw::store(to + index, moved);
      }
    } else {
      WF_NO_UNROLL
      for (int i = lanes_.rank; i < chunks; i += step) hw::store(to + i, shifted_chunk(i, shift));
    }
  }

  WF_INLINE void load_chunks(uintptr_t boundary, int first, int last) const {
    const auto* const from = hw::global_pointer<const hw::chunk>(boundary);
    WF_NO_UNROLL
    for (int batch = first + lanes_.rank; batch < last; batch += batch_chunks * lanes_.count) {
      WF_UNROLL
      for (int i = 0; i < batch_chunks; ++i) {
        const auto index = unsigned(batch + i * lanes_.count);
        if (index < unsigned(last)) hw::copy_async(shared_ + index, from + index);
      }
    }
  }

  const row_array& of_;
  uintptr_t address_;
  int items_;
  hw::chunk* shared_;
  section_lanes lanes_;
};

/// Count items, as accumulators.
template <class T, int Count>
WF_INLINE array<native_real<T>, Count> unpack_items(const hw::chunk* from) {
  array<hw::chunk, Count* int{sizeof(T)} / hw::chunk_bytes> chunks;
  WF_UNROLL
  for (int i = 0; i < chunks.size(); ++i) hw::load(chunks[i], from + i);
  if constexpr (is_short_float<T>) {
    array<float, Count> items{};
    WF_UNROLL
    for (int i = 0; i < Count; ++i) {
      const uint32_t pair = chunks[0].word[i / 2];
      items[i] = stl::is_same_v<T, __half>
                     ? hw::half_to_float(uint16_t(pair >> i % 2 * 16))
                     : detail::bit_cast<float>(i % 2 == 0 ? pair << 16 : pair & 0xffff0000);
    }
    return items;
  } else {
    return detail::bit_cast<array<T, Count>>(chunks);
  }
}

template <class T, class Acc, int Count>
WF_INLINE hw::chunk pack_items(const array<Acc, Count>& items) {
  if constexpr (is_short_float<T>) {
    hw::chunk packed;
    WF_UNROLL
    for (int i = 0; i < Count; i += 2) {
      packed.word[i / 2] = stl::is_same_v<T, __half> ? hw::to_halves(items[i], items[i + 1])
                                                     : hw::to_bfloats(items[i], items[i + 1]);
    }
    return packed;
  } else {
    return detail::bit_cast<hw::chunk>(items);
  }
}

/// Count neighbouring columns of one row, of each of a formula's arrays.
template <class Acc, int Operands, int Count>
struct chunk_of_row {
  array<Acc, Operands * Count> values;
  int64_t first_column;

  template <class T>
  WF_INLINE void set(int k, const array<T, Count>& items) {
    WF_UNROLL
    for (int i = 0; i < Count; ++i) values[k * Count + i] = detail::convert<Acc>(items[i]);
  }
  WF_INLINE row_item<Acc> operator[](int i) const { return {&values[i], Count, first_column + i}; }

  template <class Pass, class Formula, class Valid>
  WF_INLINE auto total(Pass pass, const Formula& statistics, Valid valid) const {
    using math = pass_math_of<Formula, Pass>;
    const auto terms_of = [&](int i) {
      return padded<math>(statistics.terms(pass, (*this)[i]), has_item(valid, i));
    };
    return tree_total<Count>(math{}, all_valid{}, terms_of);
  }

  template <class Formula>
  WF_INLINE array<Acc, Count> results(const Formula& statistics) const {
    array<Acc, Count> all;
    WF_UNROLL
    for (int i = 0; i < Count; ++i) all[i] = statistics.result((*this)[i]);
    return all;
  }
};

}  // namespace warpfold::detail
