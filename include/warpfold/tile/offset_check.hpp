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

/// Each block checks an equal share of the offsets. It cannot check just those that it uses, since
/// which those are depends on offsets that may be wrong.
struct offset_check {
  fault_sink faults;
  int64_t share;  ///< of each block
  bool must_span;

  static WF_HOST_DEVICE constexpr int64_t share_of(int64_t segments, int64_t blocks) {
    return segments / blocks + 1;
  }

  /// For the whole of a block with one dimension. With HasMany, a quick pass comes first.
  template <bool HasMany = false>
  WF_INLINE void run(const offset_list& offsets, uint32_t block) const {
    const int64_t begin = block * share;
    const int64_t first = begin + hw::thread_index().x;
    const int64_t end = lesser(begin + share, offsets.segments + 1);
    const auto step = int(hw::block_extent().x);
    if (!HasMany || may_have_fault(offsets, first, end, step)) {
      const device_fault fault = first_offset_fault(offsets, must_span, first, end, step);
      if (fault.word != 0) faults.record(fault);
    }
    hw::sync_warp();  // or ptxas would take every later shuffle as divergent
  }

 private:
  static WF_INLINE bool may_have_fault(const offset_list& offsets, int64_t first, int64_t end,
                                       int step) {
    if (first == 0 || end > offsets.segments) return true;  // the outer offsets have more rules
    return offsets.format == offset_format::int64
               ? any_is_unordered<int64_t>(offsets, first, end, step)
               : any_is_unordered<int32_t>(offsets, first, end, step);
  }

  /// It never stops early, so that several loads are in flight.
  template <class Word>
  static WF_INLINE bool any_is_unordered(const offset_list& offsets, int64_t first, int64_t end,
                                         int step) {
    const auto* const words = static_cast<const Word*>(offsets.at);
    int found = 0;
    WF_UNROLL_BY(4)
    for (int64_t index = first; index < end; index += step) {
      const Word before = words[index - 1];
      const Word offset = words[index];
      found |= int{offset < before} | int{(before | offset) < 0} | int{offset > offsets.length};
    }
    return found != 0;
  }
};

}  // namespace warpfold::detail
