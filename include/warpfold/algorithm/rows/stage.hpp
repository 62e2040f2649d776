// One piece of every array that a row function reads, held in shared memory.
#pragma once

#include <warpfold/algorithm/rows/weights.hpp>

namespace warpfold::detail {

template <row_function Function, bool Backward, class Item, class Weight, bool Aligned>
class row_stage {
 public:
  using acc = native_real<Item>;
  using weights_type = row_weights<weight_arrays_of(Function, Backward), Item, Weight, Aligned>;
  using values = typename weights_type::values;
  static constexpr int chunk_items = weights_type::chunk_items;

  /// The items of one chunk.
  struct columns {
    values x, gradient, weight, bias;

    WF_INLINE row_item<acc> operator[](int i) const {
      return {x[i], gradient[i], weight[i], bias[i]};
    }
  };

  WF_INLINE row_stage(const row_job& job, const row_team& team)
      : job_(job),
        weights_(job),
        shared_(hw::keep_shared_in_register(hw::dynamic_shared() +
                                            (row_team::index() * job.layout.team_pitch +
                                             row_team::piece() * job.layout.piece_pitch))) {
    go_to_column(team.first_column(0));
  }

  /// A team past the last row reads that one, and writes nothing.
  WF_INLINE void go_to_row(int64_t row) {
    has_row_ = row < job_.arrays.rows;
    starts_ = row_starts(job_.arrays, has_row_ ? row : job_.arrays.rows - 1);
  }
  WF_INLINE void go_to_column(int64_t first) {
    // A row of one round is short.
    using count = stl::conditional_t<Aligned, int, int64_t>;
    first_ = first;
    items_ = hw::same_in_warp(
        int(clamped<count>(count(job_.arrays.width - first), 0, job_.layout.piece_items)));
    weights_.go_to_column(first, items_);
  }

  /// The same piece of the team that many after this one, good for read and write_chunk.
  WF_INLINE row_stage of_other_team(int teams_on, uintptr_t out_start) const {
    row_stage other = *this;
    other.shared_ += teams_on * job_.layout.team_pitch;
    other.starts_.out = out_start;
    return other;
  }

  /// Only aligned rows are written by another team than their own.
  WF_INLINE uintptr_t out_start() const { return Aligned ? starts_.out : 0; }
  WF_INLINE int64_t first_column() const { return first_; }
  WF_INLINE int items() const { return items_; }
  WF_INLINE int chunks() const { return covering(items_, chunk_items); }
  WF_INLINE const weights_type& weights() const { return weights_; }

  /// For the whole block, as is the next.
  WF_INLINE void start_loading(bool with_weights) const {
    hw::sync_warp();
    in().start_loading();
    if (Backward) gradient().start_loading();
    if (has_residual()) residual().start_loading();
    if (with_weights) weights().start_loading();
  }

  WF_INLINE void finish_loading(bool with_weights) const {
    hw::wait_for_copies();
    hw::sync_warp();
    in().finish_loading();
    if (Backward) gradient().finish_loading();
    if (has_residual()) residual().finish_loading();
    if (with_weights) weights().finish_loading();
  }

  WF_INLINE void prefetch() const {
    in().prefetch(job_.layout.prefetch_rows);
    if (Backward) gradient().prefetch(job_.layout.prefetch_rows);
    if (has_residual()) residual().prefetch(job_.layout.prefetch_rows);
  }

  /// Replaces the input with its sum with the residual, rounded to an item.
  WF_INLINE void add_residual(bool writes_sum) const {
    if (Backward || !has_residual()) return;
    const piece sum = piece_of(job_.arrays.sum, starts_.sum, 0);
    const piece_lanes own = row_team::own_lanes();
    WF_NO_UNROLL
    for (int index = own.rank; index < chunks(); index += own.count) {
      const hw::chunk packed = pack_items<Item>(plus_residual(unpack(0, index), index));
      hw::store(shared_ + index, packed);
      if (writes_sum && has_row_) sum.write(index, packed);
    }
    hw::sync_warp();
    if (writes_sum) sum.finish_writing(has_row_);
  }

  /// Whatever the caller leaves unused is not loaded.
  WF_INLINE columns read(int index) const {
    return {unpack(0, index), Backward ? unpack(1, index) : values{}, weights().read(0, index),
            weights().read(1, index)};
  }

  template <class Formula>
  WF_INLINE void write_chunk(const Formula& formula, const columns& items, int index) const {
    values results;
    WF_UNROLL
    for (int i = 0; i < chunk_items; ++i) results[i] = formula.result(items[i]);
    if (Backward && has_residual()) results = plus_residual(results, index);
    out().write(index, pack_items<Item>(results));
  }

  template <class Formula>
  WF_INLINE void write_results(const Formula& formula) const {
    const piece_lanes own = row_team::own_lanes();
    const int count = has_row_ ? chunks() : 0;
    hw::sync_warp();
    WF_NO_UNROLL
    for (int index = own.rank; index < count; index += own.count) {
      const columns items = read(index);
      // Weights may be a trip to L2 away, and no load would pass the store.
      if (Function == row_function::layer_norm && index + own.count < count) {
        const columns next = read(index + own.count);
        write_chunk(formula, items, index);
        index += own.count;
        write_chunk(formula, next, index);
      } else {
        write_chunk(formula, items, index);
      }
    }
  }

  WF_INLINE void finish_writing() const { out().finish_writing(has_row_); }

 private:
  using piece = row_piece<sizeof(Item), Aligned>;
  static constexpr int residual_slot = Backward ? 2 : 1;

  WF_INLINE piece piece_of(const row_array& of, uintptr_t start, int slot) const {
    return {
        of, start, first_, items_, shared_ + slot * job_.layout.input_pitch, row_team::own_lanes()};
  }
  WF_INLINE piece in() const { return piece_of(job_.arrays.in, starts_.in, 0); }
  WF_INLINE piece out() const { return piece_of(job_.arrays.out, starts_.out, 0); }
  WF_INLINE piece gradient() const { return piece_of(job_.arrays.gradient, starts_.gradient, 1); }
  WF_INLINE piece residual() const {
    return piece_of(job_.arrays.residual, starts_.residual, residual_slot);
  }
  WF_INLINE bool has_residual() const {
    return Function == row_function::rms_norm && job_.arrays.residual.is_given();
  }

  WF_INLINE values unpack(int slot, int index) const {
    return unpack_items<Item, chunk_items>(shared_ + slot * job_.layout.input_pitch + index);
  }
  WF_INLINE values plus_residual(const values& x, int index) const {
    return sums_math<acc, chunk_items>::combine(x, unpack(residual_slot, index));
  }

  const row_job& job_;
  weights_type weights_;
  hw::chunk* shared_;
  row_starts starts_{};
  int64_t first_ = 0;
  int items_ = 0;
  bool has_row_ = false;
};

}  // namespace warpfold::detail
