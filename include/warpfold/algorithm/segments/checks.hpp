// A call's offsets, and the checks that the host can make on them.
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

}  // namespace warpfold::detail
