// Decides whether a reduction along an axis takes a reduce_kernel, and plans it.
#pragma once

#include <warpfold/algorithm/axis/direct/plan.hpp>

namespace warpfold::detail {

class reduce_planner {
 public:
  reduce_planner(const formula_call& call, const line_set& lines, const line_sizes& sizes,
                 const device_traits& device, direct_plan<direct_schedule>& plan)
      : call_(call), lines_(lines), sizes_(sizes), device_(device), plan_(plan) {}

  /// Returns false if another kernel is better.
  bool run() {
    if (!reduces_in_lanes(*call_.declared, sizes_) || call_.is_reverse ||
        lines_.further_inits.count != 0 || lines_.length >= max_direct_length ||
        lines_.joined.count > max_joined_in_lanes || !is_aligned_to_items()) {
      return false;
    }
    choose_loads();
    if (!(lines_.has_offsets() ? suits_segments() : suits_lines())) return false;
    schedule_.lane_bits = choose_lane_bits();
    if (unit_ != lane_unit::chunks) list_distances();
    if (lines_.has_offsets()) {
      divide_segments();
    } else if (unit_ == lane_unit::chunks) {
      divide_rows();
    } else {
      divide_columns();
    }
    return number_threads();
  }

  lane_unit unit() const { return unit_; }

 private:
  static constexpr int usual_threads = direct_warps * hw::warp_size;

  const line_array& input() const { return lines_.arrays[main_input]; }
  int64_t width() const { return lines_.extents[0]; }
  int item_bytes() const { return sizes_.item_bytes[main_input]; }
  int64_t bundles() const { return ceiling_of(width(), most_.bundle_lines); }
  int64_t all_bundles() const { return count_lines(lines_) / width() * bundles(); }

  /// Its bits are those of the origin, and of every step but those along a line and its bundle.
  int64_t outer_steps() const {
    auto steps = int64_t(input().origin);
    for (int dimension = 1; dimension < lines_.dimensions; ++dimension) {
      steps |= input().across[dimension];
    }
    for (int axis = 0; axis < lines_.joined.count; ++axis) {
      steps |= lines_.joined.jumps[main_input][axis];
    }
    return steps;
  }
  bool is_aligned_to_items() const {
    return (outer_steps() | input().across[0] | input().along) % item_bytes() == 0;
  }

  /// Whether neighbouring lines share more of their sectors than neighbouring runs do.
  bool is_abreast() const {
    const joined_axes& joined = lines_.joined;
    if (joined.count == 0 || lies_across(input())) return lies_across(input());
    return width() > 1 && magnitude(input().across[0]) < 64 && input().across[0] != 0;
  }
  /// How many slabs of `width` lines lie between one position and the next.
  int64_t slabs_abreast() const {
    int64_t slabs = 1;
    for (int dimension = 1; dimension < lines_.dimensions; ++dimension) {
      const int64_t step = magnitude(input().across[dimension]);
      if (step == 0 || step >= magnitude(input().along)) break;
      slabs *= lines_.extents[dimension];
    }
    return slabs;
  }
  /// Lines that lie between two jumps share the sectors at their ends, so they too go side by side.
  int64_t bundles_abreast() const {
    if (is_abreast_) return slabs_abreast() * bundles();
    const bool lie_between_jumps =
        lines_.joined.count != 0 &&
        magnitude(input().across[0]) <= magnitude(lines_.joined.jumps[main_input][0]);
    return lie_between_jumps ? bundles() : 1;
  }
  /// Of the neighbouring lines at one position.
  int64_t bytes_abreast() const {
    return is_abreast_ ? slabs_abreast() * width() * item_bytes() : 0;
  }

  /// A lane loads chunks again after each jump.
  lane_unit choose_unit() const {
    const joined_axes& joined = lines_.joined;
    const bool has_few_jumps =
        joined.count == 0 || joined.periods[0] * item_bytes() >= (is_abreast_ ? 64 : 32);
    if (input().along == item_bytes() && has_few_jumps) return lane_unit::chunks;
    return suits_packs() ? lane_unit::packs : lane_unit::words;
  }
  bool packs(int lines) const {
    return width() % lines == 0 && can_pack(call_, lines_, main_input, lines);
  }
  /// They make fewer threads, which is a loss where segments or wide values then go in parts.
  bool suits_packs() const {
    const int lines = lane_sizes(sizes_, lane_unit::packs).bundle_lines;
    if (lines <= lane_sizes(sizes_, lane_unit::words).bundle_lines || !packs(lines) ||
        sizes_.value_bytes >= 16)
      return false;
    if (!lines_.has_offsets() && sizes_.value_bytes <= greater(item_bytes(), 4))
      return bytes_abreast() >= 32;
    return bytes_abreast() >= 64 && double(count_lines(lines_)) * double(lines_.offsets.segments) >=
                                        160.0 * lines * device_.multiprocessors;
  }

