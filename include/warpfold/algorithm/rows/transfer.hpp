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
#include <warpfold/tile/log_sum_run.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// The lanes that share a section. The sections of one warp have the same number of items.
struct section_lanes {
  int rank, count;
};

/// The code for arrays that this Kind of kernel does not take is left out.
template <size_t ItemBytes, row_kernel_kind Kind>
class row_section {
  static constexpr bool is_aligned = Kind == row_kernel_kind::aligned;
  static constexpr bool is_general = Kind == row_kernel_kind::general;

 public:
  /// Items `first` to `first + items` of the row that starts at `start`.
  WF_INLINE row_section(const row_array& of, uintptr_t start, int64_t first, int items,
                        hw::chunk* shared, section_lanes lanes)
      : of_(of),
        address_(start + uintptr_t(first * (is_aligned ? item_bytes : of.along))),
        items_(items),
        shared_(shared),
        lanes_(lanes) {}

  WF_INLINE void start_loading() const {
    if (is_aligned) {
      load_chunks(address_, 0, whole_chunks(items_));
      return;
    }
    if (items_ == 0) return;
    const int shift = loaded_shift();
    int head = 0;
    int tail = int(unsigned(items_) % chunk_items);
    if (is_dense()) {
      // A chunk may hold other rows' bytes, but none from outside the array.
      const uintptr_t boundary = address_ - shift;
      const int end = shift + items_ * item_bytes;
      const int chunks = covering(end, hw::chunk_bytes);
      const int first = boundary < of_.begin ? 1 : 0;
      const int last = chunks - int{boundary + unsigned(chunks * hw::chunk_bytes) > of_.end};
      load_chunks(boundary, first, last);
      if (last - first == chunks) return;
      head = last > first ? greater(first * hw::chunk_bytes - shift, 0) / item_bytes : items_;
      tail = last > first ? greater(end - last * hw::chunk_bytes, 0) / item_bytes : 0;
    } else {
      gather_chunks();
    }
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
    if (is_aligned || of_.starts_chunks || !is_dense()) return;
    move_chunks<true>(shared_, covering(items_, chunk_items), loaded_shift());
    hw::sync_warp();
  }

  /// For the whole warp, after finish_loading. Fills the rest of the last chunk with -inf.
  template <class Item>
  WF_INLINE void mask_last_chunk() const {
    if (items_ % chunk_items == 0) return;
    WF_NO_UNROLL
    for (int i = items_ + lanes_.rank; i < covering(items_, chunk_items) * chunk_items;
         i += lanes_.count) {
      hw::store(shared_item(i), bits(masked_chunk<Item>().word[0]));
    }
    hw::sync_warp();
  }

  /// Asks L2 for the same section of a later row, along the only leading axis.
  WF_INLINE void prefetch(int64_t rows_ahead) const {
    if (!is_dense()) return;
    const uintptr_t ahead = address_ + uintptr_t(rows_ahead * of_.across[0]);
    const int skipped = is_aligned ? 0 : int(-ahead % hw::chunk_bytes);
    WF_NO_UNROLL
    for (int at = skipped + lanes_.rank * hw::cache_line_bytes;
         at + hw::chunk_bytes <= items_ * item_bytes; at += lanes_.count * hw::cache_line_bytes) {
      hw::prefetch_cache_line(hw::global_pointer<const hw::chunk>(ahead + unsigned(at)));
    }
  }

  /// Aligned rows go straight to global memory, and others wait for finish_writing.
  WF_INLINE void write(unsigned index, const hw::chunk& items) const {
    if (is_aligned) {
      hw::store(hw::global_pointer<hw::chunk>(address_) + index, items);
    } else {
      hw::store(shared_ + index, items);
    }
  }

  /// For the whole warp, after it has written every chunk.
  WF_INLINE void finish_writing(bool is_wanted) const {
    if (is_aligned) return;
    hw::sync_warp();
    const int items = is_wanted ? items_ : 0;
    const int head = is_dense() ? lesser(int(-address_ % hw::chunk_bytes / ItemBytes), items) : 0;
    const int chunks = whole_chunks(items - head);
    if (is_dense()) {
      auto* const to = hw::global_pointer<hw::chunk>(address_ + head * ItemBytes);
      move_chunks<false>(to, chunks, head * item_bytes);
    } else {
      scatter_chunks(chunks);
    }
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

  WF_INLINE bool is_dense() const { return !is_general || of_.along == item_bytes; }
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

  /// Sixteen loads are under way before the first is waited for.
  WF_INLINE void gather_chunks() const {
    constexpr int batch = lesser(16 / chunk_items, +batch_chunks);
    const int chunks = whole_chunks(items_);
    WF_NO_UNROLL
    for (int first = lanes_.rank; first < chunks; first += batch * lanes_.count) {
      array<array<bits, chunk_items>, batch> gathered;
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const int index = lesser(first + i * lanes_.count, chunks - 1);
        uintptr_t from = address_ + uintptr_t(index * chunk_items * of_.along);
        WF_UNROLL
        for (bits& item : gathered[i]) {
          hw::load(item, hw::global_pointer<const bits>(from));
          from += uintptr_t(of_.along);
        }
      }
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const int index = first + i * lanes_.count;
        if (index < chunks) hw::store(shared_ + index, detail::bit_cast<hw::chunk>(gathered[i]));
      }
    }
  }

  WF_INLINE void scatter_chunks(int chunks) const {
    WF_NO_UNROLL
    for (int index = lanes_.rank; index < chunks; index += lanes_.count) {
      hw::chunk packed;
      hw::load(packed, shared_ + index);
      uintptr_t to = address_ + uintptr_t(index * chunk_items * of_.along);
      WF_UNROLL
      for (const bits item : detail::bit_cast<array<bits, chunk_items>>(packed)) {
        hw::store(hw::global_pointer<bits>(to), item);
        to += uintptr_t(of_.along);
      }
    }
  }

  const row_array& of_;
  uintptr_t address_;
  int items_;
  hw::chunk* shared_;
  section_lanes lanes_;
};

