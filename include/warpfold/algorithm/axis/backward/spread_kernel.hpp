// The kernel that spreads each sequence's gradient over its items, in the order of their memory.
//
// A thread takes a few turns along one dimension, which the planner picks so that they stay in one
// sequence if they can. At each it has a pack of neighbouring items, or a single one.
#pragma once

#include <warpfold/algorithm/axis/backward/segment_finder.hpp>
#include <warpfold/tile/divisor.hpp>

namespace warpfold::detail {

/// Where an item is, or the step to another.
struct spread_place {
  int64_t bytes[backward_operands::arrays];
  int64_t position;  ///< on the axis
  int64_t walked;    ///< along the dimension of the turns

  WF_INLINE spread_place after(int64_t count, const spread_place& step) const {
    spread_place moved{{}, position + count * step.position, walked + count * step.walked};
    WF_UNROLL
    for (int k = 0; k < backward_operands::arrays; ++k) {
      moved.bytes[k] = bytes[k] + count * step.bytes[k];
    }
    return moved;
  }
  WF_INLINE uintptr_t address(int k) const { return hw::kept_apart(uintptr_t(bytes[k])); }
  /// For a step.
  WF_INLINE bool changes_line() const {
    return (bytes[backward_operands::gradient] | bytes[backward_operands::summary]) != 0;
  }
};

constexpr int spread_threads = 256;
constexpr int turns_with_packs = 4;
constexpr int turns_with_items = 8;

WF_HOST_DEVICE constexpr int pack_items_for(size_t item_bytes, size_t out_bytes) {
  return hw::chunk_bytes / int(greater(item_bytes, out_bytes));
}

struct spread_job {
  /// One dimension is split round its turns.
  static constexpr int max_dimensions = max_line_dimensions + 2;

  uint32_t threads;
  int dimensions;
  divisor extents[max_dimensions];
  spread_place origin, steps[max_dimensions], to_next_item, to_next_turn, to_next_segment;
  int64_t walk_extent;
  int rounds;  ///< of turns with packs, or of tiles
  bool has_packed_input;
  bool has_packed_sequences;  ///< whether the gradients and summaries of a pack are in packs too
  double scalar;
  segment_finder finder;
  item_marks numbers;                   ///< of each position's segment or bin
  int64_t first_segment, last_segment;  ///< the items of any others are left to another launch
  divisor width;                        ///< of a tile

  /// From the end, which the reduction has left in L2.
  static WF_INLINE uint32_t own_number() {
    return (hw::grid_extent().x - 1 - hw::block_index().x) * spread_threads + hw::thread_index().x;
  }

  WF_INLINE spread_place place_numbered(uint32_t number) const {
    spread_place at = origin;
    WF_NO_UNROLL
    for (int dimension = 0; dimension < dimensions; ++dimension) {
      at = at.after(extents[dimension].split(number), steps[dimension]);
    }
    return at;
  }

  WF_INLINE bool is_sliced() const {
    return last_segment - first_segment + 1 < finder.offsets.segments;
  }
};

template <class Formula>
using prepared_by = decltype(Formula::prepare(typename Formula::accumulator{},
                                              typename Formula::summary_type{}, 0, 0));

/// A formula's steps, on values as they are stored.
template <class Form>
struct spread_steps {
  using formula = typename Form::formula;
  using acc = typename formula::accumulator;
  using summary = typename formula::summary_type;

  /// What an item reads of its sequence.
  struct sequence {
    hw::storage_of<typename Form::gradient> gradient;
    summary summed_up;
    int64_t length;
  };

  static WF_INLINE void prefetch(const spread_place& at) {
    hw::prefetch_to_l1(hw::global_pointer<const void>(at.address(formula::gradient)));
    if (is_given<summary>)
      hw::prefetch_to_l1(hw::global_pointer<const void>(at.address(formula::summary)));
  }

  static WF_INLINE sequence read_at(const spread_place& at, int64_t length, bool is_wanted = true) {
    const uintptr_t of_gradient = at.address(formula::gradient);
    [[maybe_unused]] const uintptr_t of_summary =
        is_given<summary> ? at.address(formula::summary) : 0;
    auto read = blank<sequence>();
    read.length = length;
    if (!is_wanted) return read;
    read.gradient = load_item<typename Form::gradient, decltype(read.gradient)>(of_gradient);
    if constexpr (is_given<summary>) read.summed_up = load_item<summary>(of_summary);
    return read;
  }

