// One section of each array that a formula reads, in shared memory, and the writing of its results.
#pragma once

#include <warpfold/algorithm/rows/weights.hpp>

namespace warpfold::detail {

template <class Formula, class Item, class Result, class Weight, row_kernel_kind Kind,
          class Inputs = operands_in<needs_of<Formula>.inputs>>
class row_buffers;

template <class Formula, class Item, class Result, class Weight, row_kernel_kind Kind, int... In>
class row_buffers<Formula, Item, Result, Weight, Kind, operand_list<In...>> {
  static constexpr int operands = Formula::declared.count();
  static constexpr int weights = needs_of<Formula>.weights;

 public:
  using acc = typename Formula::accumulator;
  static constexpr bool is_general = Kind == row_kernel_kind::general;
  static constexpr int chunk_items = hw::chunk_bytes / int{sizeof(Item)};
  using items_in_chunk = chunk_of_row<acc, operands, chunk_items>;
  /// Whether the last pass leaves its terms in place of the items, unless the row is long.
  static constexpr bool keeps_terms = Formula::keeps_terms && sizeof(Result) == sizeof(Item);

  WF_INLINE row_buffers(const row_job& job, const row_team& team)
      : job_(job),
        weights_(job),
        shared_(hw::keep_shared_in_register(hw::dynamic_shared() +
                                            (row_team::index() * job.layout.team_pitch +
                                             row_team::section() * job.layout.section_pitch))) {
    go_to_column(team.first_column(0));
  }

  /// A team past the last row reads that one, and writes nothing.
  WF_INLINE void go_to_row(int64_t row) {
    row_ = row;
    has_row_ = row < job_.operands.rows;
    starts_ =
        job_.operands.starts_of(has_row_ ? row : job_.operands.rows - 1, all_operands<Formula>{});
  }
  WF_INLINE void go_to_column(int64_t first) {
    // The width of a row of one round fits an int.
    using count = stl::conditional_t<is_general, int64_t, int>;
    first_ = first;
    items_ = hw::same_in_warp(
        int(clamped<count>(count(job_.operands.length - first), 0, job_.layout.section_items)));
    weights_.go_to_column(first, items_);
  }

  /// The same section of the team that many after this one, for read_inputs and write_chunk only.
  WF_INLINE row_buffers of_other_team(int teams_on, uintptr_t out_start) const {
    row_buffers other = *this;
    other.shared_ += teams_on * job_.layout.team_pitch;
    other.starts_[main_output] = out_start;
    return other;
  }

  /// Results of unaligned rows go to shared memory first, so no other team needs their address.
  WF_INLINE uintptr_t out_start() const {
    return Kind == row_kernel_kind::aligned ? starts_[main_output] : 0;
  }
  WF_INLINE bool has_row() const { return has_row_; }
  WF_INLINE int items() const { return items_; }
  WF_INLINE int chunks() const { return covering(items_, chunk_items); }
  WF_INLINE whole_row<acc> row() const {
    return {job_.operands.length, job_.operands.scalars, starts_.at};
  }

  /// Every thread of the block must call this, and then finish_loading.
  WF_INLINE void start_loading(bool with_weights) const {
    hw::sync_warp();
    meet_movers();
    ((has<In>() ? moved_section<In>().start_loading() : void()), ...);
    if (with_weights) weights_.start_loading();
  }

  WF_INLINE void finish_loading(bool with_weights) const {
    hw::wait_for_copies();
    hw::sync_warp();
    meet_movers();
    ((has<In>() ? section_of<In>().finish_loading() : void()), ...);
    if (with_weights) weights_.finish_loading();
  }

  WF_INLINE void prefetch() const {
    ((has<In>() ? section_of<In>().prefetch(job_.layout.prefetch_rows) : void()), ...);
  }

  /// Replaces the main input by its sum with the addend, rounded to an item.
  WF_INLINE void add_to_input([[maybe_unused]] bool writes_sum) const {
    if constexpr (Formula::rounded_sum >= 0) {
      if (!has<Formula::addend>()) return;
      const auto sum = section_of<Formula::rounded_sum>();
      const section_lanes own = row_team::own_lanes();
      WF_NO_UNROLL
      for (int index = own.rank; index < chunks(); index += own.count) {
        const hw::chunk packed = pack_items<Item>(plus_addend(unpack<main_input>(index), index));
        hw::store(shared_ + index, packed);
        if (writes_sum && has_row_) sum.write(index, packed);
      }
      hw::sync_warp();
      if (writes_sum) {
        finish_writing<Formula::rounded_sum>();
        meet_movers();
      }
    }
  }

  /// The compiler drops the loads of whatever the formula leaves unused.
  WF_INLINE items_in_chunk read(int index) const { return read_inputs(read_weights(index), index); }

