// The ways in which the lanes of a reduce_kernel load their runs.
#pragma once

#include <warpfold/algorithm/axis/direct/lane_run.hpp>

namespace warpfold::detail {

/// One step of the lanes that share a slice. Each has a run of it, in the order of their ranks.
struct lane_step {
  int first, items;  ///< of them all, up to the end of the slice
  int rank;
  int valid;  ///< in this lane's run
};

template <class Form, lane_unit Unit>
struct lane_sizes_of {
  static constexpr lane_sizes sizes{Form::sizes, Unit};
  static constexpr int lines = sizes.bundle_lines, run_items = sizes.run_items;
  static constexpr int position_bytes = sizes.position_bytes;
  using run = lane_run<Form, lines, position_bytes, run_items>;
  using item = typename Form::template type<main_input>;
};

template <class Form, lane_unit Unit>
struct lane_loader;

/// Loads the aligned chunks that cover a run, and shifts the run to their start.
template <class Form>
struct lane_loader<Form, lane_unit::chunks> {
  using sizes = lane_sizes_of<Form, lane_unit::chunks>;
  using run = typename sizes::run;

  static WF_INLINE run load(const direct_schedule& schedule, const bundle<Form>& own,
                            const lane_step& step) {
    const int first = step.first + step.rank * sizes::run_items;
    const uintptr_t address = own.origins[main_input] + uint64_t{uint32_t(first)} * item_bytes;
    if constexpr (!Form::is_joined) {
      return {load_items(schedule, address, 0, step.valid), first};
    } else {
      const joined_axes& joined = schedule.lines.joined;
      run loaded{{}, first};
      // Each turn adds the items up to the next jump.
      WF_NO_UNROLL
      for (int done = 0; hw::ballot(hw::all_lanes, done < step.valid) != 0;) {
        int end = step.valid;
        if (joined.count != 0) end = lesser(end, done + joined.until_jump(first + done));
        const auto jumped = uintptr_t(joined.jumped(main_input, first + done));
        const run_words more = load_items(schedule, address + jumped, done, end);
        if (done == 0) {
          loaded.words = more;
        } else {
          replace_from(done * item_bytes, more, loaded.words);
        }
        done = end;
      }
      return loaded;
    }
  }

 private:
  static constexpr int item_bytes = sizeof(typename sizes::item);
  using cover = array<hw::chunk, run::bytes / hw::chunk_bytes + 1>;
  using run_words = decltype(run::words);

  /// The run at that address, of which only the items from `first` up to `end` need exist.
  static WF_INLINE run_words load_items(const direct_schedule& schedule, uintptr_t address,
                                        int first, int end) {
    const lane_loads& loads = schedule.loads;
    const auto skipped = int(address % hw::chunk_bytes);
    const int first_byte = skipped + first * item_bytes;
    const int end_byte = first < end ? skipped + end * item_bytes : 0;
    const uintptr_t start = address - uintptr_t(skipped);

    cover chunks{};
    if (loads.are_unaligned && (start < loads.lowest || start + sizeof(cover) > loads.end)) {
      chunks = at_end_of_array(start, first_byte, end_byte);
    } else {
      WF_UNROLL
      for (int i = 0; i < chunks.size(); ++i) {
        const int byte = i * hw::chunk_bytes;
        if (byte < end_byte && (first == 0 || first_byte < byte + hw::chunk_bytes)) {
          chunks[i] = stream_item<hw::chunk>(start + uintptr_t(byte));
        }
      }
    }
    auto words = detail::bit_cast<words_of<cover>>(chunks);
    if (loads.are_unaligned) shift(words, skipped);
    return detail::bit_cast<run_words>(words);
  }

  static WF_INLINE void replace_from(int first_byte, const run_words& from, run_words& to) {
    const uint32_t upper = ~0U << first_byte % 4 * 8;
    WF_UNROLL
    for (int i = 0; i < to.size(); ++i) {
      const uint32_t mixed = item_bytes >= 4 ? from[i] : (from[i] & upper) | (to[i] & ~upper);
      if (4 * i + 4 > first_byte) to[i] = 4 * i >= first_byte ? from[i] : mixed;
    }
  }