  // The limits in these rules were measured on an H200.

  bool has_costly_values() const { return sizes_.value_bytes > 8; }
  /// Then a lane's loads are too small, and too far apart to share many sectors.
  bool has_sparse_halves() const {
    return unit_ == lane_unit::words && item_bytes() <= 2 && schedule_.packed == 0 &&
           (is_abreast_ ? bytes_abreast() < 32 : width() == 1);
  }

  bool suits_segments() const {
    if (unit_ == lane_unit::chunks) return mean_length_ >= 9;
    const int least = item_bytes() < 8 ? 16 : is_abreast_ && !has_costly_values() ? 8 : 4;
    return !has_sparse_halves() && mean_length_ >= least;
  }

  int least_line() const {
    if (is_abreast_ && item_bytes() <= 2) return 24;
    if (is_abreast_) return item_bytes() == 4 && unit_ == lane_unit::words ? 16 : 12;
    if (unit_ != lane_unit::chunks || item_bytes() < 4 || has_costly_values()) return 16;
    return 48 / item_bytes();
  }

  bool suits_lines() const {
    if (mean_length_ < least_line()) return false;
    if (unit_ == lane_unit::chunks) {
      // Boxes win on aligned rows that are very short.
      return schedule_.loads.are_unaligned || sizes_.value_bytes > 4 ||
             mean_length_ * item_bytes() >= 48;
    }
    // A box finds the address of each item of joined axes by itself, and loads few at a time.
    const bool has_joined_items =
        lines_.joined.count != 0 &&
        (input().along == 0 ? item_bytes() > 2 : magnitude(input().along) > item_bytes());
    if (has_joined_items) return true;
    // It loads each broadcast item once.
    const bool is_broadcast = input().along == 0 || (width() > 1 && input().across[0] == 0);
    return (is_abreast_ || !has_sparse_halves()) && !is_broadcast;
  }

  bool has_broadcast_lines() const {
    for (int dimension = 0; dimension < lines_.dimensions; ++dimension) {
      if (lines_.extents[dimension] > 1 && input().across[dimension] == 0) return true;
    }
    return false;
  }

  int choose_lane_bits() const {
    const int64_t runs = ceiling_of(mean_length_, most_.run_items);
    const int run_bits = bits_for(runs);
    if (unit_ != lane_unit::chunks && !schedule_.loads.take_turns) {
      if (!lines_.has_offsets()) return 0;  // slices are folded once, and lanes at every step
      int bits = bytes_abreast() < 64 ? 2 : 0;
      while (bits < 2 && threads_for(bits, least_part_bits()) < double(half_of_gpu())) ++bits;
      return clamped(run_bits - 3, 0, bits);
    }
    if (unit_ == lane_unit::words) {
      // A turn need not be longer than a cache line.
      const int most = lines_.has_offsets()
                           ? 4
                           : bits_for(ceiling_of(has_costly_values() ? 64 : 128,
                                                 greater<int64_t>(bytes_abreast(), 1)));
      return clamped(run_bits - 2, lesser(run_bits, 2), clamped(most, 2, 4));
    }
    return lane_bits_along_memory(runs);
  }

  int lane_bits_along_memory(int64_t runs) const {
    const int run_bits = bits_for(runs);
    // Two steps for each lane, or up to four if the second would be half empty.
    const bool fills_two = !lines_.has_offsets() && 4 * runs >= int64_t{3} << run_bits;
    int bits = fills_two ? greater(run_bits - 1, int{run_bits > 0})
                         : greater(run_bits - 2, int{run_bits > 1});
    // A whole row costs so little that each of many runs is worth a lane.
    if (!lines_.has_offsets() && runs > 4 && runs <= hw::warp_size) bits = run_bits;
    // Few lanes take fewer instructions, and only memory is quicker with many.
    if (!lines_.has_offsets() && has_broadcast_lines()) bits = lesser(bits, 2);
    if (!lines_.has_offsets() && has_costly_values() && item_bytes() < 4)
      bits = lesser(bits, greater(run_bits - 2, 2));
    const int64_t sequences = all_bundles() * lines_.offsets.segments;
    while (bits < run_bits && sequences << bits < half_of_gpu()) ++bits;
    return lesser(bits, has_costly_values() && lines_.has_offsets() ? 4 : 5);
  }

