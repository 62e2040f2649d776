// What offsets must satisfy, and the share of checking them that each block of a kernel takes.
#pragma once

#include <warpfold/tile/faults.hpp>
#include <warpfold/tile/offset_list.hpp>

namespace warpfold::detail {

/// `must_span` says that the segments must cover all the items.
WF_INLINE fault_kind fault_of_offset(const offset_list& offsets, int64_t index, bool must_span) {
  const int64_t offset = offsets.stored_at(index);
  const int64_t before = offsets.stored_at(greater<int64_t>(index - 1, 0));
  if (uint64_t(offset) > uint64_t(offsets.length)) return fault_kind::offset_outside;
  if (offset < before) return fault_kind::offset_decreases;
  if (must_span && index == 0 && offset != 0) return fault_kind::first_offset_not_zero;
  if (must_span && index == offsets.segments && offset != offsets.length) {
    return fault_kind::last_offset_not_length;
  }
  return fault_kind::none;
}

/// Among the offsets from `first` up to `end`, `step` apart.
WF_INLINE device_fault first_offset_fault(const offset_list& offsets, bool must_span, int64_t first,
                                          int64_t end, int step) {
  WF_NO_UNROLL
  for (int64_t index = first; index < end; index += step) {
    const fault_kind kind = fault_of_offset(offsets, index, must_span);
    if (kind != fault_kind::none) return device_fault::of(kind, index);
  }
  return {0};
}

/// For a kernel whose blocks do not read every offset anyway. Each checks an equal share of them.
struct offset_check {
  fault_sink faults;
  int64_t share;  ///< of each block
  bool must_span;

  static WF_HOST_DEVICE constexpr int64_t share_of(int64_t segments, int64_t blocks) {
    return segments / blocks + 1;
  }

  /// For the whole of a block with one dimension.
  WF_INLINE void run(const offset_list& offsets, uint32_t block) const {
    const int64_t begin = block * share;
    const int64_t first = begin + hw::thread_index().x;
    const int64_t end = lesser(begin + share, offsets.segments + 1);
    const auto step = int(hw::block_extent().x);
    const device_fault fault = first_offset_fault(offsets, must_span, first, end, step);
    if (fault.word != 0) faults.record(fault);
    hw::sync_warp();  // or ptxas would take every later shuffle as divergent
  }
};

}  // namespace warpfold::detail