  static WF_INLINE cover at_end_of_array(uintptr_t start, int first_byte, int end_byte) {
    using bits = unsigned_like<typename sizes::item>;
    union {
      cover chunks;
      bits items[sizeof(cover) / item_bytes];
    } in_memory{};
    WF_UNROLL_BY(4)
    for (int byte = first_byte; byte < end_byte; byte += item_bytes) {
      hw::store(&in_memory.items[byte / item_bytes], load_item<bits>(start + uintptr_t(byte)));
    }
    cover chunks;
    WF_UNROLL
    for (int i = 0; i < chunks.size(); ++i) hw::load(chunks[i], &in_memory.chunks[i]);
    return chunks;
  }

  template <int Words>
  static WF_INLINE void skip_if_bit(words_of<cover>& words, int bytes) {
    if ((bytes & 4 * Words) == 0) return;
    WF_UNROLL
    for (int i = 0; i < run::bytes / 4 + Words; ++i) words[i] = words[i + Words];
  }

  static WF_INLINE void shift(words_of<cover>& words, int bytes) {
    skip_if_bit<2>(words, bytes);
    if constexpr (item_bytes < 8) skip_if_bit<1>(words, bytes);
    if constexpr (item_bytes < 4) {
      WF_UNROLL
      for (int i = 0; i < run::bytes / 4; ++i)
        words[i] = hw::shift_bytes(words[i], words[i + 1], bytes % 4);
    }
  }
};

/// Loads position by position, at any stride. Lanes with neighbouring bundles share the sectors.
template <class Form, lane_unit Unit>
struct lane_loader {
  using sizes = lane_sizes_of<Form, Unit>;
  using run = typename sizes::run;

  static WF_INLINE run load(const direct_schedule& schedule, const bundle<Form>& own,
                            const lane_step& step) {
    const int bits = schedule.lane_bits;
    const int own_first = step.first + step.rank * run_items;
    positions taken{schedule.loads, own_first, 1, step.valid};
    const bool take_turns = Unit == lane_unit::words && schedule.loads.take_turns;
    if (take_turns) {
      taken.first = step.first + step.rank;
      taken.apart = 1 << bits;
      taken.count = ((step.items - step.rank - 1) >> bits) + 1;
    }
    array<word, run_items> words = load_positions(own, taken);
    if (take_turns) trade(words, step.rank, bits);
    return {detail::bit_cast<decltype(run::words)>(words), own_first};
  }

 private:
  using item = typename sizes::item;
  static constexpr int run_items = sizes::run_items, lines = sizes::lines;
  template <int Bytes>
  using unit_of =
      stl::conditional_t<Bytes == hw::chunk_bytes, hw::chunk, unsigned_like<array<uint8_t, Bytes>>>;
  using word = unit_of<sizes::position_bytes>;

  struct positions {
    const lane_loads& loads;
    int first, apart, count;
  };

  static WF_INLINE array<word, run_items> load_positions(const bundle<Form>& own, positions taken) {
    const int64_t along = own.set.arrays[main_input].along;
    uintptr_t start = own.origins[main_input] + uintptr_t(uint32_t(taken.first) * along);
    if constexpr (Form::is_joined) {
      const joined_axes& joined = own.set.joined;
      const int reach = (run_items - 1) * taken.apart;
      const bool jumps = !taken.loads.are_alike && joined.until_jump(taken.first) <= reach;
      if (hw::ballot(hw::all_lanes, jumps) != 0) {
        return joined.count == 1 ? load_lines<1>(own, start, taken)
                                 : load_lines<max_joined_in_lanes>(own, start, taken);
      }
      start += uintptr_t(joined.jumped(main_input, taken.first));
    }
    return load_lines<0>(own, start, taken);
  }

