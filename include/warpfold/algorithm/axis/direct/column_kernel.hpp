// The kernel that scans many columns, each in one thread from end to end.
//
// A thread loads its next run while it scans this one, and no block waits for another. A block has
// a tile of the lines. Its threads load them in the order that they have in the input, and scan and
// store them in the order that they have in the output. If those differ, they trade their runs.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/order/monotone.hpp>

namespace warpfold::detail {

constexpr int max_tile_dimensions = 4;

/// A thread holds that many items, of one line or of a few short ones.
WF_HOST_DEVICE constexpr int column_items(size_t item_bytes, size_t accumulator_bytes) {
  return int(64 / greater(greater(item_bytes, accumulator_bytes), size_t{4}));
}

/// How the threads of a tile go through one array.
struct tile_walk {
  struct side {
    divisor threads;
    divisor tiles_inside, tiles;  ///< a block's number has a digit for each side
    uint32_t extent, tile_lines;
    uint32_t next_line;      ///< from one of a thread's lines to the next
    uint32_t loaders_apart;  ///< the threads that load neighbouring lines
    int64_t bytes;
  };

  uintptr_t origin;
  int64_t along, line_bytes;
  side sides[max_tile_dimensions];  ///< the closest in memory first
};

struct column_schedule {
  int length, dimensions;
  bool prefetches;  ///< where the threads are too few to keep memory busy with their loads
  /// Of shared memory, or 0 if threads keep their runs. Each thread's block totals lie after that.
  uint32_t traded_bytes;
  tile_walk input, output;
};

/// The array of a formula's other input per item, or the main input if it has none.
template <class Formula>
inline constexpr int last_input = log2_of(int(Formula::declared.inputs(per::item)));

/// Threads go through another input as they do through the main one.
struct following_walk {
  uintptr_t origin;
  int64_t along, line_bytes, side_bytes[max_tile_dimensions];
};

template <class Formula>
struct column_scan_job {
  column_schedule schedule;
  bool is_reverse;
  line_fold<Formula> fold;
  stl::conditional_t<last_input<Formula> != main_input, following_walk, none> other = {};
};

/// What a thread holds for each item while it scans them.
template <class Formula>
inline constexpr size_t column_accumulator_bytes =
    Formula::has_scan_run ? sizeof(typename Formula::accumulator)
                          : sizeof(typename Formula::math::accumulator);

/// For a formula that reads one or two arrays per item, and writes one. With a limit on the
/// `Length` of lines, a thread has several, and a fold has no init.
template <class Form, int Length>
struct column_scan_kernel {
  using math = typename Form::math;
  using value = typename Form::value;
  static constexpr bool is_costly = tries_one_scale<typename Form::formula> || sizeof(value) > 8;
  static constexpr int other_input = last_input<typename Form::formula>;
  static constexpr bool has_other = other_input != main_input;
  static constexpr int max_threads = has_other ? 512 : is_costly ? 640 : 1024;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = false;

  column_scan_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const column_schedule& schedule = job.schedule;
    place from = place_in(schedule.input);
    place to = place_in(schedule.output);
    run next{};
    load(next, from, schedule.length);
    if constexpr (Length != 0) {
      const run own = traded(next, to.loader);
      WF_UNROLL
      for (int line = 0; line < lines; ++line) {
        if (line >= to.lines) break;
        scan(own, line, 0, to.address + uintptr_t(line * schedule.output.line_bytes), start());
      }
    } else {
      prefix<value> before = start();
      WF_NO_UNROLL
      for (int first = 0; first < schedule.length; first += positions) {
        const run own = traded(next, to.loader);
        const int left = schedule.length - first - positions;
        if (left > 0) {
          from.address += uintptr_t(positions * schedule.input.along);
          if constexpr (has_other) from.other_address += uintptr_t(positions * job.other.along);
          load(next, from, left);
          if (schedule.prefetches) prefetch(from, left);
        }
        if (to.lines != 0) before = {scan(own, 0, first, to.address, before), false};
        to.address += uintptr_t(positions * schedule.output.along);
      }
    }
  }

 private:
  using formula = typename Form::formula;
  using item = typename Form::template type<main_input>;
  using other_item = typename Form::template type<other_input>;
  using result = typename Form::template type<main_output>;
  static constexpr bool is_inclusive = Form::kind == line_kind::inclusive;
  static constexpr int items = column_items(sizeof(item), column_accumulator_bytes<formula>);
  static constexpr int positions = Length != 0 ? lesser(Length, items) : items;
  static constexpr int lines = items / positions;

