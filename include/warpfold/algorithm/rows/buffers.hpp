// One section of each array that a formula reads, in shared memory, and the writing of its results.
#pragma once

#include <warpfold/algorithm/rows/weights.hpp>

namespace warpfold::detail {

template <class Formula, class Item, class Result, class Weight, bool Aligned,
          class Inputs = operands_in<needs_of<Formula>.inputs>>
class row_buffers;

template <class Formula, class Item, class Result, class Weight, bool Aligned, int... In>
class row_buffers<Formula, Item, Result, Weight, Aligned, operand_list<In...>> {
  static constexpr int operands = Formula::declared.count();
  static constexpr int weights = needs_of<Formula>.weights;

 public:
  using acc = typename Formula::accumulator;
  static constexpr int chunk_items = hw::chunk_bytes / int{sizeof(Item)};
  using items_in_chunk = chunk_of_row<acc, operands, chunk_items>;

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
    has_row_ = row < job_.operands.rows;
    starts_ =
        job_.operands.starts_of(has_row_ ? row : job_.operands.rows - 1, all_operands<Formula>{});
  }
  WF_INLINE void go_to_column(int64_t first) {
    // An aligned row has one round, so its width fits an int.
    using count = stl::conditional_t<Aligned, int, int64_t>;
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
  WF_INLINE uintptr_t out_start() const { return Aligned ? starts_[main_output] : 0; }
  WF_INLINE bool has_row() const { return has_row_; }
  WF_INLINE int items() const { return items_; }
  WF_INLINE int chunks() const { return covering(items_, chunk_items); }
  WF_INLINE whole_row<acc> row() const {
    return {job_.operands.length, job_.operands.scalars, starts_.at};
  }

  /// Every thread of the block must call this, and then finish_loading.
  WF_INLINE void start_loading(bool with_weights) const {
    hw::sync_warp();
    ((has<In>() ? section_of<In>().start_loading() : void()), ...);
    if (with_weights) weights_.start_loading();
  }

  WF_INLINE void finish_loading(bool with_weights) const {
    hw::wait_for_copies();
    hw::sync_warp();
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
      if (writes_sum) sum.finish_writing(has_row_);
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

  WF_INLINE void write_chunk(const Formula& formula, const items_in_chunk& items, int index) const {
    values results = items.results(formula);
    if constexpr (Formula::addend >= 0 && Formula::rounded_sum < 0) {
      if (has<Formula::addend>()) results = plus_addend(results, index);
    }
    section_of<main_output>().write(index, pack_items<Item>(results));
  }
  WF_INLINE void finish_writing() const { section_of<main_output>().finish_writing(has_row_); }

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
  WF_INLINE void write_wider_results(const Formula& formula) const {
    const section_lanes own = row_team::own_lanes();
    const int count = has_row_ ? items_ : 0;
    const int64_t along = job_.operands.arrays[main_output].along;
    uintptr_t to = starts_[main_output] + uintptr_t((first_ + own.rank) * along);
    WF_UNROLL_BY(4)
    for (int i = own.rank; i < count; i += own.count, to += uintptr_t(own.count * along)) {
      unsigned_like<Item> bits;
      hw::load(bits, reinterpret_cast<const decltype(bits)*>(shared_) + i);
      const auto x = detail::convert<acc>(detail::bit_cast<Item>(bits));
      store_item<Result>(to, formula.result({&x, 0, first_ + i}));
    }
  }

 private:
  using values = array<native_real<Item>, chunk_items>;

  /// Each input has a buffer, and an output takes over the main input's.
  template <int K>
  static constexpr int buffer_of = ((K == In) || ...) ? (int{In < K} + ...) : 0;

  template <int K>
  WF_INLINE bool has() const {
    return K != Formula::addend || job_.operands.arrays[K].is_given();
  }
  template <int K>
  WF_INLINE row_section<sizeof(Item), Aligned> section_of() const {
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
  row_weights<weights, Item, Weight, Aligned> weights_;
  hw::chunk* shared_;
  array<uintptr_t, operands> starts_{};
  int64_t first_ = 0;
  int items_ = 0;
  bool has_row_ = false;
};

}  // namespace warpfold::detail
