// Plans a launch of the recurrence's kernel, for C++ and Python alike.
#pragma once

#include <warpfold/algorithm/axis/lines.hpp>
#include <warpfold/algorithm/axis/recurrence/schedule.hpp>
#include <warpfold/algorithm/launch_tiles.hpp>

namespace warpfold::detail {

/// A pass that has been checked, and has at least one sequence.
struct recurrence_problem {
  line_set lines;
  size_t state_bytes;
  /// Of the types that the kernel has for the arrays per item. It is 0 for the others.
  array<size_t, max_operands> item_bytes;
  prefix<hw::chunk> initial{{}, true};
  gate_sums sums = gate_sums::none;
  int64_t sharing = 1;  ///< the lines whose gradients are added at each position
  policy chosen = {};
  bool offsets_must_span = false;
};

class part_planner : recurrence_arrays {
 public:
  launch_shape shape;
  part_schedule schedule{};  ///< without its board
  size_t scratch_bytes = 0;

  explicit part_planner(const recurrence_problem& problem)
      : problem_(problem), lines_(problem.lines) {
    for (const size_t bytes : problem.item_bytes) widest_ = greater(widest_, bytes);
    thread_items_ = recurrence_thread_items(problem.state_bytes, widest_);
  }

  status run() {
    schedule.lines = lines_;
    schedule.initial = problem_.initial.folded;
    schedule.has_initial = int{!problem_.initial.is_empty};
    schedule.sums = problem_.sums;
    choose_layouts();
    int threads =
        lesser(given_or(problem_.chosen.warps, max_tile_warps) * hw::warp_size, +max_part_threads);
    while (lay_out_buffers(threads) > most_buffer_bytes) threads /= 2;
    lay_out_threads(log2_of(threads));
    choose_columns();
    schedule.common_layout = common_layout();
    WF_DETAIL_TRY(number_parts());
    plan_search();
    lay_out_board();

    const auto blocks = unsigned(boxes_for(schedule.parts, schedule.block_part_bits));
    shape = {blocks, unsigned(threads), lay_out_buffers(threads)};
    schedule.check.share = offset_check::share_of(lines_.offsets.segments, blocks);
    schedule.check.must_span = problem_.offsets_must_span;
    return {};
  }

 private:
  /// With fewer threads to a part, the board would be too large beside the arrays.
  static constexpr int least_rank_bits = 2;
  static constexpr size_t most_buffer_bytes = 48 << 10;  ///< which every GPU has room for
  static constexpr int warp_bits = log2_of(hw::warp_size);

  static int64_t boxes_for(int64_t count, int bits) {
    return (count + (int64_t{1} << bits) - 1) >> bits;
  }

  /// The arrays that every pass has may be empty and have no address. Their buffers are still used.
  bool has(int k) const { return k == b || k == h || k == a || lines_.arrays[k].is_given(); }

  void choose_layouts() {
    // The lanes of very short sequences share their cache lines anyway.
    const int64_t mean_length = lines_.length / lines_.offsets.segments;
    for (const int k : {b, h, a, states, gate_gradient}) {
      const line_array& array = lines_.arrays[k];
      const size_t bytes = problem_.item_bytes[k];
      if (!has(k) || (k == gate_gradient && problem_.sums != gate_sums::none)) continue;
      if (array.along == 0 && k != h && k != gate_gradient) {
        schedule.buffers[k].layout = buffer_layout::repeated;
      } else if (size_t(magnitude(array.along)) == bytes && mean_length * int64_t(bytes) >= 32 &&
                 fills_chunks(bytes, recurrence_run_items(problem_.state_bytes))) {
        schedule.buffers[k].layout = array.along < 0 ? buffer_layout::turned : buffer_layout::along;
        find_inner_range(k);
      } else {
        has_lanes_across_ = true;
      }
    }
  }

  void find_inner_range(int k) {
    const line_array& array = lines_.arrays[k];
    int64_t lowest = 0;
    int64_t highest = 0;
    const auto extend = [&](int64_t reach) { (reach < 0 ? lowest : highest) += reach; };
    extend((lines_.length - 1) * array.along);
    for (int dimension = 0; dimension < lines_.dimensions; ++dimension) {
      extend((lines_.extents[dimension] - 1) * array.across[dimension]);
    }
    const int64_t margin = thread_items_ * magnitude(array.along) + 2 * int64_t{hw::chunk_bytes};
    schedule.buffers[k].inner_first = array.origin + uintptr_t(lowest + margin);
    schedule.buffers[k].inner_bytes = uintptr_t(greater<int64_t>(highest - lowest - 2 * margin, 0));
  }

