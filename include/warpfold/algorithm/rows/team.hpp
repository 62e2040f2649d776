// A thread's place among the teams of a row kernel, and the tree over a row's sections.
//
// The sizes of a team are known only at run time, so that one kernel serves every width.
#pragma once

#include <warpfold/algorithm/rows/transfer.hpp>
#include <warpfold/group/range.hpp>
#include <warpfold/hw/mailbox.hpp>

namespace warpfold::detail {

/// The block is (lanes, sections, teams), and the grid's x counts slices or pieces fastest.
class row_team {
 public:
  /// A grid of clusters does not go backward.
  WF_INLINE row_team(const row_layout& layout, bool may_be_spread, bool goes_backward = false)
      : layout_(layout),
        pieces_(may_be_spread ? layout.pieces : 1),
        block_(goes_backward ? hw::grid_extent().x - 1 - hw::block_index().x
                             : hw::block_index().x) {}

  static WF_INLINE int section() { return int(hw::thread_index().y); }
  static WF_INLINE int index() { return int(hw::thread_index().z); }
  static WF_INLINE section_lanes own_lanes() {
    return {int(hw::thread_index().x), int(hw::block_extent().x)};
  }
  static WF_INLINE bool leads_team() { return section() + own_lanes().rank == 0; }
  WF_INLINE int piece() const { return int(block_ % unsigned(pieces_)); }
  WF_INLINE bool leads_row() const { return leads_team() && hw::block_in_cluster() + piece() == 0; }
  WF_INLINE int section_in_block() const { return index() * layout_.sections + section(); }
  WF_INLINE int rank_in_band() const { return index() & ((1 << layout_.band_bits) - 1); }

  /// Which band of the grid this team is in.
  WF_INLINE int64_t band() const {
    unsigned cluster = block_;
    if (layout_.slices * pieces_ > 1) cluster /= unsigned(layout_.slices * pieces_);
    return (int64_t{cluster} * layout_.teams + index()) >> layout_.band_bits;
  }

