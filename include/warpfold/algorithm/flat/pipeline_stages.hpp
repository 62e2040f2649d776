// The shared memory of a pipelined block: a ring of stages, each with room for one tile.
#pragma once

#include <warpfold/hw/mailbox.hpp>
#include <warpfold/tile/totals.hpp>

namespace warpfold::detail {

/// Two for each piece, one that loads, and one for each stage that looks ahead.
WF_HOST_DEVICE constexpr int pipeline_warps(int pieces, int stages) {
  return 2 * pieces + 1 + stages;
}

/// A thread of so large a block has too few registers for a wider value.
constexpr size_t max_pipelined_value_bytes = 32;

/// Whether an array of such items can be copied in bulk and scanned in stages.
WF_HOST_DEVICE constexpr bool suits_pipeline(size_t input_bytes, size_t widest_bytes,
                                             size_t value_bytes) {
  return run_items_for(widest_bytes) * input_bytes % hw::chunk_bytes == 0 &&
         value_bytes <= max_pipelined_value_bytes;
}

/// What the warps tell each other of a stage's tile, whose number is the ticket in `totals`.
template <class Value>
struct stage_state {
  hw::mailbox loaded, totalled, prefixed, stored;
  tile_totals<Value> totals;
  prefix<Value> base[max_tile_warps + 1];  ///< before each piece, and after the last
};

/// Room for a stage_state, and after it for a node of each run.
WF_HOST_DEVICE constexpr int state_bytes_for(size_t value_bytes) {
  return round_up(96 + 60 * int(value_bytes), hw::chunk_bytes);
}
WF_HOST_DEVICE constexpr int state_and_nodes_bytes(size_t value_bytes, int pieces) {
  return state_bytes_for(value_bytes) + pieces * hw::warp_size * int(value_bytes);
}

WF_HOST_DEVICE constexpr size_t bytes_of_stage(size_t widest_bytes, size_t value_bytes,
                                               int pieces) {
  return size_t(pieces) * buffer_bytes_for(widest_bytes) +
         state_and_nodes_bytes(value_bytes, pieces);
}

/// A warp's way round the ring. The windows of all the stages come first, and then their states.
template <class Value, size_t WidestBytes>
class ring_cursor {
 public:
  static_assert(sizeof(stage_state<Value>) <= state_bytes_for(sizeof(Value)));

  WF_INLINE ring_cursor(const tile_schedule& schedule, int first)
      : stages_(schedule.stages), pieces_(schedule.warps), stage_(first) {}

  WF_INLINE void advance() {
    if (++stage_ < stages_) return;
    stage_ = 0;
    ++round_;
  }

  /// For a warp that keeps to one stage.
  WF_INLINE void advance_a_round() { ++round_; }

  /// How many tiles the stage has had before this one.
  WF_INLINE uint32_t round() const { return round_; }

  WF_INLINE stage_state<Value>& state() const {
    return *reinterpret_cast<stage_state<Value>*>(state_bytes());
  }

  template <class Place>
  WF_INLINE Value& node(const Place& at) const {
    auto* const nodes = reinterpret_cast<Value*>(state_bytes() + state_bytes_for(sizeof(Value)));
    return nodes[at.warp * hw::warp_size + at.lane];
  }

  template <class Windows, class Place>
  WF_INLINE Windows windows(const Place& at) const {
    return Windows(reinterpret_cast<uint8_t*>(hw::dynamic_shared()) +
                   (stage_ * pieces_ + at.warp) * buffer_bytes_for(WidestBytes));
  }

 private:
  WF_INLINE uint8_t* state_bytes() const {
    return reinterpret_cast<uint8_t*>(hw::dynamic_shared()) +
           stages_ * pieces_ * buffer_bytes_for(WidestBytes) +
           stage_ * state_and_nodes_bytes(sizeof(Value), pieces_);
  }

  int stages_, pieces_, stage_;
  uint32_t round_ = 0;
};

}  // namespace warpfold::detail
