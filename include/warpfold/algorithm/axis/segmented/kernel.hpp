// The kernel that scans or reduces the segments of a few lines, a tile of offset_tiles.hpp at a
// time. A tile's loads do not wait for its offsets, so short segments keep the memory busy.
//
// Whole runs go to threads by their cells, and what remains of each segment by its number. A run's
// node is the total of the largest aligned block of runs that ends with it (Fenwick's tree). The
// parts of a long segment have such nodes too, on the board.
#pragma once

#include <warpfold/algorithm/axis/segmented/buffer.hpp>
#include <warpfold/order/array_tree.hpp>
#include <warpfold/order/monotone.hpp>

namespace warpfold::detail {

template <class Formula>
struct segment_tile_job {
  segment_tile_schedule schedule;
  line_fold<Formula> fold;
};

/// One thread's share of a tile.
template <class Form, int RunItems>
class segment_tile_work {
 public:
  WF_INLINE segment_tile_work(const segment_tile_job<typename Form::formula>& job,
                              const offset_tile& tile, uint32_t group)
      : schedule_(job.schedule),
        fold_(job.fold),
        tile_(tile),
        buffer_(job.schedule, tile, group),
        group_(group),
        team_(int(schedule_.abreast.quotient(uint32_t(thread())))),
        own_line_(team_ < schedule_.teams ? thread() - team_ * int(schedule_.abreast.by)
                                          : buffer_.lines) {}

  /// For the whole block. Returns whether this thread has met an offset out of place.
  WF_INLINE bool run() const {
    buffer_.template move_items<main_input>();
    bool is_suspect = buffer_.load_bounds();
    hw::sync_block();
    is_suspect |= buffer_.find_owners();
    hw::wait_for_copies();
    // Segments that overlap would show the operator nodes that nobody wrote. But later blocks wait
    // for a part that goes on.
    if (hw::any_in_block(is_suspect) && !tile_.goes_on) return true;

    build_nodes();
    if (tile_.goes_on) publish_nodes();
    hw::sync_warp();  // or ptxas would keep what the whole block shares in each thread's registers
    const bool has_results = is_scan || !tile_.goes_on;
    if (has_results && tile_.part != 0) await_earlier_parts();
    if constexpr (is_scan) {
      for_each_block(RunItems, [&](int line, int begin, int first) {
        scan_run(load_run(line, first, all_valid{}), begin);
      });
    }
    WF_NO_UNROLL
    for (int number = team_; has_results && number < tile_.segments; number += schedule_.teams) {
      finish_segment(number);
    }
    if constexpr (is_scan) {
      hw::sync_block();
      buffer_.template move_items<main_output>();
    }
    return is_suspect;
  }

 private:
  using formula = typename Form::formula;
  using math = typename Form::math;
  using value = typename Form::value;
  using item = typename Form::template type<main_input>;
  static constexpr bool is_scan = Form::kind != line_kind::reduce;
  static constexpr bool is_inclusive = Form::kind == line_kind::inclusive;
  static constexpr bool has_shortcut =
      is_given<typename formula::shortcut> && grouping_is_hidden<math>;
  static constexpr bool ignores_repeats =
      is_operation<math, operation::minimum> || is_operation<math, operation::maximum>;
  using buffer = segment_buffer<Form, RunItems>;
  using bits = hw::storage_of<item>;
  /// A narrow item has a register to itself, or the compiler would spend instructions on sharing.
  using held = stl::conditional_t<sizeof(item) <= 2, uint32_t, bits>;

  /// The `at` of formula.hpp, for an item.
  struct at_item {
    const segment_tile_work& work;
    held own;
    int in_tile;
    uint8_t* result;

    WF_INLINE int64_t index() const {
      const int position = int(work.tile_.first_item) + in_tile;
      return work.is_reverse() ? int(work.schedule_.lines.length) - 1 - position : position;
    }
    template <int K>
    WF_INLINE item get() const {
      static_assert(K == main_input);
      return detail::bit_cast<item>(own);
    }
    template <int K, class T>
    WF_INLINE void put(const T& x) const {
      store_shared(result, x);
    }
  };

  /// The same for a segment of a line.
  struct at_segment {
    const segment_tile_work& work;
    int line, number, items;

    WF_INLINE bool has(int k) const { return work.schedule_.lines.arrays[k].is_given(); }
    WF_INLINE double scalar(int k) const { return work.schedule_.lines.scalars[k]; }
    WF_INLINE int64_t length() const { return items; }
    WF_INLINE uintptr_t address(int k) const {
      const line_array& array = work.schedule_.lines.arrays[k];
      const uintptr_t first = k == main_output ? work.first_result_ : work.first_of_tile(k);
      return first + uintptr_t(uint32_t(number) * array.along + uint32_t(line) * array.across[0]);
    }
    template <int K, class T>
    WF_INLINE void put(const T& result) const {
      if (!Form::template array<K>.is_optional || has(K)) detail::store_item<T>(address(K), result);
    }
  };

