// A tile of segments of a few lines in shared memory: its items, where its segments lie, and the
// totals of their runs.
//
// The items move as strips, in whole chunks and as they lie in global memory. A strip is the tile's
// share of one row, or of all the columns together.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/algorithm/offset_tiles.hpp>
#include <warpfold/tile/windows.hpp>

namespace warpfold::detail {

constexpr int segment_tile_threads = 4 * hw::warp_size;
constexpr int short_segment_run = 8;
constexpr int long_segment_run = 16;

/// Whether a formula can take a segment_tile_kernel. Of its inputs per line it sees only an init.
WF_HOST_DEVICE constexpr bool fits_segment_tiles(const declaration& declared,
                                                 const line_sizes& sizes) {
  for (int k = 0; k < max_operands; ++k) {
    if (is_in(declared.inputs(per::line), k) && !declared.arrays[k].is_optional) return false;
  }
  const int in = sizes.item_bytes[main_input];
  const int out = greater(sizes.item_bytes[main_output], 1);
  return sizes.inputs == 1U << main_input && (sizes.outputs & ~(1U << main_output)) == 0 &&
         declared.arrays[main_input].shift == 0 && is_power_of_two(in) && is_power_of_two(out) &&
         greater(in, out) <= hw::chunk_bytes && sizes.value_bytes <= 32;
}

struct segment_tile_schedule {
  /// In shared memory. Both steps equal those in global memory, modulo a chunk.
  struct layout {
    int first, position_bytes, line_bytes;
  };

  offset_schedule tiles;
  line_set lines;
  /// A block takes a group of lines. Groups are numbered first, and then windows.
  divisor groups, inner_groups;
  int group_lines;
  bool has_init;
  bool has_rows;          ///< each line is a strip
  divisor strip_threads;  ///< that move one strip
  divisor abreast;        ///< that many neighbouring threads take turns at the lines
  int teams;              ///< of so many threads, each with a cell or a segment at a time
  layout arrays[main_output + 1];
  int bounds_end, owners, nodes;  ///< in shared memory
  /// A line has a node for each cell, and after those a total for each level of earlier parts.
  int cell_bits, line_node_bytes;
  uintptr_t lowest, end;  ///< of the input
};

/// A run starts at a multiple of RunItems into its segment. A cell is as many positions from a
/// multiple into the tile, and belongs to the segment that has its last one.
template <class Form, int RunItems>
class segment_buffer {
 public:
  using value = typename Form::value;
  struct range {
    int begin, end;
  };

  WF_INLINE segment_buffer(const segment_tile_schedule& schedule, const offset_tile& tile,
                           uint32_t group)
      : schedule_(schedule), tile_(tile), outer_(group) {
    first_line_ = int(schedule.inner_groups.split(outer_)) * schedule.group_lines;
    lines = lesser(int(schedule.lines.extents[0]) - first_line_, schedule.group_lines);
    WF_UNROLL
    for (int k = 0; k <= int{Form::sizes.outputs != 0}; ++k) {
      const int back = lowest_position(k) * schedule.arrays[k].position_bytes;
      origins_[k] =
          base_ + schedule.arrays[k].first + int(strip_address(k, 0) % hw::chunk_bytes) - back;
    }
  }

  int lines;

  /// In global memory. An array per line has a segment in place of the position.
  WF_INLINE uintptr_t address_of(int k, int line, uint32_t position) const {
    const line_array& array = schedule_.lines.arrays[k];
    return array.origin + uintptr_t(outer_ * array.across[1] + position * array.along +
                                    uint32_t(first_line_ + line) * array.across[0]);
  }

  /// Where the items of array K lie in a run.
  template <int K>
  struct run_places {
    array<int, RunItems> bytes;

    WF_INLINE uint8_t* operator[](int i) const { return spread<K>(bytes[i]); }
  };
  template <int K>
  WF_INLINE run_places<K> places_of(int line, int first) const {
    const auto& array = schedule_.arrays[K];
    run_places<K> places;
    int place = origins_[K] + line * array.line_bytes + first * array.position_bytes;
    WF_UNROLL
    for (int& each : places.bytes) {
      each = hw::kept_apart(place);
      place = each + array.position_bytes;
    }
    return places;
  }

  /// A line's nodes, counted from some cell.
  struct node_list {
    int first;

