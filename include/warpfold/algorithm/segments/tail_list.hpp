// Lists the tails of a warp's piece by rank, a round at a time, so that neighbouring lanes can
// write neighbouring results.
#pragma once

#include <warpfold/group/lanes.hpp>

namespace warpfold::detail {

/// In a round a lane has up to Batch tails: every 32nd, from its own number on. Every lane of the
/// warp makes each call that is not const.
template <int RunItems, int Batch>
class tail_list {
 public:
  static constexpr int round_tails = Batch * hw::warp_size;
  using room = array<uint16_t, round_tails>;

  /// `tails` has a bit for each item of this thread's run, and `places` is shared by the warp.
  WF_INLINE tail_list(room& places, uint32_t tails, int lane)
      : places_(places), unlisted_(tails), lane_(lane), rank_(hw::set_bits(tails)) {
    WF_UNROLL
    for (int distance = 1; distance < hw::warp_size; distance *= 2) {
      const int below = lanes<>{lane}.from_below(rank_, distance);
      if (lane >= distance) rank_ += below;
    }
    left_ = lanes<>::from_lane(rank_, hw::warp_size - 1);
    rank_ -= hw::set_bits(tails);
    fill();
  }

  /// The tails in this round and all later ones.
  WF_INLINE int left() const { return left_; }
  WF_INLINE bool has(int turn) const { return turn * hw::warp_size < left_ - lane_; }
  /// Counted from the start of the piece.
  WF_INLINE unsigned place(int turn) const { return places_[turn * hw::warp_size + lane_]; }

  WF_INLINE bool next_round() {
    left_ -= round_tails;
    rank_ -= round_tails;
    if (left_ <= 0) return false;
    hw::sync_warp();
    fill();
    return true;
  }

 private:
  WF_INLINE void fill() {
    WF_NO_UNROLL
    for (; unlisted_ != 0 && rank_ < round_tails; unlisted_ &= unlisted_ - 1) {
      places_[rank_++] = uint16_t(lane_ * RunItems + hw::lowest_bit(unlisted_));
    }
    hw::sync_warp();
  }

  room& places_;
  uint32_t unlisted_;
  int lane_, rank_, left_;
};

}  // namespace warpfold::detail
