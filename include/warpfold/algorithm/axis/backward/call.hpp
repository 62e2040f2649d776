// A backward call with its types taken away, and its checks.
#pragma once

#include <warpfold/algorithm/axis/backward/segment_finder.hpp>
#include <warpfold/algorithm/axis/direct/plan.hpp>

namespace warpfold::detail {

/// Its arrays have the places of backward_operands. `is_reverse` is that of the forward call.
struct backward_call : formula_call {
  using formula_call::formula_call;

  strided marks;  ///< a scan's flags or keys, or the bin of each item of a reduction
  item_marks::meaning marks_are = item_marks::flags;
  bool is_exclusive = false;

  const strided& gradient() const { return arrays[backward_operands::gradient]; }
  bool has_bins() const { return bins >= 0; }
  bool is_divided() const { return offsets.is_given() || marks.is_given(); }

  item_marks marks_to_read() const {
    return {marks.address(), marks.byte_stride(0), int(marks.item_bytes), marks_are};
  }
  /// With no table yet.
  segment_finder finder() const { return {offsets_of(*this), nullptr, 0}; }
};

inline status check_marks(const backward_call& call) {
  const strided& marks = call.marks;
  if (marks.rank != 1 || marks.extents[0] != call.length()) {
    return failure(errc::invalid_argument, "%s have shape %s, but the axis has %" PRId64 " items",
                   marks.name, shape_text(marks).c_str(), call.length());
  }
  WF_DETAIL_TRY(check_view(marks));
  return check_views_apart(call.output(), marks);
}

/// All the checks that need no device.
inline status check_backward(backward_call& call) {
  call.offsets_must_span = true;  // or some items would get no gradient
  WF_DETAIL_TRY(check_lines(call));
  // An item reads the gradient of the next result.
  if (call.is_exclusive) WF_DETAIL_TRY(check_views_apart(call.output(), call.gradient()));
  if (call.segments() == 0 && !call.output().is_empty()) {
    return failure(errc::invalid_argument,
                   "there are no segments, but the axis has %" PRId64 " items", call.length());
  }
  return call.marks.is_given() ? check_marks(call) : status{};
}

inline status check_count(double count) {
  if (count < 0x1p31) return {};
  return invalid_argument("the input is more than one launch covers");
}

/// Rounded up, so that what follows in the workspace is aligned.
inline size_t in_whole_chunks(int64_t bytes) {
  return size_t(ceiling_of(bytes, hw::chunk_bytes) * hw::chunk_bytes);
}

/// `memory` is null in a call that is only rehearsed.
inline void* past(void* memory, int64_t bytes) {
  return hw::pointer_to<void, true>(reinterpret_cast<uintptr_t>(memory) + uintptr_t(bytes));
}

inline size_t table_bytes(const segment_finder& finder) {
  return finder.offsets.at == nullptr ? 0 : in_whole_chunks(4 * finder.table_size());
}

/// Gives the finder a table in that memory, if it has offsets.
template <class Backend>
status launch_table(Backend& on, segment_finder& finder, void* memory) {
  using kernel = segment_table_kernel;
  WF_DETAIL_TRY(check_count(double(finder.offsets.segments)));
  if (finder.offsets.at == nullptr) return {};
  finder.table = static_cast<uint32_t*>(memory);
  const kernel parts{finder, {}};
  const int64_t blocks =
      ceiling_of(parts.pages() + parts.bundles(), kernel::max_threads / hw::warp_size);
  offset_check check{{}, offset_check::share_of(finder.offsets.segments, blocks), true};
  WF_DETAIL_TRY(driver<Backend>::faults(on, check.faults));
  return driver<Backend>::launch(on, {unsigned(blocks), kernel::max_threads},
                                 kernel{finder, check});
}

}  // namespace warpfold::detail
