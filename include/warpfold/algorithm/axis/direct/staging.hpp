// Passes a warp's items through shared memory, where its lanes would each touch another sector.
//
// The bytes keep their order and their place in a chunk. So they move in whole chunks at any
// alignment, and all that changes for a lane is the origin of the array.
#pragma once

#include <warpfold/algorithm/axis/direct/bundle.hpp>
#include <warpfold/algorithm/axis/direct/schedule.hpp>
#include <warpfold/group/lanes.hpp>

namespace warpfold::detail {

/// The bytes of one array that hold a warp's items. Every call is for the whole warp.
template <class Form, int K>
class staged_span {
 public:
  /// If the span fits its buffer, moves the bundle there, and starts to load an input.
  WF_INLINE void begin(const warp_buffers& buffers, bundle<Form>& own, int first, int items) {
    const unsigned busy = hw::ballot(hw::all_lanes, items != 0);
    if (!is_in(buffers.arrays, K) || busy == 0) return;
    const uintptr_t one_end = own.address_of(K, first);
    const uintptr_t other_end = own.address_of(K, first + items - 1);
    const uintptr_t low = lesser(one_end, other_end);
    const uintptr_t high =
        greater(one_end, other_end) + uintptr_t((own.lines - 1) * own.line_bytes(K)) + item_bytes;
    low_ = lanes<>::from_lane(low, hw::lowest_bit(busy));
    const auto reach = uint32_t(low < low_ ? ~0U : lesser<uintptr_t>(high - low_, ~0U));
    const uint32_t bytes = over_lanes<operation::maximum>(items != 0 ? reach : 0);
    if (bytes > buffers.bytes[K]) return;
    // An output's span must hold nothing but this warp's results.
    if (!is_input && over_lanes<operation::sum>(items * own.lines * item_bytes) != bytes) return;

    bytes_ = bytes;
    const uint32_t warp = hw::thread_index().x / hw::warp_size;
    place_ = warp * buffers.warp_bytes + buffers.first[K] + uint32_t(low_ % hw::chunk_bytes);
    own.origins[K] += reinterpret_cast<uintptr_t>(buffer()) - low_;
    if constexpr (is_input) copy();
  }

  WF_INLINE void finish() const {
    if constexpr (!is_input) copy();
  }

 private:
  static constexpr bool is_input = is_in(Form::sizes.inputs, K);
  static constexpr uint32_t item_bytes = Form::sizes.item_bytes[K];

  template <operation Which>
  static WF_INLINE uint32_t over_lanes(uint32_t x) {
    return reduce_members(lanes<>{hw::lane_index()}, plain_math<Which, uint32_t>{}, x, all_valid{});
  }

  WF_INLINE uint8_t* buffer() const {
    return reinterpret_cast<uint8_t*>(hw::dynamic_shared()) + place_;
  }

  /// Half of the lanes take a byte before the first whole chunk, and half one after the last.
  WF_INLINE void copy() const {
    if (bytes_ == 0) return;
    constexpr uint32_t chunk = hw::chunk_bytes;
    const auto lane = uint32_t(hw::lane_index());
    const uint32_t head = lesser((0 - place_) % chunk, bytes_);
    const uint32_t tail = bytes_ - (bytes_ - head) % chunk;
    WF_NO_UNROLL
    for (uint32_t at = head + lane * chunk; at < tail; at += hw::warp_size * chunk) {
      auto* const shared = reinterpret_cast<hw::chunk*>(buffer() + at);
      if constexpr (is_input) {
        hw::copy_async(shared, hw::global_pointer<const hw::chunk>(low_ + at));
      } else {
        hw::chunk results;
        hw::load(results, shared);
        detail::store_item<hw::chunk>(low_ + at, results);
      }
    }
    const uint32_t at = lane < chunk ? lane : tail + lane - chunk;
    if (at >= (lane < chunk ? head : bytes_)) return;
    if constexpr (is_input) {
      buffer()[at] = load_item<uint8_t>(low_ + at);
    } else {
      detail::store_item<uint8_t>(low_ + at, buffer()[at]);
    }
  }

  uintptr_t low_ = 0;
  uint32_t bytes_ = 0, place_ = 0;
};

template <class Form, class Arrays>
class warp_staging;

template <class Form, int... K>
// NOLINTNEXTLINE(misc-multiple-inheritance): a span for each array
class warp_staging<Form, operand_list<K...>> : staged_span<Form, K>... {
 public:
  WF_INLINE void begin(const warp_buffers& buffers, [[maybe_unused]] bundle<Form>& own,
                       [[maybe_unused]] int first, [[maybe_unused]] int items) {
    if (sizeof...(K) == 0 || buffers.arrays == 0) return;
    (staged_span<Form, K>::begin(buffers, own, first, items), ...);
    hw::wait_for_copies();
    hw::sync_warp();
  }

  WF_INLINE void finish(const warp_buffers& buffers) const {
    if (sizeof...(K) == 0 || (buffers.arrays & Form::sizes.outputs) == 0) return;
    hw::sync_warp();
    (staged_span<Form, K>::finish(), ...);
  }
};

}  // namespace warpfold::detail