  static WF_INLINE prepared_by<formula> prepared_from(const sequence& read, double scalar) {
    const auto gradient = detail::bit_cast<typename Form::gradient>(read.gradient);
    return formula::prepare(detail::convert<acc>(gradient), read.summed_up, double(read.length),
                            scalar);
  }

  static WF_INLINE typename Form::out result(const prepared_by<formula>& shared,
                                             const hw::storage_of<typename Form::item>& x,
                                             int64_t position) {
    const acc own = detail::convert<acc>(detail::bit_cast<typename Form::item>(x));
    return detail::convert<typename Form::out>(formula::result(shared, own, position));
  }
};

/// With segments or bins, the job lists the number of each position's, and a pack has one position.
template <class Form, bool HasPacks, bool HasSegments>
struct spread_kernel {
  using math = no_math;
  using formula = typename Form::formula;
  using acc = typename formula::accumulator;
  using item = typename Form::item;
  using out = typename Form::out;
  using summary = typename formula::summary_type;
  using prepared = prepared_by<formula>;
  static constexpr int turn_count = HasPacks ? turns_with_packs : turns_with_items;
  /// The items that are worked on together.
  static constexpr int batch = HasPacks ? pack_items_for(sizeof(item), sizeof(out)) : turn_count;
  static constexpr int max_threads = spread_threads;
  /// Whether the prepared values would spill beside the items, with four blocks.
  static constexpr bool is_heavy =
      formula::reads_items && (sizeof(prepared) > 16 || (HasPacks && batch * sizeof(acc) > 16));
  static constexpr int resident_blocks = is_heavy ? 3 : 4;

  spread_job job;

  WF_INLINE void operator()() const {
    const uint32_t number = spread_job::own_number();
    if (number >= job.threads) return;
    const spread_place at = job.place_numbered(number);
    if constexpr (HasPacks) {
      take_packs(at);
    } else if (const uint32_t turns = turns_from(at); turns != 0) {
      take_items(at, turns);
    }
  }

 private:
  static constexpr uint32_t all_turns = (1U << turn_count) - 1;
  /// For a round that stays with its sequences. Only 16-bit items are bound by instructions.
  static constexpr bool may_unroll = !HasSegments && formula::is_brief && batch == 8;
  using items = array<hw::storage_of<item>, batch>;
  using pack = hw::storage_of<items>;
  using steps = spread_steps<Form>;
  using sequence = typename steps::sequence;

  /// The set of the turns that have work.
  WF_INLINE uint32_t turns_from(const spread_place& at) const {
    const bool is_sliced = HasSegments && job.is_sliced();
    if (!is_sliced && at.after(turn_count - 1, job.to_next_turn).walked < job.walk_extent)
      return all_turns;
    found_segment range{0, 0, job.finder.offsets.length};
    if (is_sliced) {
      range = {0, job.finder.offset(job.first_segment), job.finder.offset(job.last_segment + 1)};
    }
    uint32_t turns = 0;
    WF_UNROLL
    for (int turn = 0; turn < turn_count; ++turn) {
      const spread_place here = at.after(turn, job.to_next_turn);
      const bool has_work =
          here.walked < job.walk_extent && (!HasSegments || range.has(here.position));
      turns |= uint32_t{has_work} << turn;
    }
    return turns;
  }

  using number_list = array<uint32_t, turn_count>;

  template <class Number>
  WF_INLINE number_list load_numbers(const spread_place& at, uint32_t turns) const {
    const auto step = uintptr_t(job.to_next_turn.position * job.numbers.step);
    uintptr_t address = job.numbers.origin + uintptr_t(at.position * job.numbers.step);
    number_list numbers;
    WF_UNROLL
    for (int turn = 0; turn < turn_count; ++turn, address = hw::kept_apart(address + step)) {
      const Number found = is_in(turns, turn) ? load_item<Number>(address) : Number{0};
      numbers[turn] = uint32_t(lesser<uint64_t>(found, ~0U));
    }
    return numbers;
  }

  /// Those of the turns that have work. All loads start before any is waited for.
  WF_INLINE number_list numbers_of(const spread_place& at, uint32_t turns) const {
    if (!HasSegments) return {};
    if (job.numbers.bytes == 4) return load_numbers<uint32_t>(at, turns);
    if (job.numbers.bytes == 8) return load_numbers<uint64_t>(at, turns);
    return job.numbers.bytes == 2 ? load_numbers<uint16_t>(at, turns)
                                  : load_numbers<uint8_t>(at, turns);
  }

