// How a thread of a direct kernel finds its bundle and its part of a sequence, and what it does at
// the sequence's two ends.
#pragma once

#include <warpfold/algorithm/axis/direct/walk.hpp>
#include <warpfold/order/lanes.hpp>

namespace warpfold::detail {

struct thread_part {
  bool is_tail;
  bool has_slot = false;
  uint32_t number = 0;  ///< in its sequence
  uint32_t slot = 0;    ///< on the board, which for a tail is where its node would be
  uint32_t first = 0;
  int items = 0;
};

/// A block's dealings with the board's header. All its threads make each call, in this order.
class block_on_board {
 public:
  WF_INLINE explicit block_on_board(const direct_schedule& schedule)
      : board_(schedule.board),
        number_(claim_block(board_, schedule.by_ticket != 0, shared().ticket)) {
    if (keeps_epoch()) shared().epoch.start_reading(board_);
  }

  WF_INLINE uint32_t number() const { return number_; }

  WF_INLINE const shared_epoch& await_epoch() {
    if (board_.exists()) {
      hw::wait_for_copies();
      hw::sync_block();
      if (keeps_epoch()) arrivals_ = count_in(board_);
    }
    return shared().epoch;
  }

  WF_INLINE void leave() const {
    if (keeps_epoch() && arrivals_ + 1 == hw::grid_extent().x) {
      retire_epoch(board_, shared().epoch.get());
    }
  }

 private:
  struct shared_state {
    shared_epoch epoch;
    uint32_t ticket;
  };

  static WF_INLINE shared_state& shared() { return hw::static_shared<shared_state, void>(); }
  WF_INLINE bool keeps_epoch() const { return hw::thread_index().x == 0 && board_.exists(); }

  const board_memory& board_;
  uint32_t number_, arrivals_ = 0;
};

template <class Form, int Lines>
struct direct_parts {
  using formula = typename Form::formula;
  using value = typename Form::value;
  using math = bundle_math<Form, Lines>;
  using values = typename math::value;
  static constexpr bool is_scan = Form::kind != line_kind::reduce;

  const direct_job<formula>& job;

  /// False for a spare thread. Only that many `lanes` of each warp have a number.
  WF_INLINE bool find_thread(uint32_t block, uint32_t lanes, uint32_t threads,
                             uint32_t& number) const {
    const uint32_t lane = hw::thread_index().x % hw::warp_size;
    number = (block * direct_warps + hw::thread_index().x / hw::warp_size) * lanes + lane;
    return lane < lanes && number < threads;
  }

  WF_INLINE void enter_bundle(bundle<Form>& own, uint32_t beside, uint32_t rest) const {
    const direct_schedule& schedule = job.schedule;
    rest = rest * schedule.abreast.by + beside;
    uint32_t line = schedule.across[0].split(rest);
    own.lines = 1;
    if constexpr (Lines > 1) {
      const uint32_t among_them = schedule.interleaved.split(line);
      line = line * own.apart * schedule.bundle_lines + among_them;
      const uint32_t lines_left = uint32_t(schedule.lines.extents[0]) - line + own.apart - 1;
      own.lines = int(lesser(schedule.bundle_lines, schedule.interleaved.quotient(lines_left)));
    }
    own.enter(line, rest);
  }

  /// A spare thread's bundle has no lines.
  WF_INLINE thread_part find_part(uint32_t block, bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    const bool is_tail = block >= schedule.part_blocks;
    if (is_tail) block -= schedule.part_blocks;
    uint32_t number = 0;
    if (!find_thread(block, is_tail ? schedule.tail_lanes : hw::warp_size,
                     is_tail ? schedule.tail_threads : schedule.part_threads, number)) {
      return {is_tail};
    }
    return part_numbered(is_tail, number, own);
  }

  /// The tails have numbers of their own.
  WF_INLINE thread_part part_numbered(bool is_tail, uint32_t rest, bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    const line_set& set = schedule.lines;
    thread_part mine{is_tail};
    const uint32_t beside = schedule.abreast.split(rest);
    const int bits = schedule.part_bits;
    uint32_t window = 0;
    uint32_t begin = 0;
    auto end = uint32_t(set.length);
    if (!mine.is_tail) window = schedule.windows.split(rest);
    const uint32_t end_of_window = (window + 1) << bits;
    if (set.has_offsets()) {
      own.segment = mine.is_tail ? schedule.segments.split(rest) : segment_at(end_of_window - 1);
      read_offsets(own.segment, mine.is_tail && (beside | rest) == 0, begin, end);
    }
    mine.first = begin;
    own.first = int(begin);
    own.last = int(end);
    if (schedule.board.exists()) {
      const uint32_t reached = mine.is_tail ? end : end_of_window;
      const uint32_t number = reached > begin ? (reached - begin - 1) >> bits : 0;
      mine.first += number << bits;
      if (mine.is_tail) window = mine.first >> bits;
      mine.slot = (rest * schedule.windows.by + window) * schedule.abreast.by + beside;
      mine.has_slot = !mine.is_tail;
      if (!mine.is_tail && (reached <= begin || mine.first + (1U << bits) >= end)) return mine;
      mine.number = number;
    }

    enter_bundle(own, beside, rest);
    if (own.lines == 0) mine.number = 0;
    if (own.lines != 0) mine.items = mine.is_tail ? int(end - mine.first) : 1 << bits;
    prefetch_tail(mine, beside);
    return mine;
  }