  WF_INLINE int64_t first_column(int round) const {
    const int in_round =
        (hw::block_in_cluster() * layout_.sections + section()) * layout_.section_items;
    return (int64_t{piece()} * layout_.rounds + round) *
               (layout_.slices * layout_.sections * layout_.section_items) +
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
  template <bool Unrolled, class Math, class Total, class Value>
  WF_INLINE Value total_of_section(const Math& math, int whole, const Total& total_of,
                                   bool has_rest, const Value& of_rest) const {
    [[maybe_unused]] constexpr int unrolled = Unrolled ? batch_chunks : 1;
    const section_lanes own = own_lanes();
    const lanes<batch_chunks> quad{own.rank & (batch_chunks - 1)};
    Value total = neutral<Math>();
    int batch = 0;
    int first = 0;
    WF_NO_UNROLL
    for (; first < whole; first += batch_chunks * own.count, ++batch) {
      array<Value, batch_chunks> totals{};
      WF_UNROLL_BY(unrolled)
      for (int i = 0; i < batch_chunks; ++i) {
        totals = {{totals[1], totals[2], totals[3], total_of(first + i * own.count + own.rank)}};
      }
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

  /// The same where a lane has `batch_chunks` consecutive chunks of each batch, which
  /// `total_of(first)` totals. It is asked only where the section has one of them.
  template <class Math, class Total>
  static WF_INLINE auto total_of_runs(const Math& math, int chunks, const Total& total_of) {
    const section_lanes own = own_lanes();
    const int batch = batch_chunks * own.count;
    array<typename Math::value, max_section_batches> totals;
    WF_UNROLL
    for (auto& each : totals.at) each = neutral<Math>();
    WF_NO_UNROLL
    for (int i = 0, first = batch_chunks * own.rank; first < chunks; ++i, first += batch) {
      const auto total = total_of(first);
      WF_UNROLL
      for (int j = 0; j < totals.size(); ++j) totals[j] = detail::choose(i == j, total, totals[j]);
    }
    hw::sync_warp();
    if (chunks <= batch) return total_of_lanes(math, totals[0]);
    const lanes<max_section_batches> quad{own.rank % max_section_batches};
    const auto of_batch = across_lanes<max_section_batches>(
        math, scatter_lanes(quad, math, totals, all_valid{})[0], own.count);
    return across_lanes<1>(math, of_batch, max_section_batches);
  }

  template <class Math, class Value>
  static WF_INLINE Value total_of_lanes(const Math& math, const Value& x) {
    return across_lanes<1>(math, x, own_lanes().count);
  }

  /// For every thread of the cluster: the tree of the totals of the row's sections in this round.
  /// Two sets of slots take turns, so that each step needs one barrier.
  template <class Math, class Value>
  WF_INLINE Value total_of_round(const Math& math, Value total) {
    if (layout_.sections == 1 && layout_.slices == 1) return total;
    auto* const of_section = reinterpret_cast<Value*>(hw::dynamic_shared() + layout_.totals_at +
                                                      turn_ % 2 * layout_.totals_pitch);
    const uint32_t turn = turn_++;
    if (layout_.mails_sections) {
      const int count = layout_.slices * layout_.sections;
      Value* const of_row = of_section + index() * count;
      mail(total, of_row + hw::block_in_cluster() * layout_.sections + section(), true, count,
           turn);
      return total_of_many(math, of_row, count);
    }
    if (own_lanes().rank == 0) of_section[section_in_block()] = total;
    hw::sync_block();
    total = total_of_slots(math, of_section + index() * layout_.sections, layout_.sections);
    if (layout_.slices == 1) return total;

    Value* const of_slice =
        of_section + layout_.teams * layout_.sections + index() * layout_.slices;
    mail(total, of_slice + hw::block_in_cluster(), section() == 0, layout_.slices, turn);
    return total_of_slots(math, of_slice, layout_.slices);
  }

  /// The same for several Rows of a block's only team, where a lane has the totals of row
  /// `rank % Rows`. Only the one warp that `leads` gets the trees. A barrier must follow.
  template <int Rows, class Math, class Value>
  WF_INLINE Value totals_for_leader(const Math& math, Value total, bool leads) {
    if (layout_.sections == 1) return total;
    const int lane = own_lanes().rank;
    const uint32_t turn = turn_++;
    auto* const of_section = reinterpret_cast<Value*>(hw::dynamic_shared() + layout_.totals_at +
                                                      turn % 2 * layout_.totals_pitch);
    if (lane < Rows) of_section[section() * Rows + lane] = total;
    hw::sync_block();
    if (!leads) return total;
    total = total_of_slots<Rows>(math, of_section, layout_.sections);
    if (layout_.slices == 1) return total;

    Value* const of_slice = of_section + layout_.sections * Rows;
    hw::mailbox* const box = mailboxes() + turn % 2;
    if (lane == 0) hw::announce_delivery(box, layout_.slices * Rows * int{sizeof total});
    WF_NO_UNROLL
    for (int block = lane / Rows; block < layout_.slices; block += hw::warp_size / Rows) {
      send(total, block, of_slice + hw::block_in_cluster() * Rows + lane % Rows, box);
    }
    hw::await_words(box, turn / 2);
    hw::sync_warp();
    return total_of_slots<Rows>(math, of_slice, layout_.slices);
  }

  /// This section's share of the tree over the totals of a row's pieces.
  template <class Math, class Value>
  WF_INLINE Value share_of_pieces(const Math& math, const Value* of_piece) const {
    const int each = power_from(covering(pieces_, layout_.sections));
    const int first = lesser(section() * each, pieces_);
    return total_of_many(math, of_piece + first, lesser(each, pieces_ - first));
  }

  /// For every thread of the block. It is true for all that share a barrier with one that votes so.
  /// The last ballot shows the compiler that a warp's lanes stay together after a branch on it.
  WF_INLINE bool any(bool vote, bool needs_barrier) const {
    if (needs_barrier || (layout_.teams > 1 && layout_.sections * layout_.slices > 1)) {
      vote = hw::any_in_block(vote);
    }
    return hw::ballot(hw::all_lanes, vote) != 0;
  }

 private:
  static WF_INLINE int power_from(int count) {
    return 1 << hw::highest_bit(uint32_t(2 * count - 1));
  }

  /// Each sender puts its total in that slot of every block, and all wait for `count` a team.
  template <class Value>
  WF_INLINE void mail(const Value& total, Value* slot, bool sends, int count, uint32_t turn) const {
    hw::mailbox* const box = mailboxes() + turn % 2;
    if (leads_block()) hw::announce_delivery(box, layout_.teams * count * int{sizeof total});
    const int lane = own_lanes().rank;
    if (sends && lane < layout_.slices) send(total, lane, slot, box);
    hw::await_words(box, turn / 2);
    hw::sync_warp();
  }

  template <class Value>
  static WF_INLINE void send(const Value& total, int block, Value* slot, hw::mailbox* box) {
    const auto words = detail::bit_cast<words_of<Value>>(total);
    WF_UNROLL
    for (int i = 0; i < words.size(); ++i) {
      hw::send_word(block, reinterpret_cast<uint32_t*>(slot) + i, box, words[i]);
    }
  }

  WF_INLINE bool leads_block() const { return section_in_block() + own_lanes().rank == 0; }
  WF_INLINE hw::mailbox* mailboxes() const {
    return reinterpret_cast<hw::mailbox*>(hw::dynamic_shared() + layout_.mailboxes_at);
  }

  /// Rows take turns in the slots. A lane reads one of its row's, or two if it has too few lanes.
  template <int Rows = 1, class Math, class Value>
  static WF_INLINE Value total_of_slots(const Math& math, const Value* slots, int count) {
    const auto slot = [&](int i) {
      Value total = neutral<Math>();
      if (i < count) total = slots[i * Rows + own_lanes().rank % Rows];
      return total;
    };
    const int mine = own_lanes().rank / Rows;
    if (Rows > 1 && count > hw::warp_size / Rows) {
      return across_lanes<Rows>(math, math.combine(slot(2 * mine), slot(2 * mine + 1)),
                                hw::warp_size);
    }
    return across_lanes<Rows>(math, slot(mine & (power_from(count) - 1)), Rows * count);
  }

  /// For a whole warp, and up to max_gathered_totals.
  template <class Math, class Value>
  static WF_INLINE Value total_of_many(const Math& math, const Value* slots, int count) {
    const int each = power_from(greater(covering(count, hw::warp_size), 1));
    const int first = own_lanes().rank * each;
    const auto slot = [&](int i) {
      return first + i < count ? Value(slots[first + i]) : neutral<Math>();
    };
    const Value total = tree_total<max_gathered_totals / hw::warp_size>(math, each, slot);
    return across_lanes<1>(math, total, hw::warp_size);
  }

  const row_layout& layout_;
  int pieces_;
  unsigned block_;
  uint32_t turn_ = 0;
};

}  // namespace warpfold::detail