  /// Of the threads that it holds at once.
  int64_t half_of_gpu() const {
    return int64_t{device_.multiprocessors} * most_.resident_threads / 2;
  }

  void choose_loads() {
    if (unit_ != lane_unit::chunks) {
      schedule_.packed = unsigned{packs(most_.bundle_lines)};
      const bool has_short_segments = is_abreast_ && lines_.has_offsets() && mean_length_ < 1024;
      const bool is_plain = !lines_.has_offsets() && lines_.joined.count == 0;
      const int wide_bytes = !is_plain ? 32 : has_costly_values() ? 16 : 24;
      schedule_.loads.take_turns = bytes_abreast() < wide_bytes && !has_short_segments;
      return;
    }
    lane_loads& loads = schedule_.loads;
    const int64_t steps = outer_steps() | input().across[0] |
                          (lines_.length | lines_.joined.periods[0]) * item_bytes();
    loads.are_unaligned = lines_.has_offsets() || steps % hw::chunk_bytes != 0;
    const strided& array = call_.input();
    loads.lowest = array.address();
    loads.end = loads.lowest + uintptr_t(item_bytes());
    for (int axis = 0; axis < array.rank; ++axis) {
      const int64_t reach = greater<int64_t>(array.extents[axis] - 1, 0) * array.byte_stride(axis);
      (reach < 0 ? loads.lowest : loads.end) += uintptr_t(reach);
    }
  }

  /// Steps are alike if each joined axis jumps at the same places in all, or only between them.
  void list_distances() {
    const joined_axes& joined = lines_.joined;
    lane_loads& loads = schedule_.loads;
    loads.are_alike = true;
    int64_t period = 1;
    for (int axis = 0; axis < joined.count; ++axis) {
      period *= joined.periods[axis];
      const int64_t step = int64_t{1} << step_bits();
      loads.are_alike = loads.are_alike && (step % period == 0 || period % step == 0);
    }
    for (int i = 0; i < most_.run_items; ++i) {
      const int position = i << (loads.take_turns ? schedule_.lane_bits : 0);
      loads.distances[i] =
          position * input().along + (loads.are_alike ? joined.jumped(main_input, position) : 0);
    }
  }

  double threads_for(int lane_bits, int part_bits) const {
    const int64_t parts =
        (greater<int64_t>(lines_.length - 1, 0) >> part_bits) + lines_.offsets.segments;
    return double(parts) * double(all_bundles()) * (1 << lane_bits);
  }

  /// The board's slots take at most a sixteenth of the input.
  int least_part_bits() const {
    const int64_t slot_bytes =
        covering(most_.bundle_lines * sizes_.value_bytes, sizeof(uint64_t)) * hw::chunk_bytes;
    return bits_for(ceiling_of(16 * slot_bytes * bundles(), width() * item_bytes()));
  }

  int step_bits() const { return log2_of(most_.run_items) + schedule_.lane_bits; }

  void divide_segments() {
    int bits = step_bits() + 3;
    if (unit_ == lane_unit::chunks && schedule_.lane_bits > 0) --bits;
    while (bits > step_bits() && threads_for(schedule_.lane_bits, bits) < double(half_of_gpu()))
      --bits;
    set_unsliced(bits);
  }

  /// A row's warps are best left to go their own ways, and not to meet in slices.
  void divide_rows() {
    // Enough parts to even out the multiprocessors' shares.
    const auto lanes = double(all_bundles() << schedule_.lane_bits);
    int bits = step_bits();
    while (lanes * double(lines_.length) / double(int64_t{2} << bits) >= 3 * double(half_of_gpu()))
      ++bits;
    bits = lesser(bits, log2_of((16 << 10) / item_bytes()));
    // A board is not worth a few parts, nor any if whole rows make one full wave.
    if (lines_.length <= int64_t{2} << bits) ++bits;
    const double waves = lanes / double(2 * half_of_gpu());
    set_unsliced(waves > 0.7 && waves <= 1 ? bits_for(lines_.length) : bits);
  }

  void set_unsliced(int bits) {
    bits = clamped(greater(bits, least_part_bits()), step_bits(), step_bits() + max_step_bits);
    set_slices(1, bits, usual_threads >> schedule_.lane_bits);
  }

  /// Long slices take fewer instructions, but must not leave the GPU idle in the last wave.
  void divide_columns() {
    const bool are_cheap_packs =
        unit_ == lane_unit::packs && sizes_.value_bytes <= greater(item_bytes(), 4);
    const int usual = step_bits() + (are_cheap_packs ? 2 : 3);
    slice_columns(usual);
    const bool may_spare_board = windows_ != 0;
    for (int bits = usual + int{may_spare_board}; bits >= step_bits(); --bits) {
      slice_columns(bits);
      const int resident_blocks =
          most_.resident_threads / block_threads() * device_.multiprocessors;
      const double waves = double(windows_ + 1) * double(all_bundles()) /
                           schedule_.slices.parts.by / resident_blocks;
      if ((bits <= usual || windows_ == 0) && waves >= 0.5 && (waves <= 1 || waves >= 1.8)) return;
    }
  }