  WF_INLINE void take_items(const spread_place& at, uint32_t turns) const {
    const items x = load_items(at, job.to_next_turn, turns);
    array<prepared, batch> shared;
    if constexpr (HasSegments) {
      const auto numbers = numbers_of(at, turns);
      auto sequences = blank<array<sequence, batch>>();
      spread_place here = at;
      WF_UNROLL
      for (int turn = 0; turn < batch; ++turn, here = here.after(1, job.to_next_turn)) {
        sequences[turn] = read_numbered(here, numbers[turn], is_in(turns, turn));
      }
      prepare_each(shared, sequences);
    } else {
      prepare(shared, at, job.to_next_turn, turns, 0);
    }
    spread_place here = at;
    WF_UNROLL
    for (int turn = 0; turn < batch; ++turn, here = here.after(1, job.to_next_turn)) {
      const uintptr_t address = here.address(formula::out);
      const out found = steps::result(shared[turn], x[turn], here.position);
      if (is_in(turns, turn)) detail::store_item<out>(address, found);
    }
  }

  /// What a thread keeps from one turn to the next.
  struct pack_state {
    array<prepared, batch> shared;
    uint32_t number;  ///< of their segment
    bool is_prepared;
  };

  WF_INLINE void take_packs(spread_place at) const {
    auto state = blank<pack_state>();
    WF_NO_UNROLL
    for (int round = 0; round < job.rounds; ++round, at = at.after(turn_count, job.to_next_turn)) {
      take_round(state, at, turns_from(at));
    }
  }

  WF_INLINE void take_round(pack_state& state, spread_place at, uint32_t turns) const {
    array<pack, turn_count> packs;
    WF_UNROLL
    for (int turn = 0; turn < turn_count; ++turn) {
      packs[turn] = is_in(turns, turn) ? load_pack(at.after(turn, job.to_next_turn)) : pack{};
    }
    auto numbers = numbers_of(at, turns);
    if (HasSegments || job.to_next_turn.changes_line()) {
      WF_UNROLL
      for (int turn = 1; turn < turn_count; ++turn) {
        const bool is_new = numbers[turn] != numbers[turn - 1] || job.to_next_turn.changes_line();
        if (is_new && is_in(turns, turn)) prefetch(at.after(turn, job.to_next_turn), numbers[turn]);
      }
    }
    WF_NO_UNROLL
    for (; turns != 0; turns /= 2, at = at.after(1, job.to_next_turn)) {
      if (turns % 2 != 0) {
        renew(state, at, numbers[0]);
        if (may_unroll && turns == all_turns && state.is_prepared) {
          store_round(at, state.shared, packs);
          return;
        }
        store_pack(at, state.shared, detail::bit_cast<items>(packs[0]));
      }
      // They move up, since registers cannot be indexed in a loop.
      WF_UNROLL
      for (int turn = 1; turn < turn_count; ++turn) {
        packs[turn - 1] = packs[turn];
        numbers[turn - 1] = numbers[turn];
      }
    }
  }

  /// Prepares for a pack, unless it has the sequences of the last.
  WF_INLINE void renew(pack_state& state, const spread_place& at, uint32_t number) const {
    if (state.is_prepared && (!HasSegments || state.number == number)) return;
    prepare(state.shared, at, job.to_next_item, ~0U, number);
    state.number = number;
    state.is_prepared = !job.to_next_turn.changes_line();
  }

  WF_INLINE void prefetch(const spread_place& at, uint32_t number) const {
    steps::prefetch(HasSegments ? in_segment(at, number) : at);
  }

  static WF_INLINE items load_items([[maybe_unused]] const spread_place& first,
                                    [[maybe_unused]] const spread_place& step,
                                    [[maybe_unused]] uint32_t wanted) {
    items x{};
    if constexpr (formula::reads_items) {
      spread_place at = first;
      WF_UNROLL
      for (int i = 0; i < batch; ++i, at = at.after(1, step)) {
        const uintptr_t address = at.address(formula::x);
        if (is_in(wanted, i)) x[i] = load_item<item, hw::storage_of<item>>(address);
      }
    }
    return x;
  }

