// How the boxes of a sequence pass their totals to each other.
//
// Each line has levels of totals on the board, as a flat array has (tile/totals.hpp). But a box may
// hold many lines, and reading every level for each would cost more than scanning them. So a box
// that ends a group also publishes the prefix after it, and the next group starts from that. It
// takes that prefix from the end of a larger group, so the chain is no longer than there are
// levels.
//
// The flat walk cannot serve here. It gives each level a warp and keeps 32 totals in shared memory,
// while a box may have hundreds of lines, each with only a few lanes.
#pragma once

#include <warpfold/algorithm/axis/box.hpp>
#include <warpfold/order/lane_nodes.hpp>
#include <warpfold/tile/board.hpp>

namespace warpfold::detail {

/// Every call is for a whole warp.
template <class Math>
class line_exchange {
 public:
  using value = typename Math::value;

  WF_INLINE line_exchange(const line_schedule& schedule, const box& at, int line,
                          line_lanes members)
      : board_(schedule.board),
        levels_(schedule.levels),
        lanes_(members),
        number_(at.number),
        first_box_(uint32_t(at.sequence_first() >> at.bits(along_axis))),
        first_slot_(first_slot_of(levels_, size_t(at.line_number(line)))),
        has_line_(at.has_line(line)),
        ends_sequence_(at.ends_sequence) {}

  /// As board_slot::prefetch.
  WF_INLINE void prefetch() const {
    if (publishes()) slot(total_at(0, number_)).prefetch();
  }

  /// For a reduction. In the sequence's last box, turns that box's total into the sequence's.
  WF_INLINE value total_so_far(const Math& math, value own, uint64_t epoch) const {
    climb(math, own, epoch, ends_sequence_);
    return own;
  }

  /// For a scan.
  WF_INLINE end_prefixes<value> ends(const Math& math, value own, uint64_t epoch,
                                     const prefix<value>& start) const {
    const int own_level = climb(math, own, epoch, false);
    const int top = greater(own_level, int(levels_.direct_bits));
    end_prefixes<value> box{start,
                            own};  // the total stands in for the prefix until its level comes
    WF_NO_UNROLL
    for (int level = top; level >= 0; level -= fan_in_bits()) {
      const int earlier = digit(level);
      const uint32_t group_first = (number_ >> level) - earlier;
      const bool follows_group = level == top && group_first != 0;
      // The last lane never has a total to wait for.
      const bool takes_prefix = follows_group && lanes_.is_last();
      const value read = await(takes_prefix || lanes_.rank < earlier,
                               takes_prefix ? prefix_before(group_first << level)
                                            : total_at(level, group_first + lanes_.rank),
                               epoch, box.after);
      if (follows_group) box.before = {lanes_.from_last(read), false};

      const auto valid =
          valid_unless_plain<Math>(has_line_ ? earlier + int{level == own_level} : 0);
      const value node = lane_nodes(math, lanes_.rank, read, valid, lanes_.width);
      const value after = lane_prefixes(math, lanes_.rank, box.before, node, valid, lanes_.width);
      if (earlier != 0) box.before = {lanes_.from(after, earlier - 1), false};
      if (level != own_level) continue;
      box.after = lanes_.from(after, earlier);
      if (level != 0 && publishes()) slot(prefix_before(number_ + 1)).publish(box.after, epoch);
    }
    return box;
  }

  /// For a scan of float sums, which can use no prefix and so reads every level. It lists the total
  /// of a block of boxes for each set bit of this box's number, the smallest first.
  WF_INLINE void list_earlier(const Math& math, value own, uint64_t epoch, value* list) const {
    if (publishes()) slot(total_at(0, number_)).publish(own, epoch);
    bool ends_group = true;
    WF_NO_UNROLL
    for (int level = 0; uint64_t{number_} >> level != 0; level += fan_in_bits()) {
      const int earlier = digit(level);
      ends_group = ends_group && earlier + 1 == 1 << fan_in_bits();
      if (earlier == 0) continue;
      const value read =
          await(lanes_.rank < earlier, total_at(level, (number_ >> level) - earlier + lanes_.rank),
                epoch, own);
      const value node = lane_nodes(math, lanes_.rank, read, all_valid{}, lanes_.width);
      const int bit = hw::lowest_bit(lanes_.rank + 1);
      if (has_line_ && (lanes_.rank + 1) >> bit == earlier >> bit) {
        list[hw::set_bits(number_ & ((1U << (level + bit)) - 1))] = node;
      }
      if (!ends_group) continue;
      own = lanes_.from(node, earlier);
      const int above = level + fan_in_bits();
      if (publishes()) slot(total_at(above, number_ >> above)).publish(own, epoch);
    }
  }

 private:
  static WF_INLINE size_t first_slot_of(const line_levels& levels, size_t line) {
    const uint32_t among_them = uint32_t(line) & ((1U << levels.together_bits) - 1);
    return (line - among_them) * levels.slots + among_them;
  }

  WF_INLINE bool publishes() const { return lanes_.is_last() && has_line_ && !ends_sequence_; }
  WF_INLINE int fan_in_bits() const { return int(levels_.fan_in_bits); }

  /// A level is named by the bits of a box's number that lie below it.
  WF_INLINE int digit(int level) const {
    return int(number_ >> level) & ((1 << fan_in_bits()) - 1);
  }

  /// Only whole boxes publish, so slots by position keep the segments of a line apart.
  WF_INLINE uint32_t total_at(int level, uint32_t index) const {
    index += first_box_ >> level;
    WF_NO_UNROLL
    for (int below = 0; below < level; below += fan_in_bits())
      index += levels_.whole_boxes >> below;
    return index;
  }
  /// `number` is that of a box that starts a group, and not the first.
  WF_INLINE uint32_t prefix_before(uint32_t number) const {
    return levels_.first_prefix + ((first_box_ + number) >> fan_in_bits()) - 1;
  }
  WF_INLINE board_slot<value> slot(uint32_t index) const {
    return {board_, first_slot_ + (size_t{index} << levels_.together_bits)};
  }

  WF_INLINE value await(bool wanted, uint32_t index, uint64_t epoch, value otherwise) const {
    if (wanted && has_line_) otherwise = slot(index).await(epoch);
    hw::sync_warp();
    return otherwise;
  }

  /// Publishes `own`, and then the total of each group that it ends, which `own` becomes. Returns
  /// the level at which that stops.
  WF_INLINE int climb(const Math& math, value& own, uint64_t epoch, bool to_the_top) const {
    WF_NO_UNROLL
    for (int level = 0;; level += fan_in_bits()) {
      const auto index = uint32_t(uint64_t{number_} >> level);
      if (index == 0 && to_the_top) return level;
      const uint32_t own_slot = total_at(level, index);
      if (publishes()) slot(own_slot).publish(own, epoch);
      const int earlier = digit(level);
      if (!to_the_top && earlier + 1 != 1 << fan_in_bits()) return level;
      const value read = await(lanes_.rank < earlier, own_slot - earlier + lanes_.rank, epoch, own);
      own = lanes_.from_last(
          lane_nodes(math, lanes_.rank, read, has_line_ ? earlier + 1 : 0, lanes_.width));
    }
  }

  board_memory board_;
  const line_levels& levels_;
  line_lanes lanes_;
  uint32_t number_, first_box_;
  size_t first_slot_;
  bool has_line_, ends_sequence_;
};

}  // namespace warpfold::detail