/// `from` is aligned to the largest power of two, up to a chunk, that divides the array's size.
template <int Count, class T>
WF_INLINE array<T, Count> load_array(const T* from) {
  hw::storage_of<array<T, Count>> words;
  WF_UNROLL
  for (int i = 0; i < words.size(); ++i) {
    hw::load(words[i], reinterpret_cast<const char*>(from) + i * sizeof words[i]);
  }
  return detail::bit_cast<array<T, Count>>(words);
}

template <class T, int Count>
WF_INLINE void store_array(void* to, const array<T, Count>& items) {
  const auto words = detail::bit_cast<hw::storage_of<array<T, Count>>>(items);
  WF_UNROLL
  for (int i = 0; i < words.size(); ++i) {
    hw::store(static_cast<char*>(to) + i * sizeof words[i], words[i]);
  }
}

/// Count weights from that column on, one by one. Only the `valid` ones are read.
template <class Acc, class Weight, int Count>
WF_INLINE array<Acc, Count> load_weights_of(const row_array& of, int64_t first, int valid) {
  array<Acc, Count> weights;
  WF_UNROLL
  for (int i = 0; i < Count; ++i) {
    weights[i] = detail::convert<Acc>(of.absent);
    if (i >= valid || !of.is_given()) continue;
    weights[i] =
        detail::convert<Acc>(load_item<Weight>(of.origin + uintptr_t((first + i) * of.along)));
  }
  return weights;
}

template <class Acc, class T, class Bits, int Count>
WF_INLINE array<Acc, Count> widened_items(const array<Bits, Count>& bits) {
  array<Acc, Count> items;
  WF_UNROLL
  for (int i = 0; i < Count; ++i)
    items[i] = detail::convert<Acc>(detail::bit_cast<T>(unsigned_like<T>(bits[i])));
  return items;
}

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
      items[i] = hw::item_of_pair<stl::is_same_v<T, __half>>(chunks[0].word[i / 2], i % 2);
    }
    return items;
  } else {
    return detail::bit_cast<array<T, Count>>(chunks);
  }
}

/// An object with the bytes of Count items of type T.
template <class T, class Acc, int Count>
WF_INLINE auto pack_words(const array<Acc, Count>& items) {
  if constexpr (is_short_float<T>) {
    array<uint32_t, Count / 2> packed;
    WF_UNROLL
    for (int i = 0; i < Count; i += 2) {
      packed[i / 2] = stl::is_same_v<T, __half> ? hw::to_halves(items[i], items[i + 1])
                                                : hw::to_bfloats(items[i], items[i + 1]);
    }
    return packed;
  } else {
    return items;
  }
}

template <class T, class Acc, int Count>
WF_INLINE hw::chunk pack_items(const array<Acc, Count>& items) {
  return detail::bit_cast<hw::chunk>(pack_words<T>(items));
}

template <class T>
WF_INLINE hw::chunk larger_items(const hw::chunk& a, const hw::chunk& b) {
  using part = stl::conditional_t<is_short_float<T>, uint32_t, T>;
  auto both = detail::bit_cast<words_of<hw::chunk, part>>(a);
  const auto others = detail::bit_cast<words_of<hw::chunk, part>>(b);
  WF_UNROLL
  for (int i = 0; i < both.size(); ++i) {
    if constexpr (is_short_float<T>) {
      both[i] = hw::larger_pair<stl::is_same_v<T, __half>>(both[i], others[i]);
    } else {
      both[i] = hw::larger(both[i], others[i]);
    }
  }
  return detail::bit_cast<hw::chunk>(both);
}

/// What `total` gives for these, the last_terms.
template <class Acc, int Count, class Valid>
WF_INLINE array<Acc, 1> total_of_terms(const array<Acc, Count>& terms, Valid valid) {
  using math = sums_math<Acc, 1>;
  const auto term = [&](int i) { return padded<math>(math::lift(terms[i]), has_item(valid, i)); };
  return tree_total<Count>(math{}, all_valid{}, term);
}

template <class Formula, class Acc, int Count>
WF_INLINE array<Acc, Count> results_of_terms(const Formula& statistics, array<Acc, Count> terms) {
  WF_UNROLL
  for (Acc& each : terms) each = statistics.result_of_term(each);
  return terms;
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
    return total_of_lifted<Count>(math{}, all_valid{}, terms_of);
  }

  /// For a formula that keeps them.
  template <class Formula>
  WF_INLINE array<Acc, Count> last_terms(const Formula& statistics) const {
    array<Acc, Count> all;
    WF_UNROLL
    for (int i = 0; i < Count; ++i)
      all[i] = statistics.terms(last_pass_of<Formula>{}, (*this)[i])[0];
    return all;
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