  // A narrow item has a register to itself, so that no load waits for another.
  template <class Item>
  using bits = stl::conditional_t<(sizeof(Item) < 4), unsigned_like<Item>, hw::storage_of<Item>>;
  template <class Item>
  using run_of = array<stl::conditional_t<(sizeof(Item) < 4), uint32_t, bits<Item>>, items>;
  struct run {
    run_of<item> of_main;
    run_of<other_item> of_other;
  };

  struct place {
    uintptr_t address;
    int lines;
    uint32_t loader;  ///< the thread that has these lines in the input
    uintptr_t other_address = 0;
  };

  /// The `at` of formula.hpp.
  struct at_item {
    item own;
    other_item other;
    int position;

    WF_INLINE int64_t index() const { return position; }
    template <int K>
    WF_INLINE auto get() const {
      if constexpr (K == main_input) {
        return own;
      } else {
        return other;
      }
    }
  };

  /// This thread's counter of runs, for merge_step.
  struct block_totals {
    value* lowest;

    WF_INLINE value operator()(int level) const { return get(level); }
    WF_INLINE value get(int level) const { return lowest[level * hw::block_extent().x]; }
    WF_INLINE void set(int level, const value& total) const {
      lowest[level * hw::block_extent().x] = total;
    }
  };

  static WF_INLINE uint8_t* shared(uint32_t byte) {
    return reinterpret_cast<uint8_t*>(hw::dynamic_shared()) + byte;
  }

  WF_INLINE prefix<value> start() const {
    return {job.fold.init.folded, (Length != 0 && !has_other) || job.fold.init.is_empty};
  }

  WF_INLINE place place_in(const tile_walk& walk) const {
    place own{walk.origin, lines, 0};
    if constexpr (has_other) own.other_address = job.other.origin;
    uint32_t thread = hw::thread_index().x;
    WF_UNROLL
    for (int dimension = 0; dimension < max_tile_dimensions; ++dimension) {
      if (dimension == job.schedule.dimensions) break;
      const tile_walk::side& side = walk.sides[dimension];
      uint32_t tile = side.tiles_inside.quotient(hw::block_index().x);
      const uint32_t inside = side.threads.split(thread);
      const uint32_t index = side.tiles.split(tile) * side.tile_lines + inside;
      own.address += uintptr_t(index * side.bytes);
      if constexpr (has_other)
        own.other_address += uintptr_t(index * job.other.side_bytes[dimension]);
      own.loader += inside * side.loaders_apart;
      WF_UNROLL
      for (int line = 0; line < lines; ++line) {
        if (index + line * side.next_line >= side.extent) own.lines = lesser(own.lines, line);
      }
    }
    if (thread != 0) own.lines = 0;  // it only fills up the last warp
    return own;
  }

  WF_INLINE void load(run& into, const place& from, int left) const {
    load<item>(into.of_main, job.schedule.input, from.address, from.lines, left);
    if constexpr (has_other) {
      load<other_item>(into.of_other, job.other, from.other_address, from.lines, left);
    }
  }
  template <class Item, class Walk>
  static WF_INLINE void load(run_of<Item>& into, const Walk& walk, uintptr_t first, int own_lines,
                             int left) {
    WF_UNROLL
    for (int line = 0; line < lines; ++line) {
      const int valid = line < own_lines ? left : 0;
      uintptr_t address = first + uintptr_t(line * walk.line_bytes);
      WF_UNROLL
      for (int i = 0; i < positions; ++i, address += uintptr_t(walk.along)) {
        if (i < valid) into[line * positions + i] = load_item<Item, bits<Item>>(address);
      }
    }
  }

  /// The lanes of a warp ask L2 for a later run of theirs, each for one position.
  WF_INLINE void prefetch(const place& from, int left) const {
    const int position = 16 + hw::lane_index() % positions;
    if (from.lines == 0 || position >= left) return;
    const uintptr_t address = from.address + uintptr_t(position * job.schedule.input.along);
    hw::prefetch_cache_line(
        hw::global_pointer<const hw::chunk>(address & -uintptr_t{hw::chunk_bytes}));
  }