  WF_INLINE items_in_chunk read_weights(int index) const {
    items_in_chunk items{{}, first_ + index * chunk_items};
    if constexpr (weights > 0) items.set(first_weight, weights_.read(0, index));
    if constexpr (weights > 1) items.set(first_weight + 1, weights_.read(1, index));
    return items;
  }
  WF_INLINE items_in_chunk read_inputs(items_in_chunk items, int index) const {
    // The formula does not see an addend, which has a buffer only if it is given.
    ((In != Formula::addend ? items.set(In, unpack<In>(index)) : void()), ...);
    return items;
  }

  /// The largest of the main input's items in this lane's share of the first `whole` chunks. Items
  /// of 16 bits are compared in pairs.
  WF_INLINE acc peak_of_lane(int whole) const {
    using math = peak_math<native_real<Item>>;
    const section_lanes own = row_team::own_lanes();
    hw::chunk peaks =
        pack_items<Item>(sums_math<native_real<Item>, chunk_items>::lift(math::identity()));
    WF_UNROLL_BY(4)
    for (int index = own.rank; index < whole; index += own.count) {
      hw::chunk items;
      hw::load(items, shared_ + index);
      peaks = larger_items<Item>(peaks, items);
    }
    return detail::convert<acc>(
        tree_of_array(math{}, unpack_items<Item, chunk_items>(&peaks), all_valid{}));
  }

  WF_INLINE void mask_last_chunk() const {
    if constexpr (Kind != row_kernel_kind::aligned) {
      section_of<main_input>().template mask_last_chunk<Item>();
    }
  }
  /// The main input's chunks from `first`, and past the last -inf. Neighbouring lanes take theirs
  /// in other orders, and so use other banks.
  WF_INLINE log_sum_run run_from(int first) const {
    log_sum_run run;
    if (first + log_sum_run_chunks <= chunks()) {
      const int turned = first + hw::lane_index() / 2 % log_sum_run_chunks;
      WF_UNROLL
      for (int i = 0; i < log_sum_run_chunks; ++i) hw::load(run[i], shared_ + (turned ^ i));
      return run;
    }
    WF_UNROLL
    for (int i = 0; i < log_sum_run_chunks; ++i) {
      run[i] = masked_chunk<Item>();
      if (first + i < chunks()) hw::load(run[i], shared_ + first + i);
    }
    return run;
  }

  WF_INLINE void keep(int index, const array<acc, chunk_items>& terms) const {
    if (is_long()) return;
    const auto parts = detail::bit_cast<hw::storage_of<values>>(terms);
    WF_UNROLL
    for (int i = 0; i < parts.size(); ++i) hw::store(kept_part(i) + index, parts[i]);
  }

  WF_INLINE void write_chunk(const Formula& formula, const items_in_chunk& items, int index) const {
    values results = results_of(formula, items, index);
    if constexpr (Formula::addend >= 0 && Formula::rounded_sum < 0) {
      if (has<Formula::addend>()) results = plus_addend(results, index);
    }
    section_of<main_output>().write(index, pack_items<Item>(results));
  }
  template <int K = main_output>
  WF_INLINE void finish_writing() const {
    meet_movers();
    moved_section<K>().finish_writing(mover_of<K>().has_row);
  }

  WF_INLINE void write_results(const Formula& formula) const {
    const section_lanes own = row_team::own_lanes();
    const int count = has_row_ ? chunks() : 0;
    hw::sync_warp();
    WF_NO_UNROLL
    for (int index = own.rank; index < count; index += own.count) {
      const items_in_chunk items = read(index);
      // Two weights may be read from L2, and the compiler moves no load above a store. So two
      // chunks are read before either is written.
      if (weights == 2 && index + own.count < count) {
        const items_in_chunk next = read(index + own.count);
        write_chunk(formula, items, index);
        index += own.count;
        write_chunk(formula, next, index);
      } else {
        write_chunk(formula, items, index);
      }
    }
    finish_writing();
  }

  /// Wider results do not fit where the items lie. So each lane takes one item at a time, and the
  /// lanes' stores are neighbours at any alignment.
  WF_INLINE void write_wider_results(Formula formula) const {
    const mover me = mover_of<main_output>();
    if (moves_across()) {
      auto* const of_team =
          reinterpret_cast<Formula*>(hw::dynamic_shared() + job_.layout.statistics_at);
      if (row_team::leads_team()) of_team[row_team::index()] = formula;
      hw::sync_block();
      formula = of_team[me.team];
    }
    const int count = me.has_row ? me.items : 0;
    const int64_t along = job_.operands.arrays[main_output].along;
    uintptr_t to = me.start + uintptr_t((me.first + me.lanes.rank) * along);
    WF_UNROLL_BY(4)
    for (int i = me.lanes.rank; i < count;
         i += me.lanes.count, to += uintptr_t(me.lanes.count * along)) {
      unsigned_like<Item> bits;
      hw::load(bits, reinterpret_cast<const decltype(bits)*>(me.shared) + i);
      const auto x = detail::convert<acc>(detail::bit_cast<Item>(bits));
      store_item<Result>(to, formula.result({&x, 0, me.first + i}));
    }
  }