  /// In registers. The first item stands in for those that are not valid.
  template <class Valid>
  struct loaded_run {
    const segment_tile_work& work;
    array<held, RunItems> stored;
    typename buffer::template run_places<main_output> results;
    int line, first;
    Valid valid;

    WF_INLINE at_item at(int i) const { return {work, stored[i], first + i, results[i]}; }
    WF_INLINE value operator()(int i) const { return work.fold_.formula.lift(at(i)); }
    WF_INLINE bool is_reverse() const { return work.is_reverse(); }
    WF_INLINE void write(int i, const value& folded) const {
      if (!has_item(valid, i)) return;
      write_results<Form>(work.fold_.formula, at(i), folded, typename Form::item_outputs{});
    }
  };

  static WF_INLINE int thread() { return int(hw::thread_index().x); }
  static WF_INLINE int cell_of(int position) { return int(unsigned(position) / RunItems); }
  WF_INLINE int cells() const { return 1 << schedule_.cell_bits; }
  /// Of an array per line.
  WF_INLINE uintptr_t first_of_tile(int k) const {
    return buffer_.address_of(k, 0, uint32_t(tile_.first_segment));
  }
  WF_INLINE bool is_reverse() const { return is_scan && schedule_.tiles.offsets.is_reverse; }
  /// Before the segment that begins there. Only the first may have any, and then it has items.
  WF_INLINE uint32_t parts_before(int begin) const { return begin == 0 ? tile_.part : 0; }

  template <class Visit>
  WF_INLINE void for_each_line(const Visit& visit) const {
    WF_NO_UNROLL
    for (int line = own_line_; line < buffer_.lines; line += int(schedule_.abreast.by)) visit(line);
  }

  /// Calls `visit(line, begin, first)` for this thread's share of the aligned blocks of that size.
  /// Their segment starts at `begin`. Returns whether its share has any.
  template <class Visit>
  WF_INLINE bool for_each_block(int size, const Visit& visit) const {
    int has_any = 0;
    WF_NO_UNROLL
    for (int at = team_ * size; at + RunItems <= tile_.items; at += schedule_.teams * size) {
      int begin = 0;
      int first = 0;
      if (!buffer_.find_block(at, size, begin, first)) continue;
      has_any = 1;
      for_each_line([&](int line) { visit(line, begin, first); });
    }
    return has_any != 0;
  }

  WF_INLINE held load(const uint8_t* at) const {
    const bits loaded = load_shared<bits>(at);
    if constexpr (sizeof(item) <= 2) {
      return loaded[0];
    } else {
      return loaded;
    }
  }

  template <class Valid>
  WF_INLINE loaded_run<Valid> load_run(int line, int first, Valid valid) const {
    const auto places = buffer_.template places_of<main_input>(line, first);
    loaded_run<Valid> run{*this, {{load(places[0])}}, {}, line, first, valid};
    if constexpr (is_scan) run.results = buffer_.template places_of<main_output>(line, first);
    WF_UNROLL
    for (int i = 1; i < RunItems; ++i) {
      run.stored[i] = run.stored[0];
      if (has_item(valid, i)) run.stored[i] = load(places[i]);
    }
    return run;
  }

  template <class Valid>
  WF_INLINE value total_of_run(int line, int first, Valid valid) const {
    const auto places = buffer_.template places_of<main_input>(line, first);
    const auto at = [&](int i) { return at_item{*this, load(places[i]), first + i, nullptr}; };
    if constexpr (has_shortcut) {
      auto best = blank<value>();
      const auto run = load_run(line, first, valid);
      formula::shortcut::template total<RunItems>(run, best);
      return best;
    } else if constexpr (ignores_repeats) {
      const auto run = load_run(line, first, valid);
      return tree_total<RunItems>(fold_.op, all_valid{}, run);
    } else if constexpr (tries_plain_product<formula>) {
      using real = typename math::accumulator;
      const auto factor = [&](int i) {
        return i == 0 || has_item(valid, i) ? convert<real>(value_at<main_input>(at(i))) : real{1};
      };
      return product_of_run<RunItems>(fold_.op, factor);
    } else if constexpr (has_neutral<math>) {
      const auto padded = [&](int i) -> value {
        return i == 0 || has_item(valid, i) ? fold_.formula.lift(at(i)) : neutral<math>();
      };
      return total_of_lifted<RunItems>(fold_.op, all_valid{}, padded);
    } else {
      const auto lifted = [&](int i) { return fold_.formula.lift(at(i)); };
      return tree_total<RunItems>(fold_.op, valid, lifted);
    }
  }