  /// `start` lacks the jumps of that many joined Axes.
  template <int Axes>
  static WF_INLINE array<word, run_items> load_lines(const bundle<Form>& own, uintptr_t start,
                                                     positions taken) {
    if constexpr (Unit == lane_unit::words && lines > 1) {
      if (own.packed == 0) return load_apart<Axes>(own, start, taken);
    }
    array<word, run_items> words{};
    for_each_address<Axes>(own.set, start, taken, [&](int i, uintptr_t address) {
      words[i] = stream_item<unit_of<lines* int{sizeof(item)}>>(address);
    });
    return words;
  }

  /// These are not streamed, so that the sectors stay in the caches for the next line's loads.
  template <int Axes>
  static WF_INLINE array<word, run_items> load_apart(const bundle<Form>& own, uintptr_t start,
                                                     positions taken) {
    using bits = unsigned_like<item>;
    constexpr int item_bits = 8 * sizeof(item);
    // A line that the bundle lacks repeats the last.
    const auto step_to = [&](int line) {
      return uintptr_t(line < own.lines ? own.set.arrays[main_input].across[0] : 0);
    };
    array<word, run_items> words{};
    // The items of four lines would not fit the registers.
    WF_NO_UNROLL
    for (int line = 0; line < lines; line += 2) {
      const uintptr_t to_high = step_to(line + 1);
      array<word, run_items> low{};
      array<word, run_items> high{};
      for_each_address<Axes>(own.set, start, taken, [&](int i, uintptr_t address) {
        low[i] = load_item<bits>(address);
        high[i] = load_item<bits>(address + to_high);
      });
      WF_UNROLL
      for (int i = 0; i < run_items; ++i)
        words[i] += (low[i] + (high[i] << item_bits)) << line * item_bits;
      start += to_high + step_to(line + 2);
    }
    return words;
  }

  /// Calls `visit(i, address)` for each position that is taken.
  template <int Axes, class Visit>
  static WF_INLINE void for_each_address(const line_set& set, uintptr_t address, positions taken,
                                         Visit visit) {
    const auto stride = uintptr_t(uint32_t(taken.apart) * set.arrays[main_input].along);
    const uintptr_t start = address;
    const auto address_of = [&](int i) {
      return Form::is_joined && Axes == 0 ? start + uintptr_t(taken.loads.distances[i]) : address;
    };
    // A test for each load would double the instructions.
    if (Axes == 0 && taken.count >= run_items) {
      WF_UNROLL
      for (int i = 0; i < run_items; ++i, address += stride) visit(i, address_of(i));
      return;
    }
    WF_UNROLL
    for (int i = 0; i < run_items; ++i, address += stride) {
      if (i % 8 == 0 && i >= taken.count) break;
      uintptr_t jumped = address_of(i);
      auto steps = uint32_t(taken.first + i * taken.apart);
      WF_UNROLL
      for (int axis = 0; axis < Axes; ++axis) {
        steps = set.joined.by_period[axis].quotient(steps);
        jumped += uintptr_t(steps * set.joined.jumps[main_input][axis]);
      }
      if (i < taken.count) visit(i, jumped);
    }
  }

  /// For up to run_items lanes. Each one's run has a spare word after it, so that they use
  /// different banks.
  static WF_INLINE void trade(array<word, run_items>& words, int rank, int lane_bits) {
    word* const own =
        reinterpret_cast<word*>(hw::dynamic_shared()) + hw::thread_index().x * (run_items + 1);
    word* const first_turn = own - rank * run_items;
    hw::sync_warp();
    // Places that depend on the number of lanes would each keep a register for the whole kernel.
    WF_UNROLL
    for (int bits = 0; bits <= log2_of(run_items); ++bits) {
      if (bits != lane_bits) continue;
      WF_UNROLL
      for (int i = 0; i < run_items; ++i)
        first_turn[(i << bits) + (i << bits) / run_items] = words[i];
    }
    hw::sync_warp();
    WF_UNROLL
    for (int i = 0; i < run_items; ++i) words[i] = own[i];
  }
};

}  // namespace warpfold::detail