  WF_INLINE pack load_pack(const spread_place& at) const {
    if (formula::reads_items && job.has_packed_input)
      return load_item<pack>(at.address(formula::x));
    return detail::bit_cast<pack>(load_items(at, job.to_next_item, ~0U));
  }

  WF_INLINE void store_pack(const spread_place& at, const array<prepared, batch>& shared,
                            const items& x) const {
    array<hw::storage_of<out>, batch> results;
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const int64_t position = at.after(i, job.to_next_item).position;
      results[i] = detail::bit_cast<hw::storage_of<out>>(steps::result(shared[i], x[i], position));
    }
    detail::store_item<hw::storage_of<decltype(results)>>(at.address(formula::out), results);
  }

  WF_INLINE void store_round(spread_place at, const array<prepared, batch>& shared,
                             const array<pack, turn_count>& packs) const {
    WF_UNROLL
    for (int turn = 0; turn < turn_count; ++turn, at = at.after(1, job.to_next_turn)) {
      store_pack(at, shared, detail::bit_cast<items>(packs[turn]));
    }
  }

  /// `number` is that of the batch's segment. All loads start before any is waited for.
  WF_INLINE void prepare(array<prepared, batch>& shared, const spread_place& first,
                         const spread_place& step, uint32_t wanted, uint32_t number) const {
    auto sequences = blank<array<sequence, batch>>();
    if constexpr (HasPacks) {
      if (job.has_packed_sequences) {
        if (!HasSegments || exists(number)) read_packs(sequences, first, number);
        prepare_each(shared, sequences);
        return;
      }
    }
    if (is_in(wanted, 0)) sequences[0] = read_sequence(first, number);
    if (!step.changes_line()) {
      const prepared same = steps::prepared_from(sequences[0], job.scalar);
      WF_UNROLL
      for (prepared& each : shared) each = same;
      return;
    }
    spread_place at = first;
    WF_UNROLL
    for (int i = 1; i < batch; ++i) {
      at = at.after(1, step);
      if (is_in(wanted, i)) sequences[i] = read_sequence(at, number);
    }
    prepare_each(shared, sequences);
  }

  WF_INLINE void prepare_each(array<prepared, batch>& shared,
                              const array<sequence, batch>& sequences) const {
    WF_UNROLL
    for (int i = 0; i < batch; ++i) shared[i] = steps::prepared_from(sequences[i], job.scalar);
  }

  WF_INLINE bool exists(int64_t number) const {
    return uint32_t(number) < uint32_t(job.finder.offsets.segments);
  }

  WF_INLINE spread_place in_segment(const spread_place& at, int64_t number) const {
    return at.after(
        clamped(uint32_t(number), uint32_t(job.first_segment), uint32_t(job.last_segment)),
        job.to_next_segment);
  }

  WF_INLINE int64_t length_of(int64_t number) const {
    const found_segment segment = job.finder.numbered(lesser(number, job.last_segment));
    return segment.end - segment.begin;
  }

  /// An item that is in no bin has a gradient of 0.
  WF_INLINE sequence read_numbered(const spread_place& at, int64_t number,
                                   bool is_wanted = true) const {
    return steps::read_at(in_segment(at, number), length_of(number), is_wanted && exists(number));
  }

  WF_INLINE sequence read_sequence(const spread_place& at, uint32_t number) const {
    return HasSegments ? read_numbered(at, number) : steps::read_at(at, job.finder.offsets.length);
  }

  template <class T>
  static WF_INLINE array<T, batch> load_batch(uintptr_t address) {
    return load_item<hw::storage_of<array<T, batch>>, array<T, batch>>(address);
  }

  WF_INLINE void read_packs(array<sequence, batch>& sequences, const spread_place& first,
                            int64_t number) const {
    const spread_place at = HasSegments ? in_segment(first, number) : first;
    const auto gradients = load_batch<decltype(sequence::gradient)>(at.address(formula::gradient));
    auto summaries = blank<array<summary, batch>>();
    if constexpr (is_given<summary>) summaries = load_batch<summary>(at.address(formula::summary));
    const int64_t length = HasSegments ? length_of(number) : job.finder.offsets.length;
    WF_UNROLL
    for (int i = 0; i < batch; ++i) sequences[i] = {gradients[i], summaries[i], length};
  }
};

}  // namespace warpfold::detail