  /// It takes a line for each lane, and no shuffles between them.
  void choose_columns() {
    bool fits = schedule.rank_shift >= warp_bits && schedule.groups.bits == 0 &&
                problem_.item_bytes[b] == 2 &&
                fills_chunks(2, recurrence_run_items(problem_.state_bytes));
    for (const int k : {h, a, states, gate_gradient}) {
      fits = fits && (!lies_across_buffer(k) || problem_.item_bytes[k] == 2);
    }
    if (!fits) return;
    schedule.has_columns = 1;
    for (const int k : {b, h, a, states, gate_gradient}) {
      if (lies_across_buffer(k)) schedule.buffers[k].layout = buffer_layout::columns;
    }
  }
  bool lies_across_buffer(int k) const {
    return has(k) && schedule.buffers[k].layout == buffer_layout::across;
  }

  buffer_layout common_layout() const {
    const buffer_layout first = schedule.buffers[b].layout;
    for (const int k : {h, a, states, gate_gradient}) {
      const bool is_alike = lines_.arrays[k].is_given() && schedule.buffers[k].layout == first;
      if (problem_.item_bytes[k] != 0 && !is_alike) return buffer_layout::any;
    }
    return problem_.sums == gate_sums::none ? first : buffer_layout::any;
  }

  bool lie_alike(int input, int output) const {
    return schedule.buffers[input].layout == schedule.buffers[output].layout &&
           problem_.item_bytes[input] == problem_.item_bytes[output];
  }

  /// Returns their bytes. An output takes the place of an input that lies as it does.
  size_t lay_out_buffers(int threads) {
    int bytes = 0;
    for (const int k : {b, a, states, h, gate_gradient}) {
      buffer_plan& buffer = schedule.buffers[k];
      buffer.lanes_of_part =
          schedule.rank_shift == 0 ? 1 << lesser(schedule.rank_bits, +warp_bits) : 1;
      const int input = k == h ? b : k != gate_gradient ? k : lie_alike(a, k) ? a : states;
      const bool is_buffered = buffer.layout != buffer_layout::repeated &&
                               (k != gate_gradient || stores_each_gate(problem_.sums));
      if (!has(k) || !is_buffered) continue;
      if (input != k && lie_alike(input, k)) {
        buffer.first_byte = schedule.buffers[input].first_byte;
      } else {
        buffer.first_byte = bytes;
        bytes += threads * thread_items_ * int(problem_.item_bytes[k]);
      }
    }
    return size_t(bytes);
  }

  int64_t parts_of_line(int rank_bits) const {
    const int bits = rank_bits + log2_of(thread_items_);
    return lines_.has_offsets() ? (lines_.length >> bits) + lines_.offsets.segments
                                : greater<int64_t>(boxes_for(lines_.length, bits), 1);
  }
  bool needs_board(int rank_bits) const { return lines_.length > thread_items_ << rank_bits; }

  /// Long parts leave threads idle at the ends of sequences, and short ones exchange more totals.
  int cheapest_rank_bits(int most) const {
    const int exchange_in_threads = has_lanes_across_ ? 1 : lines_.has_offsets() ? 2 : 4;
    const auto cost = [&](int bits) {
      return double(parts_of_line(bits)) * ((1 << bits) + exchange_in_threads);
    };
    // Short segments come here only backward, which has more memory to spare. A part's last thread
    // needs another to read the board.
    const int least =
        lines_.has_offsets() && problem_.item_bytes[states] != 0 ? 1 : least_rank_bits;
    int best = most;
    for (int bits = most - 1; bits >= least || (bits >= 0 && !needs_board(bits)); --bits) {
      if (cost(bits) < cost(best)) best = bits;
    }
    return best;
  }