  WF_INLINE void build_nodes() const {
    bool goes_on = for_each_block(RunItems, [&](int line, int /*begin*/, int first) {
      buffer_.nodes_from(line, first).set(0, total_of_run(line, first, all_valid{}));
    });
    WF_NO_UNROLL
    for (int half = 1; hw::any_in_block(goes_on); half *= 2) {
      goes_on = for_each_block(2 * half * RunItems, [&](int line, int /*begin*/, int first) {
        const auto nodes = buffer_.nodes_from(line, first);
        nodes.set(2 * half - 1, fold_.op.combine(nodes(half - 1), nodes(2 * half - 1)));
      });
    }
  }

  WF_INLINE board_slot<value> slot_of(uint32_t part, int line) const {
    const size_t group = size_t{tile_.first_slot + part} * schedule_.groups.by + group_;
    return {schedule_.tiles.blocks.board, group * unsigned(schedule_.group_lines) + unsigned(line)};
  }

  WF_INLINE void publish_nodes() const {
    if (thread() >= buffer_.lines) return;
    value node = buffer_.nodes_from(thread(), 0)(cells() - 1);
    WF_NO_UNROLL
    for (uint32_t size = 1; (tile_.part & size) != 0; size *= 2) {
      node =
          fold_.op.combine(slot_of(tile_.part - size, thread()).await(cleared_boards_epoch), node);
    }
    slot_of(tile_.part, thread()).publish(node, cleared_boards_epoch);
  }

  WF_INLINE void await_earlier_parts() const {
    WF_NO_UNROLL
    for (int level = team_; level <= hw::highest_bit(tile_.part); level += schedule_.teams) {
      if ((tile_.part >> level & 1) == 0) continue;
      const auto last = uint32_t(last_unit_of_block(int(tile_.part), level));
      for_each_line([&](int line) {
        buffer_.earlier_parts(line).set(level, slot_of(last, line).await(cleared_boards_epoch));
      });
    }
    hw::sync_block();
  }

  /// The tree of a segment's first `runs` and a `tail`, as fold_tree.
  WF_INLINE value after_runs(typename buffer::node_list node, int runs, value tail) const {
    WF_NO_UNROLL
    for (; runs != 0; runs &= runs - 1) tail = fold_.op.combine(node(runs - 1), tail);
    return tail;
  }

  /// Scans the segment's remainder, or writes its total.
  WF_INLINE void finish_segment(int number) const {
    const auto of = buffer_.segment(number);
    const int items = greater(of.end - of.begin, 0);
    const int valid = items & (RunItems - 1);
    const int first = of.begin + items - valid;
    if constexpr (is_scan) {
      if (valid == 0) return;
      for_each_line([&](int line) { scan_run(load_run(line, first, valid), of.begin); });
    } else {
      const uint32_t parts = parts_before(of.begin);
      const int length = int(parts * cells() * RunItems) + items;
      const bool has_more = parts != 0 || schedule_.has_init;
      for_each_line([&](int line) {
        const auto node = buffer_.nodes_from(line, of.begin);
        int runs = cell_of(items);
        value tree = fold_.init.folded;
        if (valid != 0) {
          tree = total_of_run(line, first, valid);
        } else if (runs != 0) {
          tree = node(runs - 1);
          runs &= runs - 1;
        }
        tree = after_runs(node, runs, tree);
        const at_segment at{*this, line, number, length};
        if (has_more) {
          tree = fold_tree(fold_.op, buffer_.earlier_parts(line), parts, tree);
          tree = start_of(at).then(fold_.op, tree, items != 0).folded;
        }
        write_results<Form>(fold_.formula, at, tree, typename Form::line_outputs{});
      });
    }
  }

  WF_INLINE prefix<value> start_of([[maybe_unused]] const at_segment& at) const {
    if constexpr (formula::init >= 0) {
      using init = typename Form::template type<formula::init>;
      if (at.has(formula::init))
        return {formula::lift_init(load_item<init>(at.address(formula::init))), false};
    }
    return fold_.init;
  }

