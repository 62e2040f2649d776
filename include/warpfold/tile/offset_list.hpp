// A call's offsets, in the order that the call meets them and safe to use whatever they hold.
//
// Work is shared out along the "path": each segment's items, and then one step for its end. So a
// million empty segments weigh as much as a million items.
#pragma once

#include <warpfold/hw/bits.hpp>

namespace warpfold::detail {

enum class offset_format : uint8_t { int32, uint32, int64 };

/// A segment's steps on the path, from `begin` up to `end`.
struct segment_steps {
  int64_t segment, begin, end;
};

/// The one of `count` segments that has this item, if any has. The probes of a round load together.
template <class Index, class OffsetOf>
WF_INLINE uint32_t segment_at(Index index, uint32_t count, const OffsetOf& offset_of) {
  constexpr uint32_t ways = 8;
  uint32_t found = 0;
  WF_NO_UNROLL
  while (count > 1) {
    const uint32_t step = (count + ways - 1) / ways;
    uint32_t skipped = 0;
    WF_UNROLL
    for (uint32_t way = 1; way < ways; ++way) {
      const uint32_t probe = lesser(way * step, count - 1);
      if (offset_of(found + probe) <= index) skipped = probe;
    }
    found += skipped;
    count = lesser(step, count - skipped);
  }
  return found;
}

struct offset_list {
  const void* at;
  int64_t segments;
  int64_t length;  ///< of the items
  offset_format format;
  bool is_reverse;

  WF_INLINE size_t offset_bytes() const { return format == offset_format::int64 ? 8 : 4; }
  WF_INLINE int64_t steps() const { return length + segments; }

  WF_INLINE int64_t stored_at(int64_t index) const {
    if (format == offset_format::int64) return static_cast<const int64_t*>(at)[index];
    const int32_t word = static_cast<const int32_t*>(at)[index];
    return format == offset_format::int32 ? int64_t{word} : int64_t{uint32_t(word)};
  }

  /// The position at which a segment starts, or for `segments` the last one ends.
  WF_INLINE int64_t start_of(int64_t segment) const {
    const auto offset =
        clamped<int64_t>(stored_at(is_reverse ? segments - segment : segment), 0, length);
    return is_reverse ? length - offset : offset;
  }

  WF_INLINE int64_t result_index(int64_t segment) const {
    return is_reverse ? segments - 1 - segment : segment;
  }

  /// The segment that has this step. Before the first segment and after the last, it has no steps.
  ///
  /// The bounds are those that the search has passed, so all the steps between them get the same
  /// answer even if the offsets decrease. Blocks that wait for each other therefore always agree.
  WF_INLINE segment_steps find(int64_t step) const {
    segment_steps found{0, start_of(0), start_of(segments) + segments};
    found.end = greater(found.begin, found.end);
    if (step >= found.end) return {segments, found.end, found.end};
    if (step < found.begin) return {0, found.begin, found.begin};
    if (steps() >= int64_t{1} << 31) {
      return search<2>(step, found, [&](int64_t segment) { return start_of(segment); });
    }
    // Good offsets fit their low words here, and bad ones need only give every thread one answer.
    return search<8>(uint32_t(step), found, [&](uint32_t segment) {
      const uint32_t index = is_reverse ? uint32_t(segments) - segment : segment;
      const auto* const bytes = static_cast<const uint8_t*>(at);
      uint32_t word = 0;
      hw::load(word, bytes + uint64_t{index} * uint32_t(offset_bytes()));
      word = lesser(word, uint32_t(length));
      return is_reverse ? uint32_t(length) - word : word;
    });
  }

 private:
  /// The probes of a round load together, since each round waits for memory.
  template <int Ways, class Index, class StartOf>
  WF_INLINE segment_steps search(Index step, const segment_steps& all, const StartOf& start) const {
    Index segment = 0;
    auto begin = Index(all.begin);
    auto end = Index(all.end);
    WF_NO_UNROLL
    for (auto past = Index(segments); past - segment > 1;) {
      const Index apart = (past - segment + Ways - 1) / Ways;
      Index probes[Ways - 1];
      Index begins[Ways - 1];
      WF_UNROLL
      for (int i = 0; i < Ways - 1; ++i) {
        probes[i] = lesser<Index>(segment + Index(i + 1) * apart, past - 1);
        begins[i] = start(probes[i]) + probes[i];
      }
      WF_UNROLL
      for (int i = 0; i < Ways - 1; ++i) {
        const bool is_open = probes[i] < past;
        const bool is_reached = begins[i] <= step;
        segment = is_open && is_reached ? probes[i] : segment;
        begin = is_open && is_reached ? greater(begin, begins[i]) : begin;
        past = is_open && !is_reached ? probes[i] : past;
        end = is_open && !is_reached ? lesser(end, begins[i]) : end;
      }
    }
    return {segment, begin, end};
  }
};

}  // namespace warpfold::detail