 private:
  using values = array<native_real<Item>, chunk_items>;

  /// The section that a thread moves to or from global memory. Across rows it is not its own.
  struct mover {
    int team;
    bool has_row;
    uintptr_t start;
    int64_t first;
    int items;
    hw::chunk* shared;
    section_lanes lanes;
  };

  WF_INLINE bool is_long() const { return is_general && job_.layout.is_long(); }
  WF_INLINE bool moves_across() const { return is_general && job_.layout.moves_across; }
  WF_INLINE void meet_movers() const {
    if (moves_across()) hw::sync_block();
  }

  template <int K>
  WF_INLINE mover mover_of() const {
    const row_layout& layout = job_.layout;
    const section_lanes own = row_team::own_lanes();
    constexpr int item_bytes = K == main_output ? sizeof(Result) : sizeof(Item);
    if (!moves_across() || job_.operands.arrays[K].along == item_bytes) {
      return {row_team::index(), has_row_, starts_[K], first_, items_, shared_, own};
    }
    // The shuffle keeps what follows from being worked out early, and held in scarce registers.
    const int thread = lanes<>::from_lane(
        (row_team::index() * layout.sections + row_team::section()) * own.count + own.rank,
        hw::lane_index());
    const int team = thread & (layout.teams - 1);
    const int in_team = thread >> hw::highest_bit(uint32_t(layout.teams));
    const int teams_on = team - row_team::index();
    const int sections_on = (in_team >> layout.lane_bits) - row_team::section();
    int64_t row = row_ + teams_on;
    if constexpr (needs_of<Formula>.column_results != 0) {  // each band has several tiles of rows
      const int bands_on = (team >> layout.band_bits) - (row_team::index() >> layout.band_bits);
      row += bands_on * ((layout.tiles - 1) << layout.band_bits);
    }
    const int64_t first = first_ + sections_on * layout.section_items;
    return {
        team,
        row < job_.operands.rows,
        job_.operands.starts_of(lesser(row, job_.operands.rows - 1), all_operands<Formula>{})[K],
        first,
        int(clamped<int64_t>(job_.operands.length - first, 0, layout.section_items)),
        shared_ + (teams_on * layout.team_pitch + sections_on * layout.section_pitch),
        {in_team & (own.count - 1), own.count}};
  }
  template <int K>
  WF_INLINE row_section<sizeof(Item), Kind> moved_section() const {
    const mover me = mover_of<K>();
    hw::chunk* const buffer = me.shared + buffer_of<K> * job_.layout.input_pitch;
    return {job_.operands.arrays[K], me.start, me.first, me.items, buffer, me.lanes};
  }

  WF_INLINE hw::chunk* kept_part(int part) const { return shared_ + part * job_.layout.kept_at; }
  WF_INLINE values results_of(const Formula& formula, const items_in_chunk& items,
                              [[maybe_unused]] int index) const {
    if constexpr (keeps_terms) {
      if (!is_long()) {
        hw::storage_of<values> parts;
        WF_UNROLL
        for (int i = 0; i < parts.size(); ++i) hw::load(parts[i], kept_part(i) + index);
        return results_of_terms(formula, detail::bit_cast<values>(parts));
      }
    }
    return items.results(formula);
  }

  /// Each input has a buffer, and an output takes over the main input's.
  template <int K>
  static constexpr int buffer_of = ((K == In) || ...) ? (int{In < K} + ...) : 0;

  template <int K>
  WF_INLINE bool has() const {
    return K != Formula::addend || job_.operands.arrays[K].is_given();
  }
  template <int K>
  WF_INLINE row_section<sizeof(Item), Kind> section_of() const {
    hw::chunk* const buffer = shared_ + buffer_of<K> * job_.layout.input_pitch;
    return {job_.operands.arrays[K], starts_[K], first_, items_, buffer, row_team::own_lanes()};
  }
  template <int K>
  WF_INLINE values unpack(int index) const {
    return unpack_items<Item, chunk_items>(shared_ + buffer_of<K> * job_.layout.input_pitch +
                                           index);
  }
  WF_INLINE values plus_addend(const values& x, int index) const {
    return sums_math<acc, chunk_items>::combine(x, unpack<Formula::addend>(index));
  }

  const row_job& job_;
  row_weights<weights, Item, Weight, Kind> weights_;
  hw::chunk* shared_;
  array<uintptr_t, operands> starts_{};
  int64_t row_ = 0, first_ = 0;
  int items_ = 0;
  bool has_row_ = false;
};

}  // namespace warpfold::detail
