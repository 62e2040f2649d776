// Moves the 32 short rows of a warp between global memory and their buffer in shared memory.
#pragma once

#include <warpfold/algorithm/rows/transfer.hpp>

namespace warpfold::detail {

template <class T>
using quad = array<T, short_row_job::quad_items>;

/// One thread's row in shared memory.
template <class Acc>
struct own_short_row {
  static constexpr int count = short_row_job::quad_items;
  Acc* items;
  bool is_in_quads;

  /// Past the `valid` items of a last quad it gives copies of an earlier one.
  template <class Valid>
  WF_INLINE quad<Acc> get(int index, Valid valid) const {
    const Acc* const first = items + index * count;
    if (is_in_quads) return load_array<count>(first);
    quad<Acc> found{};
    WF_UNROLL
    for (int i = 0; i < count; ++i) {
      found[i] = found[0];
      if (i == 0 || has_item(valid, i)) hw::load(found[i], first + i);
    }
    return found;
  }

  template <class Valid>
  WF_INLINE void set(int index, Valid valid, const quad<Acc>& values) const {
    Acc* const first = items + index * count;
    if (is_in_quads) return store_array(first, values);
    WF_UNROLL
    for (int i = 0; i < count; ++i) {
      if (i == 0 || has_item(valid, i)) hw::store(first + i, values[i]);
    }
  }
};

/// A lane moves four items a turn. Where the warp's rows are dense and evenly spaced, the lanes go
/// along them together, as along one long row. Otherwise each lane moves its own row, which is best
/// where neighbouring rows are neighbours in memory.
template <class T, class Acc>
class short_rows {
 public:
  /// For the whole warp. `start` is that of this lane's row.
  template <bool Loads>
  static WF_INLINE void move(const short_row_job& job, const row_array& of, uintptr_t start,
                             bool has_row, Acc* buffer) {
    constexpr int64_t furthest = 1 << 24;
    const int64_t stride = of.across[0];
    if (of.along == item_bytes && uint64_t(stride + furthest) < 2 * furthest) {
      const uintptr_t first = lanes<>::from_lane(start, 0);
      if (hw::ballot(hw::all_lanes,
                     has_row && start == first + uintptr_t(int64_t{lane() * int(stride)})) ==
          hw::all_lanes) {
        const int gap = int(stride) - job.width() * item_bytes;
        if (of.is_in_quads && first % lesser(count * item_bytes, hw::chunk_bytes) == 0) {
          return move_each<Loads>(job, together<count>{job, first, gap, buffer});
        }
        return move_each<Loads>(job, together<1>{job, first, gap, buffer});
      }
    }
    const own_short_row<Acc> own{buffer + lane() * job.pitch, job.width() % count == 0};
    if (Loads || has_row) move_each<Loads>(job, apart{job.width(), start, int(of.along), own});
  }

 private:
  using bits = unsigned_like<T>;
  static constexpr int count = short_row_job::quad_items;
  static constexpr int item_bytes = sizeof(T);
  /// Of turns, whose loads are all under way before the first is waited for.
  static constexpr int batch = 4;

  static WF_INLINE int lane() { return int(hw::thread_index().x); }

  // The ways through the rows. Past the end, each fetches the last item or quad again.
  struct apart {
    int width;
    uintptr_t start;
    int along;
    own_short_row<Acc> own;

    WF_INLINE uintptr_t address(int column) const {
      return start + uintptr_t(int64_t{column} * along);
    }
    WF_INLINE quad<bits> fetch(int turn) const {
      quad<bits> items;
      WF_UNROLL
      for (int i = 0; i < count; ++i)
        items[i] = load_item<bits>(address(lesser(turn * count + i, width - 1)));
      return items;
    }
    WF_INLINE void deposit(int turn, const quad<Acc>& wide) const {
      own.set(turn, width - turn * count, wide);
    }
    WF_INLINE void send(int turn) const {
      const int valid = width - turn * count;
      const quad<bits> items = narrowed(own.get(turn, valid));
      WF_UNROLL
      for (int i = 0; i < count; ++i) {
        if (i == 0 || i < valid) store_item<bits>(address(turn * count + i), items[i]);
      }
    }
  };

  /// A lane takes Unit neighbouring items at a time.
  template <int Unit>
  struct together {
    const short_row_job& job;
    uintptr_t first;
    int gap;  ///< from the end of a row to the next
    Acc* buffer;

    WF_INLINE int index_of(int step) const {
      return lesser((step * hw::warp_size + lane()) * Unit, job.width() * hw::warp_size - Unit);
    }
    WF_INLINE int row_of(int index) const {
      return int(uint32_t(index) * job.width_reciprocal >> short_row_job::reciprocal_bits);
    }
    WF_INLINE uintptr_t address(int index) const {
      return first + uintptr_t(int64_t{row_of(index) * gap + index * item_bytes});
    }
    WF_INLINE Acc* slot(int index) const {
      return buffer + (index + row_of(index) * (job.pitch - job.width()));
    }
    WF_INLINE bool is_new(int step) const {
      return (step * hw::warp_size + lane()) * Unit == index_of(step);
    }

    WF_INLINE quad<bits> fetch(int turn) const {
      quad<bits> items;
      if constexpr (Unit == count) {
        items = load_array<count>(hw::global_pointer<const bits>(address(index_of(turn))));
      } else {
        WF_UNROLL
        for (int i = 0; i < count; ++i)
          items[i] = load_item<bits>(address(index_of(turn * count + i)));
      }
      return items;
    }
    WF_INLINE void deposit(int turn, const quad<Acc>& wide) const {
      if constexpr (Unit == count) {
        if (is_new(turn)) store_array(slot(index_of(turn)), wide);
      } else {
        WF_UNROLL
        for (int i = 0; i < count; ++i) {
          if (turn * count + i < job.width()) hw::store(slot(index_of(turn * count + i)), wide[i]);
        }
      }
    }
    WF_INLINE void send(int turn) const {
      if constexpr (Unit == count) {
        const int index = index_of(turn);
        const quad<bits> items = narrowed(load_array<count>(slot(index)));
        if (is_new(turn)) store_array(hw::global_pointer<bits>(address(index)), items);
      } else {
        WF_UNROLL
        for (int i = 0; i < count; ++i) {
          const int index = index_of(turn * count + i);
          Acc wide;
          hw::load(wide, slot(index));
          if (turn * count + i < job.width())
            store_item<T>(address(index), detail::convert<T>(wide));
        }
      }
    }
  };

  static WF_INLINE quad<bits> narrowed(const quad<Acc>& wide) {
    return detail::bit_cast<quad<bits>>(pack_words<T>(wide));
  }

  template <bool Loads, class Way>
  static WF_INLINE void move_each(const short_row_job& job, const Way& way) {
    WF_NO_UNROLL
    for (int first = 0; first < job.quads(); first += Loads ? batch : 1) {
      if constexpr (Loads) {
        load_batch<batch>(way, first, job.quads());
      } else {
        way.send(first);
      }
    }
  }

  template <int Left, class Way>
  static WF_INLINE void load_batch(const Way& way, int turn, int turns) {
    const quad<bits> items = way.fetch(turn);
    if constexpr (Left > 1) {
      if (turn + 1 < turns) load_batch<Left - 1>(way, turn + 1, turns);
    }
    way.deposit(turn, widened_items<Acc, T>(items));
  }
};

}  // namespace warpfold::detail
