// One piece of every array that a row function reads, held in shared memory.
#pragma once

#include <warpfold/kernel/row_team.hpp>

namespace warpfold::detail {

template <row_function Function, bool Backward, class Item, class Weight>
class row_stage {
 public:
  using acc = native_real<Item>;
  static constexpr int chunk_items = hw::chunk_bytes / int{sizeof(Item)};
  using values = array<acc, chunk_items>;

  /// The items of one chunk.
  struct columns {
    values x, gradient, weight, bias;

    WF_INLINE row_item<acc> operator[](int i) const {
      return {x[i], gradient[i], weight[i], bias[i]};
    }
  };

  WF_INLINE row_stage(const row_job& job, const row_team& team)
      : arrays_(job.arrays),
        layout_(job.layout),
        shared_(hw::dynamic_shared() + team.piece_in_block() * job.layout.piece_pitch) {
    go_to_column(team.first_column(0));
  }

  /// A team past the last row reads that one, and writes nothing.
  WF_INLINE void go_to_row(int64_t row) {
    has_row_ = row < arrays_.rows;
    starts_ = row_starts(arrays_, lesser(row, arrays_.rows - 1));
  }
  WF_INLINE void go_to_column(int64_t first) {
    first_ = first;
    items_ = hw::same_in_warp(int(clamped<int64_t>(arrays_.width - first, 0, layout_.piece_items)));
  }

  WF_INLINE int64_t first_column() const { return first_; }
  WF_INLINE int items() const { return items_; }
  WF_INLINE int chunks() const { return covering(items_, chunk_items); }

  /// For the whole block. The teams share the weights, which the first warps bring.
  WF_INLINE void start_loading(bool with_weights) const {
    hw::sync_warp();
    in().start_loading();
    if (Backward) gradient().start_loading();
    if (has_residual()) residual().start_loading();
    if (!with_weights || !brings_weights()) return;
    WF_NO_UNROLL
    for (int i = 0; i < weight_arrays; ++i) {
      if (weight_array(i).is_given()) weight_piece(i).start_loading();
    }
  }

  WF_INLINE void finish_loading(bool with_weights) const {
    hw::wait_for_copies();
    hw::sync_warp();
    in().finish_loading();
    if (Backward) gradient().finish_loading();
    if (has_residual()) residual().finish_loading();
    if (!with_weights || weight_arrays == 0) return;
    WF_NO_UNROLL
    for (int i = 0; i < weight_arrays && brings_weights(); ++i) {
      if (weight_array(i).is_given()) weight_piece(i).finish_loading();
    }
    hw::sync_block();
  }

  WF_INLINE void prefetch() const {
    in().prefetch(layout_.prefetch_rows, layout_.prefetch_mode);
    if (Backward) gradient().prefetch(layout_.prefetch_rows, layout_.prefetch_mode);
    if (has_residual()) residual().prefetch(layout_.prefetch_rows, layout_.prefetch_mode);
  }

  /// Replaces the input with its sum with the residual, rounded to an item.
  WF_INLINE void add_residual(bool writes_sum) const {
    if (Backward || !has_residual()) return;
    const piece sum = piece_of(arrays_.sum, starts_.sum, 0);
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
    columns all = read_inputs(index, 0);
    all.weight = weights_or(0, index, 1);
    all.bias = weights_or(1, index, -0.0F);
    return all;
  }

  /// Without the weights, from the team that many after this one.
  WF_INLINE columns read_inputs(int index, int teams_on) const {
    index += teams_on * layout_.pieces * layout_.piece_pitch;
    return {unpack(0, index), Backward ? unpack(1, index) : values{}, {}, {}};
  }

  template <class Formula>
  WF_INLINE void write_results(const Formula& formula) const {
    const piece out = piece_of(arrays_.out, starts_.out, 0);
    const piece_lanes own = row_team::own_lanes();
    const int count = has_row_ ? chunks() : 0;
    hw::sync_warp();
    WF_NO_UNROLL
    for (int index = own.rank; index < count; index += own.count) {
      const columns items = read(index);
      values results;
      WF_UNROLL
      for (int i = 0; i < chunk_items; ++i) results[i] = formula.result(items[i]);
      if (Backward && has_residual()) results = plus_residual(results, index);
      out.write(index, pack_items<Item>(results));
    }
    out.finish_writing(has_row_);
  }

 private:
  using piece = row_piece<sizeof(Item)>;
  static constexpr int weight_arrays =
      !is_norm(Function) ? 0 : (Function == row_function::layer_norm && !Backward ? 2 : 1);
  static constexpr int weight_chunks = int{sizeof(Weight) / sizeof(Item)};
  static constexpr int residual_slot = Backward ? 2 : 1;

  WF_INLINE piece piece_of(const row_array& of, uintptr_t start, int slot) const {
    return {of, start, first_, items_, shared_ + slot * layout_.input_pitch, row_team::own_lanes()};
  }
  WF_INLINE piece in() const { return piece_of(arrays_.in, starts_.in, 0); }
  WF_INLINE piece gradient() const { return piece_of(arrays_.gradient, starts_.gradient, 1); }
  WF_INLINE piece residual() const {
    return piece_of(arrays_.residual, starts_.residual, residual_slot);
  }
  WF_INLINE bool has_residual() const {
    return Function == row_function::rms_norm && arrays_.residual.is_given();
  }

  WF_INLINE values unpack(int slot, int index) const {
    return unpack_items<Item, chunk_items>(shared_ + slot * layout_.input_pitch + index);
  }
  WF_INLINE values plus_residual(const values& x, int index) const {
    return sums_math<acc, chunk_items>::combine(x, unpack(residual_slot, index));
  }

  WF_INLINE bool brings_weights() const {
    return row_team::index() << layout_.lane_bits < hw::warp_size;
  }
  WF_INLINE const row_array& weight_array(int which) const {
    return which == 0 ? arrays_.weight : arrays_.bias;
  }
  WF_INLINE hw::chunk* shared_weights(int which) const {
    return hw::dynamic_shared() + layout_.weights_at + which * layout_.weight_pitch +
           row_team::piece() * layout_.piece_pitch * weight_chunks;
  }
  WF_INLINE row_piece<sizeof(Weight)> weight_piece(int which) const {
    const row_array& of = weight_array(which);
    return {
        of, of.address, first_, items_, shared_weights(which), {hw::lane_index(), hw::warp_size}};
  }
  WF_INLINE values weights_or(int which, int index, acc absent) const {
    if (which >= weight_arrays || !weight_array(which).is_given()) {
      return sums_math<acc, chunk_items>::lift(absent);
    }
    return unpack_items<Weight, chunk_items>(shared_weights(which) + index * weight_chunks);
  }

  const row_arrays& arrays_;
  const row_layout& layout_;
  hw::chunk* shared_;
  row_starts starts_{};
  int64_t first_ = 0;
  int items_ = 0;
  bool has_row_ = false;
};

}  // namespace warpfold::detail
