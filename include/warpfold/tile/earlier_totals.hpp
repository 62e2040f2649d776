// What a scan of float sums adds to a thread's run in a tile: the totals of the blocks of lanes,
// pieces and tiles before it, and then init.
#pragma once

#include <warpfold/order/lane_nodes.hpp>
#include <warpfold/tile/job.hpp>
#include <warpfold/tile/totals.hpp>

namespace warpfold::detail {

/// Each warp's room for its list. A piece's number has up to Bits bits, and init takes a place.
template <class Sum, int Bits = 32 + log2_of(max_tile_warps)>
WF_INLINE Sum* room_for_totals(int warp) {
  struct alignas(hw::chunk_bytes) room {
    Sum at[Bits + 1];
  };
  return hw::static_shared<array<room, max_tile_warps>, void>()[warp].at;
}

/// The totals that are the same for a whole warp, whose every lane makes each call that is not
/// const. They are listed in shared memory with no gaps, since testing bits would cost a third as
/// much as the additions. Under the segmented operator the list ends at the first that has a head.
template <class Math>
class listed_totals {
 public:
  using sum = typename Math::value;

  WF_INLINE listed_totals(int lane, sum* room) : list_(room), end_(room), lane_(lane) {}

  template <class Value>
  WF_INLINE void append(const Value& total) {
    if (has_ended_) return;
    if (lane_ == 0) *end_ = sum_in(total);
    ++end_;
    has_ended_ = has_head(total);
  }

  /// One for each set bit of `units`, whose totals `blocks` has by level.
  template <class Value>
  WF_INLINE void append_blocks(const Value* blocks, uint32_t units) {
    if (has_ended_) return;
    if constexpr (is_since_head<Value>) {
      const uint32_t heads =
          hw::ballot(hw::all_lanes, (units >> lane_ & 1) != 0 && has_head(blocks[lane_]));
      units &= heads ^ (heads - 1);
      has_ended_ = heads != 0;
    }
    if ((units >> lane_ & 1) != 0) {
      end_[hw::set_bits(units & ((1U << lane_) - 1))] = sum_in(blocks[lane_]);
    }
    end_ += hw::set_bits(units);
  }

  /// All the pieces and tiles before this warp's, after exchange_totals under `math`.
  template <class BoardMath, class Value, class Place>
  WF_INLINE void append_tile(const BoardMath& math, const tile_totals<Value>& totals,
                             const Place& at) {
    append_pieces<1>(math, totals.piece, at.warp);
    append_blocks(totals.part, at.tile);
  }

  WF_INLINE void close(const prefix<sum>& start, bool lane_takes_none = false) {
    if (!start.is_empty) append(start.folded);
    if (lane_takes_none) end_ = list_;
    hw::sync_warp();
  }

  template <int N>
  WF_INLINE void operator()(array<sum, N>& trees) const {
    const sum* next = list_;
    constexpr int batch = clamped(int{hw::chunk_bytes / sizeof(sum)}, 1, 4);
    if constexpr (N > 1 && batch > 1) {
      WF_NO_UNROLL
      for (; next + batch <= end_; next += batch) {
        const auto totals = load_batch<batch>(next);
        WF_UNROLL
        for (int i = 0; i < batch; ++i) add_to_each(Math{}, totals[i], trees);
      }
    }
    WF_NO_UNROLL
    for (; next != end_; ++next) add_to_each(Math{}, sum(*next), trees);
  }

 private:
  template <int Size, class BoardMath, class Value>
  WF_INLINE void append_pieces(const BoardMath& math, const Value* pieces, int count) {
    if ((count & Size) != 0) {
      const auto piece = [&](int index) { return pieces[(count & -(2 * Size)) + index]; };
      append(tree_total<Size>(math, all_valid{}, piece));
    }
    if constexpr (2 * Size < max_tile_warps) append_pieces<2 * Size>(math, pieces, count);
  }

  template <int Count>
  static WF_INLINE array<sum, Count> load_batch(const sum* first) {
    hw::storage_of<array<sum, Count>> words;
    hw::load(words[0], first);
    return detail::bit_cast<array<sum, Count>>(words);
  }

  sum *list_, *end_;
  int lane_;
  bool has_ended_ = false;
};

/// The lanes' totals, which are in registers, and then the list.
template <class Math>
class earlier_totals : public listed_totals<Math> {
 public:
  using sum = typename Math::value;

  template <class Node>
  WF_INLINE earlier_totals(int lane, const Node& node, sum* room)
      : listed_totals<Math>(lane, room), lanes_(lane, node) {}

  WF_INLINE void close(const prefix<sum>& start) {
    listed_totals<Math>::close(start, lanes_.has_head());
  }

  template <int N>
  WF_INLINE void operator()(array<sum, N>& trees) const {
    lanes_(trees);
    listed_totals<Math>::operator()(trees);
  }

 private:
  earlier_lanes<Math> lanes_;
};

/// An `earlier` of scan_monotone, followed by a sequence's further inits if it has any.
template <class Earlier, class Sequence>
struct with_further_inits {
  const Earlier& earlier;
  const Sequence& items;

  template <class Trees>
  WF_INLINE void operator()(Trees& trees) const {
    earlier(trees);
    if constexpr (is_stored_list<decltype(Sequence::init)>) {
      WF_NO_UNROLL
      for (int i = 1; i < items.init.count; ++i) {
        add_to_each(items.math, Sequence::math_type::lift(items.init.at[i]), trees);
      }
    }
  }
};

}  // namespace warpfold::detail
