// A thread's place among the teams of a row kernel, and the tree over a row's sections.
//
// The sizes of a team are known only at run time, so that one kernel serves every width.
#pragma once

#include <warpfold/algorithm/rows/transfer.hpp>
#include <warpfold/group/range.hpp>
#include <warpfold/hw/mailbox.hpp>

namespace warpfold::detail {

/// The block is (lanes, sections, teams), and the grid's x counts slices fastest.
class row_team {
 public:
  WF_INLINE explicit row_team(const row_layout& layout) : layout_(layout) {}

  static WF_INLINE int section() { return int(hw::thread_index().y); }
  static WF_INLINE int index() { return int(hw::thread_index().z); }
  static WF_INLINE section_lanes own_lanes() {
    return {int(hw::thread_index().x), int(hw::block_extent().x)};
  }
  static WF_INLINE bool leads_row() {
    return hw::block_in_cluster() + section() + own_lanes().rank == 0;
  }
  WF_INLINE int section_in_block() const { return index() * layout_.sections + section(); }
  WF_INLINE int rank_in_band() const { return index() & ((1 << layout_.band_bits) - 1); }

  /// Which band of the grid this team is in.
  WF_INLINE int64_t band() const {
    unsigned cluster = hw::block_index().x;
    if (layout_.slices > 1) cluster /= unsigned(layout_.slices);
    return (int64_t{cluster} * layout_.teams + index()) >> layout_.band_bits;
  }

  WF_INLINE int64_t first_column(int round) const {
    const int in_round =
        (hw::block_in_cluster() * layout_.sections + section()) * layout_.section_items;
    return int64_t{round} * (layout_.slices * layout_.sections * layout_.section_items) +
           unsigned(in_round);
  }

  /// For every thread of the cluster, before the first total_of_round.
  WF_INLINE void open() const {
    if (layout_.slices == 1) return;
    if (leads_block()) {
      hw::open_mailbox(mailboxes());
      hw::open_mailbox(mailboxes() + 1);
    }
    hw::await_open_mailboxes();
  }

  /// The tree of a section's `whole` chunks and of the partial one after them, the rest.
  /// `total_of(index)` is asked for every chunk of a batch, even past the end. Every lane knows the
  /// rest's total already, so a batch that would have nothing else is skipped.
  template <class Math, class Total, class Value>
  WF_INLINE Value total_of_section(const Math& math, int whole, const Total& total_of,
                                   bool has_rest, const Value& of_rest) const {
    const section_lanes own = own_lanes();
    const lanes<batch_chunks> quad{own.rank & (batch_chunks - 1)};
    Value total = neutral<Math>();
    int batch = 0;
    int first = 0;
    WF_NO_UNROLL
    for (; first < whole; first += batch_chunks * own.count, ++batch) {
      array<Value, batch_chunks> totals;
      WF_UNROLL
      for (int i = 0; i < batch_chunks; ++i) totals[i] = total_of(first + i * own.count + own.rank);
      Value part = scatter_lanes(quad, math, totals, all_valid{})[0];
      part = across_lanes<batch_chunks>(math, part, own.count);
      part = reduce_members(quad, math, part, all_valid{});
      if (batch == 0 || batch == quad.rank) total = part;
    }
    if (has_rest && first == whole) {
      if (batch == 0 || batch == quad.rank) total = of_rest;
      ++batch;
    }
    if (batch <= 1) return total;
    return reduce_members(quad, math, padded<Math>(total, quad.rank < batch), all_valid{});
  }

  /// For every thread of the cluster: the tree of the totals of the row's sections in this round.
  /// Two sets of slots take turns, so that each step needs one barrier.
  template <class Math, class Value>
  WF_INLINE Value total_of_round(const Math& math, Value total) {
    if (layout_.sections == 1 && layout_.slices == 1) return total;
    auto* const of_section = reinterpret_cast<Value*>(hw::dynamic_shared() + layout_.totals_at +
                                                      turn_ % 2 * layout_.totals_pitch);
    const uint32_t turn = turn_++;
    const int lane = own_lanes().rank;
    if (lane == 0) of_section[section_in_block()] = total;
    hw::sync_block();
    total = total_of_slots(math, of_section + index() * layout_.sections, layout_.sections);
    if (layout_.slices == 1) return total;

    Value* const of_slice =
        of_section + layout_.teams * layout_.sections + index() * layout_.slices;
    hw::mailbox* const box = mailboxes() + turn % 2;
    if (leads_block())
      hw::announce_delivery(box, layout_.teams * layout_.slices * int{sizeof total});
    if (section() == 0 && lane < layout_.slices) {
      const auto words = detail::bit_cast<words_of<Value>>(total);
      auto* const slot = reinterpret_cast<uint32_t*>(of_slice + hw::block_in_cluster());
      WF_UNROLL
      for (int i = 0; i < words.size(); ++i) hw::send_word(lane, slot + i, box, words[i]);
    }
    hw::await_words(box, turn / 2);
    hw::sync_warp();
    return total_of_slots(math, of_slice, layout_.slices);
  }

 private:
  WF_INLINE bool leads_block() const { return section_in_block() + own_lanes().rank == 0; }
  WF_INLINE hw::mailbox* mailboxes() const {
    return reinterpret_cast<hw::mailbox*>(hw::dynamic_shared() + layout_.mailboxes_at);
  }

  /// The steps of a butterfly from `First` lanes up to at least `width`.
  template <int First, class Math, class Value>
  static WF_INLINE Value across_lanes(const Math& math, Value x, int width) {
    WF_UNROLL
    for (int half = First; half < hw::warp_size; half *= 2) {
      if (half >= width) break;
      x = math.combine(x, lanes<>{0}.from_across(x, half));
    }
    return x;
  }

  template <class Math, class Value>
  static WF_INLINE Value total_of_slots(const Math& math, const Value* slots, int count) {
    const int mine = own_lanes().rank & ((1 << hw::highest_bit(uint32_t(2 * count - 1))) - 1);
    Value total = neutral<Math>();
    if (mine < count) total = slots[mine];
    return across_lanes<1>(math, total, count);
  }

  const row_layout& layout_;
  uint32_t turn_ = 0;
};

}  // namespace warpfold::detail