    WF_INLINE value operator()(int cell) const { return load_shared<value>(at(cell)); }
    WF_INLINE void set(int cell, const value& x) const { store_shared(at(cell), x); }
    WF_INLINE uint8_t* at(int cell) const {
      return hw::shared_at(first + cell * int{sizeof(value)});
    }
  };
  WF_INLINE node_list nodes_from(int line, int position) const {
    const auto cell_bytes = int(unsigned(position) / RunItems * unsigned{sizeof(value)});
    return {hw::kept_apart(nodes_ + cell_bytes + line * schedule_.line_node_bytes)};
  }
  /// By level, the totals of the parts before the tile.
  WF_INLINE node_list earlier_parts(int line) const {
    return nodes_from(line, RunItems << schedule_.cell_bits);
  }

  WF_INLINE range segment(int number) const { return {bound(number), bound(number + 1)}; }

  /// The aligned block of `size` items of a segment that has the last position of the cell at
  /// `position`. Returns false if there is none.
  WF_INLINE bool find_block(int position, int size, int& begin, int& first) const {
    const int last = position + RunItems - 1;
    const uint32_t owner = owners()[unsigned(position) / RunItems];
    begin = int(owner & 0xffff);
    first = begin + ((last - begin) & -size);
    return first + size <= int(owner >> 16);
  }

  /// Starts to load the input, or stores the output.
  template <int K>
  WF_INLINE void move_items() const {
    using bits = typename Form::template type<K>;
    constexpr int chunk = hw::chunk_bytes;
    auto strip = uint32_t(thread());
    const auto turn = int(schedule_.strip_threads.split(strip));
    const auto threads = int(schedule_.strip_threads.by);
    if (int(strip) >= lines || tile_.items == 0) return;
    const auto& array = schedule_.arrays[K];
    uintptr_t low = strip_address(K, int(strip));
    int place =
        origins_[K] + int(strip) * array.line_bytes + lowest_position(K) * array.position_bytes;
    int bytes = (tile_.items - 1) * greater(array.position_bytes, -array.position_bytes) +
                (schedule_.has_rows ? 1 : lines) * int{sizeof(bits)};
    if (K == main_input && low >= schedule_.lowest && low + uint32_t(bytes) <= schedule_.end) {
      bytes = (bytes + (place & (chunk - 1)) + chunk - 1) & -chunk;
      low &= -uintptr_t{chunk};
      place &= -chunk;
    }

    const int head = lesser(-place & (chunk - 1), bytes);
    const int tail = head + ((bytes - head) & -chunk);
    WF_UNROLL_BY(2)
    for (int at = head + turn * chunk; at < tail; at += threads * chunk) {
      uint8_t* const shared = spread<K>(place + at);
      if constexpr (K == main_input) {
        hw::copy_async(reinterpret_cast<hw::chunk*>(shared),
                       hw::global_pointer<const hw::chunk>(low + uint32_t(at)));
      } else {
        detail::store_item<hw::chunk>(low + uint32_t(at), load_shared<hw::chunk>(shared));
      }
    }
    WF_NO_UNROLL
    for (int i = turn * int{sizeof(bits)}; i < head + bytes - tail;
         i += threads * int{sizeof(bits)}) {
      const int at = i < head ? i : i - head + tail;
      using words = hw::storage_of<bits>;
      if constexpr (K == main_input) {
        store_shared(spread<K>(place + at), load_item<words>(low + uint32_t(at)));
      } else {
        detail::store_item<words>(low + uint32_t(at), load_shared<words>(spread<K>(place + at)));
      }
    }
  }

  /// Returns whether this thread has met an offset outside the tile. The two outer ones may lie
  /// there, and are replaced by the tile's own ends.
  WF_INLINE bool load_bounds() const {
    if (thread() == 0) bound(0) = 0, bound(tile_.segments) = tile_.items;
    const bool are_long = schedule_.tiles.offsets.format == offset_format::int64;
    return are_long ? load_inner_bounds<uint64_t>() : load_inner_bounds<uint32_t>();
  }