  /// Its segment starts at `begin`.
  template <class Valid>
  WF_INLINE void scan_run(const loaded_run<Valid>& run, int begin) const {
    const math& op = fold_.op;
    const int rank = cell_of(run.first - begin);
    const uint32_t parts = parts_before(begin);
    const auto node = buffer_.nodes_from(run.line, begin);
    if constexpr (is_monotone<math>) {
      const auto write = [&](int i, const value& folded) { run.write(i, folded); };
      const auto earlier = [&](array<value, RunItems>& trees) {
        add_nodes(op, node, rank, trees);
        add_blocks(op, buffer_.earlier_parts(run.line), parts, trees);
        if (!fold_.init.is_empty) add_to_each(op, fold_.init.folded, trees);
      };
      scan_monotone<RunItems, is_inclusive, RunItems, true>(
          op, all_valid{}, rank == 0 && parts == 0 && fold_.init.is_empty, run, write, earlier);
    } else if constexpr (grouping_is_hidden<math>) {
      auto before = fold_prefix(op, fold_.init, buffer_.earlier_parts(run.line), parts);
      if (rank != 0) before = before.then(op, after_runs(node, rank & (rank - 1), node(rank - 1)));
      scan_in_turn(run, before);
    } else {
      scan_by_prefixes(run, parts << schedule_.cell_bits | uint32_t(rank), [&](int level) {
        const int above = level - schedule_.cell_bits;
        return node(above < 0 ? last_unit_of_block(rank, level) : cells() - cell_of(begin) + above);
      });
    }
  }

  template <class Valid>
  WF_INLINE void scan_in_turn(const loaded_run<Valid>& run, prefix<value> before) const {
    if constexpr (has_shortcut) {
      formula::shortcut::template scan<RunItems, is_inclusive>(run, {before, before.folded});
    } else {
      WF_UNROLL
      for (int i = 0; i < RunItems; ++i) {
        const prefix<value> after = before.then(fold_.op, run(i));
        run.write(i, (is_inclusive ? after : before).folded);
        before = after;
      }
    }
  }

  /// It follows that many `runs` of its segment, which make those `blocks`.
  template <class Valid, class Blocks>
  WF_INLINE void scan_by_prefixes(const loaded_run<Valid>& run, uint32_t runs,
                                  const Blocks& blocks) const {
    const math& op = fold_.op;
    // The block that a whole run completes follows the larger ones.
    const uint32_t merged = stl::is_same_v<Valid, all_valid> ? merged_levels(runs) : 0;
    const prefix<value> larger = fold_prefix(op, fold_.init, blocks, runs ^ merged);
    const prefix<value> before = fold_prefix(op, larger, blocks, merged);
    const auto after = [&](const value& tree) {
      return larger.then(op, fold_tree(op, blocks, merged, tree)).folded;
    };
    if constexpr (tries_one_scale<formula>) {
      using result = typename Form::template type<main_output>;
      const auto put = [&](int i, const result& x) {
        if (has_item(run.valid, i)) run.at(i).template put<main_output>(x);
      };
      scan_few_at_one_scale<RunItems, is_inclusive, result>(
          op, run.valid, RunItems, false, before,
          [&](int i) { return value_at<main_input>(run.at(i)); }, put, after);
    } else {
      const auto write = [&](int i, const value& folded) { run.write(i, folded); };
      scan_from<RunItems, is_inclusive>(op, run.valid, before, run, write, after);
    }
  }

  const segment_tile_schedule& schedule_;
  const line_fold<formula>& fold_;
  const offset_tile& tile_;
  buffer buffer_;
  uint32_t group_;
  int team_, own_line_;
  uintptr_t first_result_ = is_scan ? 0 : hw::kept_apart(first_of_tile(main_output));
};

template <class Form, int RunItems>
struct segment_tile_kernel {
  using math = typename Form::math;
  static constexpr int max_threads = 2 * segment_tile_threads;  // as a direct_line_kernel
  static constexpr int resident_blocks =
      sizeof(typename Form::value) <= (Form::kind == line_kind::reduce ? 8 : 4) &&
              RunItems == short_segment_run
          ? 5
          : 4;
  static constexpr bool starts_early = true;

  segment_tile_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const offset_schedule& tiles = job.schedule.tiles;
    uint32_t window = claim_block(tiles.blocks.board, tiles.blocks.by_ticket,
                                  hw::static_shared<uint32_t, void>());
    const uint32_t group = job.schedule.groups.split(window);
    bool is_suspect = false;
    WF_NO_UNROLL
    for (size_t number = size_t{window} * tiles_per_window;; ++number) {
      const offset_tile tile = tiles.tiles[number];
      is_suspect |= tile.is_suspect;
      if (tile.segments != 0 || tile.goes_on)
        is_suspect |= segment_tile_work<Form, RunItems>(job, tile, group).run();
      if (!tile.has_another) break;
      hw::sync_block();
    }
    if (hw::ballot(hw::all_lanes, is_suspect) != 0) tiles.report_first_fault();
  }
};

template <class Form>
using short_segment_tile_kernel = segment_tile_kernel<Form, short_segment_run>;
template <class Form>
using long_segment_tile_kernel = segment_tile_kernel<Form, long_segment_run>;

}  // namespace warpfold::detail
