// The checks on a call with segments, made before anything is written.
#pragma once

#include <warpfold/runtime/arrays/regions.hpp>
#include <warpfold/tile/offset_list.hpp>

namespace warpfold::detail {

template <class Offset>
offset_list list_of(const offsets_option<Offset>& given, int64_t length, bool is_reverse) {
  const offset_format format = sizeof(Offset) == 8         ? offset_format::int64
                               : is_signed_integer<Offset> ? offset_format::int32
                                                           : offset_format::uint32;
  return {given.at, given.segments, length, format, is_reverse};
}

inline status check_segment_count(const offset_list& offsets) {
  // Far more than memory holds, and small enough that no sum of steps can overflow.
  constexpr int64_t most = int64_t{1} << 60;
  if (offsets.segments < 0) {
    return invalid_argument("the number of segments is negative: " +
                            std::to_string(offsets.segments));
  }
  if (offsets.segments > most || offsets.length > most) {
    return invalid_argument("the length and the number of segments must each be at most 2^60");
  }
  return {};
}

/// With no segments, the one offset is not read.
inline region offsets_region(const offset_list& offsets) {
  return {"the array of offsets", offsets.at,
          offsets.segments > 0 ? size_t(offsets.segments) + 1 : 0, offsets.offset_bytes(),
          offsets.offset_bytes()};
}

/// Where a call with segments reads and writes. `marks` are its offsets, flags or keys.
struct segment_regions {
  region input, marks, init, count, output;
  region segment_count{"the segment count"}, segment_keys{"the output for the keys"};
};

/// Only a scan may work in place, and only on its items: a block reads the flag or the key next to
/// its own, which another block could have overwritten.
template <class Backend>
status check_segment_regions(Backend& on, const segment_regions& at, bool is_scan) {
  WF_DETAIL_TRY(check_regions(
      on, {at.input, at.marks, at.init, at.count, at.output, at.segment_count, at.segment_keys}));
  WF_DETAIL_TRY(check_apart(at.output, {at.marks, at.init, at.count}));
  if (is_scan) return check_in_place_or_apart(at.input, at.output);
  WF_DETAIL_TRY(check_apart(at.output, {at.input, at.segment_count, at.segment_keys}));
  WF_DETAIL_TRY(check_apart(at.segment_count, {at.input, at.marks, at.init, at.count}));
  return check_apart(at.segment_keys, {at.input, at.marks, at.init, at.count, at.segment_count});
}

}  // namespace warpfold::detail
