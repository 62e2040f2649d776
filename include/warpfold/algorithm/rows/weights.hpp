// One section of each input per column, which all the teams of a block share.
#pragma once

#include <warpfold/algorithm/rows/team.hpp>

namespace warpfold::detail {

/// There are up to two Arrays. They are read from a buffer in shared memory. Where that is scarce
/// and they are aligned, they are read from global memory instead.
template <int Arrays, class Item, class Weight, row_kernel_kind Kind>
class row_weights {
  static constexpr bool is_aligned = Kind == row_kernel_kind::aligned;

 public:
  static constexpr int chunk_items = hw::chunk_bytes / int{sizeof(Item)};
  using values = array<native_real<Item>, chunk_items>;

  WF_INLINE explicit row_weights(const row_job& job) : job_(job) {}

  WF_INLINE void go_to_column(int64_t first, int items) {
    first_ = first;
    items_ = items;
    WF_UNROLL
    for (int which = 0; which < Arrays; ++which) {
      // A plain cast: with hw::global_pointer here, nvcc 13.0 never finishes.
      const auto* const in_place = reinterpret_cast<const hw::chunk*>(  // NOLINT(*-no-int-to-ptr)
          array_of(which).origin + uintptr_t(first) * sizeof(Weight));
      sources_[which] = hw::keep_in_register(is_buffered() ? buffer(which) : in_place);
    }
  }

  /// Every thread of the block must call this, and then finish_loading.
  WF_INLINE void start_loading() const {
    WF_UNROLL_BY(unrolled)
    for (int which = 0; which < Arrays; ++which) {
      if (!loads()) break;
      if (array_of(which).is_given()) {
        section_of(which).start_loading();
      } else {
        fill(which);
      }
    }
  }

  /// After the wait for the copies.
  WF_INLINE void finish_loading() const {
    if constexpr (Arrays != 0) {
      WF_NO_UNROLL
      for (int which = 0; !is_aligned && which < Arrays && loads(); ++which) {
        if (array_of(which).is_given()) section_of(which).finish_loading();
      }
      if (!is_aligned || job_.layout.buffers_weights) hw::sync_block();
    }
  }

  WF_INLINE values read(int which, unsigned index) const {
    return unpack_items<Weight, chunk_items>(sources_[which] + index * chunks_a_chunk);
  }

 private:
  static constexpr int chunks_a_chunk = chunk_items * int{sizeof(Weight)} / hw::chunk_bytes;
  static constexpr int unrolled = is_aligned ? 2 : 1;

  WF_INLINE const row_array& array_of(int which) const {
    return which == 0 ? job_.operands.arrays[first_weight] : job_.operands.arrays[first_weight + 1];
  }
  WF_INLINE bool is_buffered() const {
    return job_.layout.buffers_weights || (!is_aligned && unsigned(items_) % chunk_items != 0);
  }
  /// Of the teams that share the weights, those in the first warp of each section load them.
  WF_INLINE bool loads() const {
    return is_buffered() && row_team::index() << job_.layout.lane_bits < hw::warp_size;
  }

  WF_INLINE hw::chunk* buffer(int which) const {
    const row_layout& layout = job_.layout;
    const int section = is_aligned || layout.buffers_weights ? row_team::section() : 0;
    return hw::dynamic_shared() + (layout.weights_at + which * layout.weight_pitch +
                                   section * layout.section_pitch * chunks_a_chunk);
  }
  WF_INLINE row_section<sizeof(Weight), Kind> section_of(int which) const {
    const row_array& of = array_of(which);
    return {of, of.origin, first_, items_, buffer(which), {hw::lane_index(), hw::warp_size}};
  }

  /// For an array that is not given.
  WF_INLINE void fill(int which) const {
    using all = sums_math<native_real<Item>, chunk_items / chunks_a_chunk>;
    const hw::chunk absent = pack_items<Weight>(all::lift(array_of(which).absent));
    const int chunks = covering(items_, chunk_items) * chunks_a_chunk;
    WF_NO_UNROLL
    for (int i = hw::lane_index(); i < chunks; i += hw::warp_size)
      hw::store(buffer(which) + i, absent);
  }

  const row_job& job_;
  const hw::chunk* sources_[2] = {};
  int64_t first_ = 0;
  int items_ = 0;
};

}  // namespace warpfold::detail