  /// For the whole block. Returns whether this thread has met bounds that decrease. They still run
  /// from one end of the tile to the other, so every cell gets an owner.
  WF_INLINE bool find_owners() const {
    const int lane = thread() % hw::warp_size;
    const auto own_cells = [&](uint32_t owner, uint32_t skipped, uint32_t step) {
      WF_NO_UNROLL
      for (uint32_t cell = (owner & 0xffff) / RunItems + skipped; cell < (owner >> 16) / RunItems;
           cell += step) {
        owners()[cell] = owner;
      }
    };
    bool decreases = false;
    // Neighbouring segments go to different warps, since a long one takes its whole warp.
    const int own = lane * (segment_tile_threads / hw::warp_size) + thread() / hw::warp_size;
    WF_NO_UNROLL
    for (int first = 0; first < tile_.segments; first += segment_tile_threads) {
      const range of = first + own < tile_.segments ? segment(first + own) : range{};
      decreases |= of.end < of.begin;
      const auto owner = uint32_t(of.begin | of.end << 16);
      const bool is_long = of.end - of.begin > 16 * RunItems;
      if (!is_long) own_cells(owner, 0, 1);
      WF_NO_UNROLL
      for (unsigned left = hw::ballot(hw::all_lanes, is_long); left != 0; left &= left - 1) {
        own_cells(lanes<>::from_lane(owner, hw::lowest_bit(left)), uint32_t(lane), hw::warp_size);
      }
    }
    return decreases;
  }

 private:
  static WF_INLINE int thread() { return int(hw::thread_index().x); }

  /// Reorders the chunks of each cache line, or long runs would share few banks.
  template <int K>
  static WF_INLINE uint8_t* spread(int byte) {
    return hw::shared_at(RunItems * Form::sizes.item_bytes[K] < 32 ? byte
                                                                   : byte ^ (byte >> 3 & 0x70));
  }

  template <class Offset>
  WF_INLINE bool load_inner_bounds() const {
    constexpr int batch = 4;
    const offset_list& offsets = schedule_.tiles.offsets;
    const bool is_reverse = Form::kind != line_kind::reduce && offsets.is_reverse;
    const auto origin = Offset(is_reverse ? offsets.length - tile_.first_item : tile_.first_item);
    const auto own = reinterpret_cast<uintptr_t>(
        static_cast<const Offset*>(offsets.at) +
        (is_reverse ? offsets.segments - tile_.first_segment : tile_.first_segment));
    const int step = is_reverse ? -int{sizeof(Offset)} : int{sizeof(Offset)};
    Offset farthest = 0;
    WF_NO_UNROLL
    for (int first = 1 + thread(); first < tile_.segments; first += batch * segment_tile_threads) {
      // A thread past the end takes the last offset again, so that all four loads are in flight.
      int numbers[batch];
      Offset stored[batch];
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        numbers[i] = lesser(first + i * segment_tile_threads, tile_.segments - 1);
        stored[i] = load_item<Offset>(own + uintptr_t(int64_t{numbers[i]} * step));
      }
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const Offset position = is_reverse ? origin - stored[i] : stored[i] - origin;
        farthest = greater(farthest, position);
        if (first + i * segment_tile_threads >= tile_.segments) continue;
        bound(numbers[i]) = uint16_t(lesser<uint32_t>(uint32_t(position), tile_.items));
      }
    }
    return farthest > tile_.items;
  }

  /// The tile's position that has the lowest address.
  WF_INLINE int lowest_position(int k) const {
    return schedule_.arrays[k].position_bytes < 0 ? tile_.items - 1 : 0;
  }
  WF_INLINE uintptr_t strip_address(int k, int line) const {
    return address_of(k, line, uint32_t(tile_.first_item + lowest_position(k)));
  }

  /// They take the room of the items that the tile lacks for their sake.
  WF_INLINE uint16_t& bound(int number) const {
    return reinterpret_cast<uint16_t*>(hw::shared_at(base_ + schedule_.bounds_end))[-1 - number];
  }
  /// For each cell, the two bounds of its segment.
  WF_INLINE uint32_t* owners() const { return reinterpret_cast<uint32_t*>(hw::shared_at(owners_)); }

  const segment_tile_schedule& schedule_;
  const offset_tile& tile_;
  uint32_t outer_;
  int first_line_;
  int base_ = hw::dynamic_shared_place();
  int owners_ = hw::kept_apart(base_ + schedule_.owners);
  int nodes_ = hw::kept_apart(base_ + schedule_.nodes);
  int origins_[main_output + 1] = {};  ///< of the first line's first item
};

}  // namespace warpfold::detail