  /// For the whole block. Returns the run that `loader` gives.
  WF_INLINE run traded(run own, uint32_t loader) const {
    if (job.schedule.traded_bytes == 0) return own;
    trade<item>(own.of_main, loader, Length == 0);
    if constexpr (has_other) trade<other_item>(own.of_other, loader, true);
    return own;
  }
  template <class Item>
  static WF_INLINE void trade(run_of<Item>& own, uint32_t loader, bool follows_another) {
    array<bits<Item>, items> packed;
    WF_UNROLL
    for (int i = 0; i < items; ++i) packed[i] = bits<Item>(own[i]);
    auto words = detail::bit_cast<hw::storage_of<decltype(packed)>>(packed);
    constexpr uint32_t bytes = sizeof packed;
    constexpr uint32_t word_bytes = sizeof words.at[0];
    if (follows_another) hw::sync_block();  // until the last runs are taken
    WF_UNROLL
    for (uint32_t at = 0; at < bytes; at += word_bytes) {
      hw::store(shared(swizzled(hw::thread_index().x * bytes) ^ at), words.at[at / word_bytes]);
    }
    hw::sync_block();
    WF_UNROLL
    for (uint32_t at = 0; at < bytes; at += word_bytes) {
      hw::load(words.at[at / word_bytes], shared(swizzled(loader * bytes) ^ at));
    }
    packed = detail::bit_cast<decltype(packed)>(words);
    WF_UNROLL
    for (int i = 0; i < items; ++i) own[i] = packed[i];
  }

  /// Scans and stores one line's positions from `first` on. Unless they end it, it returns the
  /// `before` of the next.
  WF_INLINE value scan(const run& own, int line, int first, uintptr_t address,
                       const prefix<value>& before) const {
    const math& op = job.fold.op;
    const prefix<value> init = start();
    const int length = job.schedule.length;
    const int valid = length - first;
    const uint32_t runs = uint32_t(first) / positions;
    const block_totals blocks{reinterpret_cast<value*>(shared(job.schedule.traded_bytes)) +
                              hw::thread_index().x};

    const auto stored = [&](int i) {
      return detail::bit_cast<item>(bits<item>(own.of_main[line * positions + i]));
    };
    const auto at = [&](int i) {
      const auto other = bits<other_item>(own.of_other[line * positions + i]);
      return at_item{stored(i), detail::bit_cast<other_item>(other),
                     job.is_reverse ? length - 1 - first - i : first + i};
    };
    [[maybe_unused]] const auto lifted = [&](int i) { return job.fold.formula.lift(at(i)); };
    const auto store = [&](int i, const result& x) {
      if (i < valid) detail::store_item<result>(address, x);
      address += uintptr_t(job.schedule.output.along);
    };
    const auto write = [&](int i, const value& folded) {
      store(i, job.fold.formula.template result<main_output, result>(at(i), folded));
    };
    const auto after = [&](const value& tree) {
      if (Length != 0 || grouping_is_hidden<math>) return before.then(op, tree).folded;
      merge_step(op, blocks, runs, false, tree);
      return fold_prefix(op, init, blocks, runs + 1).folded;
    };

    if constexpr (is_monotone<math>) {
      const auto earlier = [&](array<value, positions>& trees) {
        add_blocks(op, blocks, runs, trees);
        if (!init.is_empty) add_to_each(op, init.folded, trees);
      };
      const value tree = scan_monotone<positions, is_inclusive, positions, true>(
          op, all_valid{}, before.is_empty, lifted, write, earlier);
      if (Length == 0 && valid > positions) merge_step(op, blocks, runs, false, tree);
      return tree;
    } else if constexpr (tries_one_scale<formula> && Length != 0) {
      // Inside a longer run, even the last result needs no scale of its own.
      const int given = lesser(valid, positions);
      return scan_few_at_one_scale<2 * positions, is_inclusive, result>(
          op, given, given, false, before, [&](int i) { return stored(i % positions); },
          [&](int i, const result& x) {
            if (i < positions) store(i, x);
          },
          after);
    } else if constexpr (tries_one_scale<formula>) {
      return scan_few_at_one_scale<positions, is_inclusive, result>(op, valid, valid, false, before,
                                                                    stored, store, after);
    } else if constexpr (formula::has_scan_run) {
      return formula::template scan_run<positions>(valid, before, at, write, after);
    } else {
      return scan_from<positions, is_inclusive>(op, valid_unless_plain<math>(valid), before, lifted,
                                                write, after);
    }
  }
};

template <class Form>
using long_columns_kernel = column_scan_kernel<Form, 0>;
template <class Form>
using columns_of_2_kernel = column_scan_kernel<Form, 2>;
template <class Form>
using columns_of_4_kernel = column_scan_kernel<Form, 4>;
template <class Form>
using columns_of_8_kernel = column_scan_kernel<Form, 8>;

}  // namespace warpfold::detail