  /// A total may overwrite its init. So a warp that `will_publish` shuffles the inits, which makes
  /// it wait until they are read.
  WF_INLINE prefix<values> start_of([[maybe_unused]] const bundle<Form>& own,
                                    [[maybe_unused]] bool will_publish) const {
    auto inits = blank<values>();
    WF_UNROLL
    for (value& init : inits) init = job.fold.init.folded;
    if constexpr (formula::init >= 0) {
      if (job.schedule.lines.arrays[formula::init].is_given()) {
        WF_UNROLL
        for (int line = 0; line < Lines; ++line) {
          if (line >= own.lines) break;
          inits[line] =
              formula::lift_init(value_at<formula::init>(line_in_bundle<Form>{own, line}));
        }
        return {will_publish ? lanes<>::from_lane(inits, hw::lane_index()) : inits, false};
      }
    }
    return {inits, job.fold.init.is_empty};
  }

  /// A scan's totals have their init already.
  WF_INLINE void finish(const bundle<Form>& own, [[maybe_unused]] const math& op, values totals,
                        [[maybe_unused]] bool has_items) const {
    if constexpr (!is_scan) totals = start_of(own, false).then(op, totals, has_items).folded;
    using outputs = typename Form::line_outputs;
    if constexpr (!stl::is_same_v<outputs, operand_list<>>) {
      if (is_scan && !job.schedule.lines.has_any(outputs{})) return;
      bundle_run<Form, 1, Lines, outputs> results(own, 0, 1);
      WF_UNROLL
      for (int line = 0; line < Lines; ++line) {
        if (line != 0 && line >= own.lines) break;
        write_results<Form>(job.fold.formula, results.at(line, 0), totals[line], outputs{});
      }
      results.store(outputs{});
    }
  }

 private:
  /// The bundles of a tail share its rows.
  WF_INLINE void prefetch_tail(const thread_part& mine, uint32_t beside) const {
    const direct_schedule& schedule = job.schedule;
    if (schedule.segments_ahead.distance == 0 || !mine.is_tail) return;
    if ((hw::thread_index().x & ((1U << schedule.lane_bits) - 1)) != 0) return;
    const line_array& input = schedule.lines.arrays[main_input];
    const auto along = uint32_t(input.along);
    schedule.segments_ahead.ask(input.origin + uint64_t{mine.first} * along,
                                uint32_t(mine.items) * along, beside, schedule.abreast.by);
  }

  /// As line_set::positions_of. If it `checks`, it also records any fault of those two offsets.
  WF_INLINE void read_offsets(uint32_t segment, bool checks, uint32_t& begin, uint32_t& end) const {
    const direct_schedule& schedule = job.schedule;
    const offset_list& offsets = schedule.lines.offsets;
    const auto length = uint32_t(offsets.length);
    const auto low = uint64_t(offsets.stored_at(segment));
    const auto high = uint64_t(offsets.stored_at(int64_t{segment} + 1));
    const bool is_at_an_end = segment == 0 || segment + 1 == schedule.segments.by;
    if (checks && (is_at_an_end || low > high || high > length)) {
      const device_fault fault =
          first_offset_fault(offsets, schedule.offsets_must_span, segment, segment + 2, 1);
      if (fault.word != 0) schedule.faults.record(fault);
    }
    const auto lowest = uint32_t(lesser<uint64_t>(low, length));
    const auto highest = greater(lowest, uint32_t(lesser<uint64_t>(high, length)));
    begin = offsets.is_reverse ? length - highest : lowest;
    end = offsets.is_reverse ? length - lowest : highest;
  }

  /// Good offsets fit their low words here, and with bad ones any segment will do.
  WF_INLINE uint32_t segment_at(uint32_t position) const {
    const line_set& set = job.schedule.lines;
    const auto offsets = reinterpret_cast<uintptr_t>(set.offsets.at);
    const auto offset_bytes = uint32_t(set.offsets.offset_bytes());
    return detail::segment_at(
        uint32_t(set.index_of(position)), uint32_t(set.offsets.segments), [&](uint32_t segment) {
          return load_item<uint32_t>(offsets + uint64_t{segment} * offset_bytes);
        });
  }
};

}  // namespace warpfold::detail