  void lay_out_threads(int thread_bits) {
    const int sharing_bits = bits_for(problem_.sharing);
    int most = thread_bits;
    if (has_lanes_across_) {
      // A wide state takes more of the board, and half a warp of its lines fills a cache line.
      const int least = least_rank_bits + int{problem_.state_bytes > 4};
      most = greater(thread_bits - lesser(bits_for(count_lines(lines_)), warp_bits), least);
    } else if (sharing_bits != 0) {
      most = greater(warp_bits - sharing_bits, +least_rank_bits);
    }
    schedule.rank_bits = cheapest_rank_bits(most);
    schedule.block_part_bits = thread_bits - schedule.rank_bits;
    if (has_lanes_across_ && schedule.block_part_bits != 0) {
      schedule.rank_shift = schedule.block_part_bits;
    } else {
      schedule.part_shift = schedule.rank_bits;
    }
    schedule.lanes_of_part = 1 << clamped(warp_bits - schedule.rank_shift, 0, schedule.rank_bits);
    if (sharing_bits == 0) return;

    line_groups& groups = schedule.groups;
    const line_array& input = lines_.arrays[b];
    groups.are_groups_faster = int{size_t(magnitude(input.across[0])) == problem_.item_bytes[b]};
    // Lines that lie far apart leave room in a warp for some of their neighbours.
    const int room = groups.are_groups_faster != 0 ? warp_bits : warp_bits - least_rank_bits;
    groups.bits = lesser(lesser(sharing_bits, room),
                         lesser(schedule.block_part_bits, warp_bits - schedule.part_shift));
  }

  status number_parts() {
    line_groups& groups = schedule.groups;
    const int64_t gates = count_lines(lines_) / problem_.sharing;
    const int64_t groups_of_gate = boxes_for(problem_.sharing, groups.bits);
    const int64_t beside = gates * groups_of_gate << groups.bits;
    const int64_t along = parts_of_line(schedule.rank_bits);
    if (double(beside) * double(along) > 0x1p31 - max_part_threads) {
      return invalid_argument("the input is more than one launch covers");
    }
    schedule.parts = uint32_t(beside * along);
    schedule.beside = divisor_of(beside);
    for (int dimension = 0; dimension < lines_.dimensions; ++dimension) {
      schedule.across[dimension] = divisor_of(lines_.extents[dimension]);
    }
    groups.sharing = uint32_t(problem_.sharing);
    groups.faster = divisor_of(groups.are_groups_faster != 0 ? groups_of_gate : gates);
    return {};
  }

  void plan_search() {
    const int alike_bits = hw::lowest_bit(schedule.beside.by);  // of parts with one number
    int bits = lesser(schedule.part_shift + alike_bits, +warp_bits);
    if (alike_bits >= schedule.block_part_bits) bits = warp_bits;
    if (schedule.has_columns != 0 && bits != warp_bits) bits = 0;
    const int step_bits = greater(bits, 1);
    const int steps = covering(bits_for(lines_.offsets.segments), step_bits);
    schedule.search = {1 << bits, step_bits, (steps - 1) * step_bits};
  }

  void lay_out_board() {
    if (!needs_board(schedule.rank_bits)) return;
    const size_t slots =
        size_t(lines_.length >> (schedule.rank_bits + log2_of(thread_items_))) * schedule.beside.by;
    // A node is a gate, a state and an exponent of up to eight bytes.
    scratch_bytes = bytes_of_board(slots, 2 * problem_.state_bytes + sizeof(int64_t));
    schedule.sum_slots = scratch_bytes / hw::chunk_bytes - header_chunks;
    if (problem_.sums == gate_sums::by_sequence) {
      scratch_bytes += bytes_of_board(slots, problem_.state_bytes);
    }
    schedule.by_ticket = int{problem_.chosen.claim == tile_claim::ticket};
  }

  const recurrence_problem& problem_;
  const line_set& lines_;
  size_t widest_ = 0;
  int thread_items_;
  bool has_lanes_across_ = false;  ///< whether some array needs neighbouring lines in a warp
};

/// `launch(shape, schedule)` alone knows the types.
template <class Backend, class Launch>
status launch_parts(Backend& on, part_planner& plan, const Launch& launch) {
  WF_DETAIL_TRY(give_board(on, plan));
  if (plan.schedule.lines.has_offsets()) {
    WF_DETAIL_TRY(driver<Backend>::faults(on, plan.schedule.check.faults));
  }
  return launch(plan.shape, plan.schedule);
}

}  // namespace warpfold::detail