  /// In slices of 2^bits positions, or more if the board would be too large.
  void slice_columns(int bits) {
    const int lane_bits = schedule_.lane_bits;
    // These bundles share their sectors or cache lines, and so a block.
    const int most_parts = lesser(hw::warp_size, max_reduce_threads >> lane_bits);
    const auto parts = int(is_abreast_ ? lesser<int64_t>(bundles_abreast(), most_parts) : 1);
    const int slice_threads = power_of_two_from(parts) << lane_bits;
    const int64_t slices = ceiling_of(lines_.length, int64_t{1} << bits);
    if (slices * slice_threads <= max_reduce_threads) {
      set_slices(int(slices), bits,
                 greater(slice_threads, usual_threads >> bits_for(slices)) >> lane_bits);
      return;
    }
    // A block that waits at the board keeps all its threads idle.
    const int count = greater(usual_threads / slice_threads, 1);
    set_slices(count,
               clamped(least_part_bits() - bits_for(count), bits, step_bits() + max_step_bits),
               parts);
  }

  int block_threads() const {
    const part_slices& slices = schedule_.slices;
    return round_up(int(slices.parts.by) * slices.count << schedule_.lane_bits, hw::warp_size);
  }

  void set_slices(int count, int item_bits, int parts_in_block) {
    // A thread's total may lie where it trades its words. An odd number spreads them over the
    // banks.
    const int traded_words = (most_.run_items + 1) * most_.position_bytes / 4;
    const int total_words =
        count > 1 ? covering(most_.bundle_lines * sizes_.value_bytes, 4) | 1 : 0;
    schedule_.slices = {divisor_of(parts_in_block), count, item_bits,
                        schedule_.loads.take_turns ? traded_words : total_words};
    schedule_.part_bits = item_bits + bits_for(count);
    windows_ = greater<int64_t>(lines_.length - 1, 0) >> schedule_.part_bits;
  }

  bool number_threads() {
    if (threads_for(schedule_.lane_bits, schedule_.part_bits) > max_direct_threads) return false;
    schedule_.lines = lines_;
    schedule_.offsets_must_span = call_.offsets_must_span;
    schedule_.bundle_lines = uint32_t(most_.bundle_lines);
    schedule_.interleaved = divisor_of(1);
    schedule_.windows = divisor_of(greater<int64_t>(windows_, 1));
    schedule_.part_threads = uint32_t(windows_ * all_bundles());
    if (windows_ != 0) {
      plan_.scratch_bytes = bytes_of_board(schedule_.part_threads,
                                           size_t(most_.bundle_lines) * size_t(sizes_.value_bytes));
      schedule_.by_ticket = int{call_.chosen.claim == tile_claim::ticket};
    }
    schedule_.abreast = divisor_of(bundles_abreast());
    schedule_.segments = divisor_of(lines_.offsets.segments);
    schedule_.across[0] = divisor_of(bundles());
    for (int dimension = 1; dimension < lines_.dimensions; ++dimension) {
      schedule_.across[dimension] = divisor_of(lines_.extents[dimension]);
    }
    schedule_.tail_threads = uint32_t(lines_.offsets.segments * all_bundles());
    const part_slices& slices = schedule_.slices;
    schedule_.part_blocks = uint32_t(ceiling_of(schedule_.part_threads, slices.parts.by));
    const int64_t tail_blocks = ceiling_of(schedule_.tail_threads, slices.parts.by);
    const int threads = block_threads();
    plan_.shape = {schedule_.part_blocks + unsigned(tail_blocks), unsigned(threads),
                   sizeof(uint32_t) * size_t(threads * slices.thread_words)};
    choose_segment_prefetch(call_, schedule_);
    return true;
  }

  const formula_call& call_;
  const line_set& lines_;
  const line_sizes& sizes_;
  const device_traits& device_;
  direct_plan<direct_schedule>& plan_;
  direct_schedule& schedule_ = plan_.schedule;
  int64_t mean_length_ = ceiling_of(lines_.length, lines_.offsets.segments);
  bool is_abreast_ = is_abreast();
  lane_unit unit_ = choose_unit();
  lane_sizes most_{sizes_, unit_};
  int64_t windows_ = 0;
};

}  // namespace warpfold::detail
