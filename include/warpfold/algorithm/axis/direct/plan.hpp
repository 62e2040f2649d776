// Decides whether a call along an axis takes a direct kernel, and plans it.
#pragma once

#include <warpfold/algorithm/axis/box_walks.hpp>
#include <warpfold/algorithm/axis/direct/bundle.hpp>
#include <warpfold/algorithm/axis/direct/schedule.hpp>

namespace warpfold::detail {

template <class Schedule>
struct direct_plan {
  launch_shape shape;
  Schedule schedule{};  ///< without its scratch
  size_t scratch_bytes = 0;
};

/// Threads are numbered by divisors, and parts and lines in 32 bits.
constexpr double max_direct_threads = 1 << 30;
constexpr int64_t max_direct_length = int64_t{4} << counter_levels;  // runs have at least 4 items

inline int64_t ceiling_of(int64_t count, int64_t each) { return (count + each - 1) / each; }

/// These two choices are about boxes.
inline bool asks_for_boxes(const policy& chosen) {
  return chosen.warps != policy::automatic || chosen.fan_in != policy::automatic;
}

inline int64_t prefetch_distance(const formula_call& call) {
  return given_or(call.chosen.prefetch_bytes, 2 << 20);
}

/// For a schedule that is otherwise complete. What the resident threads have asked for must stay in
/// L2 until they load it.
inline void choose_segment_prefetch(const formula_call& call, direct_schedule& schedule) {
  const line_set& lines = schedule.lines;
  const line_array& input = lines.arrays[main_input];
  const int64_t bytes = dense_bytes(lines, input, int64_t(call.input().item_bytes));
  const int64_t distance = prefetch_distance(call);
  constexpr int request_bytes = direct_prefetch::request_bytes;
  if (!lines.has_offsets() || !lies_across(input) || lines.extents[1] != 1 || input.along <= 0 ||
      input.along > 1 << 16 || bytes < 4 * (distance + request_bytes) ||
      bytes > (int64_t{160} * schedule.tail_threads) << schedule.lane_bits) {
    return;
  }
  schedule.segments_ahead = {uint32_t(distance), input.origin + uintptr_t(bytes - request_bytes)};
}

class direct_planner {
 public:
  direct_planner(const formula_call& call, const line_set& lines, const line_sizes& sizes,
                 const device_traits& device, direct_plan<direct_schedule>& plan)
      : call_(call), lines_(lines), sizes_(sizes), device_(device), plan_(plan) {}

  /// Returns false if boxes are better. Unless the call `needs_parts`, threads take whole lines.
  bool run(bool needs_parts) {
    const double sequences = double(count_lines(lines_)) * double(lines_.offsets.segments);
    if (lines_.further_inits.count != 0 || !most_.exists() || lines_.length >= max_direct_length ||
        sequences * (1 + double(mean_length_) / 16) > max_direct_threads) {
      return false;
    }
    if (!(lines_.has_offsets() ? suits_segments() : suits_lines())) return false;
    if (!needs_parts) work_ = thread_work::whole_lines;
    if (lines_.has_offsets() && !suits_bundles()) work_ = thread_work::single_part;
    most_ = {sizes_, work_};
    schedule_.tail_lanes = hw::warp_size;
    const bool is_joined = needs_parts && !lines_.has_offsets();  // those kernels have no buffers
    if (!is_joined && !packs_rows() && wants_buffers()) choose_buffers();
    if (schedule_.buffers.arrays == 0) choose_bundles();
    // A box would take such lines item by item, which costs more than any stores.
    const bool are_short_and_costly = lines_.length <= 8 && sizes_.value_bytes > 8;
    if (!lines_.has_offsets() && is_scan() && !packs_rows() && !are_short_and_costly &&
        !writes_well())
      return false;
    if (needs_parts) choose_parts();
    number_threads();
    schedule_.lines = lines_;
    schedule_.offsets_must_span = call_.offsets_must_span;
    choose_segment_prefetch(call_, schedule_);
    if (!needs_parts) choose_prefetch();
    return true;
  }

  thread_work work() const { return work_; }

 private:
  const line_array& input() const { return lines_.arrays[main_input]; }
  int64_t width() const { return lines_.extents[0]; }
  int item_bytes() const { return sizes_.item_bytes[main_input]; }
  bool is_scan() const { return sizes_.outputs != 0; }
  bool is_walked(int k) const { return is_in(sizes_.inputs | sizes_.outputs, k); }

  /// Enough threads to keep the memory busy.
  int64_t full_gpu() const { return int64_t{device_.multiprocessors} * 512; }

  bool is_abreast() const {
    return lies_across(input()) ||
           (input().across[0] == 0 && is_scan() && lies_across(lines_.arrays[main_output]));
  }
  /// Whether neighbouring lanes fill a sector between them.
  bool is_wide() const { return is_abreast_ && width() * item_bytes() >= 32; }
  bool fills_sectors() const { return width() * item_bytes() % 32 == 0; }
  bool has_cheap_values() const { return sizes_.value_bytes <= 4; }
  int64_t mean_bytes() const { return mean_length_ * item_bytes(); }
  /// In items, from a line of that array to the next.
  int64_t apart(int k) const {
    return magnitude(lines_.arrays[k].across[0]) / sizes_.item_bytes[k];
  }

  // The limits in these rules were measured on an H200.

  /// Boxes need longer segments to be full, the fewer lines there are.
  bool suits_segments() const {
    const bool has_many_rows = !is_abreast_ && width() >= 16;
    if (is_scan()) return has_many_rows ? mean_length_ <= 64 : mean_bytes() <= 400;
    if (has_many_rows) return mean_length_ <= 128;
    return mean_length_ <= (is_abreast_ && width() * item_bytes() >= 128 ? 256 : 900);
  }

  /// A bundle shares the cost of finding a segment. Single lines make more threads, and the warp
  /// waits less for its longest.
  bool suits_bundles() const {
    if (width() == 1) return false;
    if (mean_bytes() <= (is_abreast_ && !is_scan() && item_bytes() == 8 ? 56 : 46)) return true;
    if (!is_wide() || !has_cheap_values()) return false;
    const bool has_narrow_stores = is_scan() && width() * item_bytes() < 64;
    return (mean_length_ <= 24 && !has_narrow_stores) || (item_bytes() <= 2 && packs());
  }

  bool suits_lines() const { return is_abreast_ ? suits_columns() : suits_rows(); }
  bool fills_boxes() const { return 4 * lines_.length >= int64_t{3} << bits_for(lines_.length); }

  bool suits_rows() const {
    const int64_t length = lines_.length;
    if (!is_scan()) return length <= 64 && apart(main_input) <= (item_bytes() <= 4 ? 15 : 3);
    const bool suits_boxes = fills_boxes() && has_cheap_values() && mean_bytes() % 16 == 0;
    // Lanes that are a multiple of 32 bytes apart in a buffer would share few banks.
    return length < 8 ||
           (!suits_boxes && (length <= 10 || (length <= 64 && mean_bytes() % 32 != 0)));
  }

  bool suits_columns() const {
    const int64_t length = lines_.length;
    if (length <= 8) return true;
    // A box scans columns of four bytes well, even if they are not aligned.
    const bool are_words = is_wide() && has_cheap_values() && item_bytes() == 4;
    const bool are_aligned = packs() && fills_sectors();
    if (is_scan() && are_words && !are_aligned) return length <= 12;
    const bool has_threads_enough = count_lines(lines_) >= 2 * full_gpu();
    if (length <= (has_threads_enough ? 80 : 32)) return mean_bytes() <= 160 || !has_cheap_values();
    if (is_scan()) return has_threads_enough && length <= 200 && sizes_.value_bytes > 8;
    // A box would load these one by one.
    const bool are_joined_halves = lines_.joined.count != 0 && item_bytes() <= 2;
    if (are_joined_halves && packs() && has_cheap_values()) return true;
    return has_threads_enough && length <= 200 && !fills_boxes();
  }

  /// Whether a warp's stores would leave sectors half written. Scattered loads mostly find theirs
  /// in the cache, so a reduction has no buffers.
  bool wants_buffers() const {
    if (!is_scan()) return false;
    if (!lines_.has_offsets()) {
      return is_abreast_ ? !fills_sectors() : lines_.length > 3 && apart(main_output) != 1;
    }
    return !is_wide() && mean_length_ > 3 && (is_abreast_ || work_ == thread_work::single_part);
  }

  /// Whether each output has a buffer, or neighbouring lanes' results close together.
  bool writes_well() const {
    const int64_t own_items = lines_.length * (is_abreast_ ? width() : 1);
    for (int k = 0; k < max_operands; ++k) {
      if (!is_in(sizes_.outputs, k) || is_in(schedule_.buffers.arrays, k)) continue;
      const bool has_rows =
          is_abreast_ && magnitude(lines_.arrays[k].along) == sizes_.item_bytes[k];
      const bool is_close = apart(k) <= (has_rows ? 5 : 3);
      if (is_abreast_ ? !is_close && own_items > 21 : !is_close || width() < hw::warp_size)
        return false;
    }
    return true;
  }

  /// The bytes from one sequence of an array to the next, or 0 if much else lies between them.
  int64_t sequence_bytes(int k) const {
    const line_array& array = lines_.arrays[k];
    const int64_t step = is_abreast_ ? array.across[0] : magnitude(array.along);
    const int64_t gaps = is_in(sizes_.inputs, k) ? 32 : 0;
    const int64_t position_bytes = is_abreast_ ? width() * step : step;
    if (step <= 0 || step > sizes_.item_bytes[k] + gaps / 2 || array.across[0] < 0 ||
        array.along == 0 || magnitude(array.along) > position_bytes + gaps ||
        call_.declared->arrays[k].shift != 0) {
      return 0;
    }
    // With room for a warp whose segments are longer than the mean.
    if (lines_.has_offsets()) return magnitude(array.along) * (mean_length_ * 3 / 2 + 1);
    const int64_t next = array.across[int{is_abreast_}];
    return next > 0 && next <= magnitude(array.along) * lines_.length + gaps ? next : 0;
  }

  /// An output shares the buffer of an input whose items lie just as its own do.
  int buffer_owner(int k) const {
    const line_array& array = lines_.arrays[k];
    bool is_alike = k == main_output && sizes_.item_bytes[k] == item_bytes() &&
                    array.along == input().along &&
                    (array.origin - input().origin) % hw::chunk_bytes == 0;
    for (int dimension = 0; dimension < lines_.dimensions; ++dimension) {
      is_alike = is_alike && array.across[dimension] == input().across[dimension];
    }
    return is_alike ? main_input : k;
  }

  void choose_buffers() {
    constexpr int64_t room = max_unasked_shared_bytes / direct_warps - 2 * 16 * max_operands;
    if (mean_length_ > room || (is_abreast_ && width() > 32)) return;
    int64_t bytes = 0;
    for (int k = 0; k < max_operands; ++k) {
      if (is_walked(k) && buffer_owner(k) == k) bytes += sequence_bytes(k);
    }
    if (sequence_bytes(main_input) == 0) return;

    // A warp takes that many sequences, or if lines are abreast that many of each line.
    const int64_t fitting = room / bytes;
    const int64_t abreast = is_abreast_ ? width() : 1;
    const bool may_bundle = is_abreast_ || width() >= 1024;
    int64_t lines = may_bundle ? clamped<int64_t>(fitting * abreast / (is_abreast_ ? 32 : 64), 1,
                                                  most_.bundle_lines)
                               : 1;
    const int64_t threads = ceiling_of(abreast, lines);
    const int64_t lanes = lesser(hw::warp_size / threads, fitting) * threads;
    if (lanes < 8) return;
    schedule_.tail_lanes = uint32_t(lanes);
    if (is_abreast_) {
      set_bundles(ceiling_of(abreast, threads), threads);
    } else {
      set_bundles(lines, lines == 1 ? 1 : lanes);
    }
    lay_out_buffers(is_abreast_ ? lanes / threads : lanes * lines);
  }

  void lay_out_buffers(int64_t sequences) {
    warp_buffers& buffers = schedule_.buffers;
    for (int k = 0; k < max_operands; ++k) {
      if (!is_walked(k) || sequence_bytes(k) == 0) continue;
      buffers.arrays |= 1U << k;
      buffers.bytes[k] = uint32_t(sequences * sequence_bytes(k));
      buffers.first[k] = buffer_owner(k) == k ? buffers.warp_bytes : buffers.first[main_input];
      if (buffer_owner(k) != k) continue;
      buffers.warp_bytes += uint32_t(round_up(int(buffers.bytes[k]), 16) + hw::chunk_bytes);
    }
  }

  void set_bundles(int64_t lines, int64_t interleaved) {
    schedule_.bundle_lines = uint32_t(lines);
    schedule_.interleaved = divisor_of(interleaved);
    bundles_ = ceiling_of(width(), lines * interleaved) * interleaved;
  }

  bool can_pack(int k) const { return detail::can_pack(call_, lines_, k, most_.bundle_lines); }

  /// Whether the lines of array k are short dense rows, and a bundle of them whole aligned
  /// accesses.
  bool can_pack_rows(int k) const {
    const line_array& array = lines_.arrays[k];
    const int64_t bytes = sizes_.item_bytes[k];
    auto steps = int64_t(array.origin);
    for (int dimension = 1; dimension < lines_.dimensions; ++dimension) {
      steps |= array.across[dimension];
    }
    return array.is_given() && array.along == bytes && array.across[0] == lines_.length * bytes &&
           steps % hw::chunk_bytes == 0 && call_.declared->arrays[k].shift == 0;
  }
  bool packs_rows() const {
    bool all = work_ == thread_work::whole_lines && most_.bundle_lines > 1 && lines_.length > 1 &&
               lines_.length <= max_packed_row && width() >= 1024;
    for (int k = 0; k < max_operands; ++k) {
      // A scan's lanes would store larger ones too far apart.
      const bool is_small = !is_scan() || sizes_.item_bytes[k] <= 2;
      all = all && (!is_walked(k) || (is_small && can_pack_rows(k)));
    }
    return all;
  }

  /// Whether each array per item has a whole bundle side by side, or the same item for all of it.
  bool packs() const {
    bool all = (width() % most_.bundle_lines == 0 || width() >= 1024) && can_pack(main_input);
    for (int k = 0; k < max_operands; ++k) {
      all = all && (!is_walked(k) || can_pack(k) || lines_.arrays[k].across[0] == 0);
    }
    return all;
  }

  void choose_bundles() {
    if (packs() || packs_rows()) {
      if (packs_rows()) schedule_.packed = sizes_.inputs | sizes_.outputs;
      for (int k = 0; k < max_operands; ++k) schedule_.packed |= unsigned{can_pack(k)} << k;
      set_bundles(most_.bundle_lines, 1);
      return;
    }
    // Neighbouring lanes keep neighbouring lines, enough of them to fill a sector.
    int64_t lines = is_wide() && mean_length_ > 4 ? width() * item_bytes() / 32 : width();
    const int64_t parts = lines_.offsets.segments + lines_.length / 128;
    lines = lesser(lines, count_lines(lines_) * parts / full_gpu());
    const int64_t bundles = ceiling_of(width(), clamped<int64_t>(lines, 1, most_.bundle_lines));
    // A warp's lines then lie together in memory. Only bundles of several lines may be spare.
    const bool has_many_warps = bundles >= 64 * hw::warp_size && bundles < width();
    set_bundles(ceiling_of(width(), bundles), has_many_warps ? hw::warp_size : bundles);
  }

  int64_t all_bundles() const { return count_lines(lines_) / width() * bundles_; }

  void choose_parts() {
    // The board's slots take at most a sixteenth of the input.
    const int64_t slot_bytes =
        covering(most_.bundle_lines * sizes_.value_bytes, sizeof(uint64_t)) * hw::chunk_bytes;
    const int least = bits_for(
        greater<int64_t>(ceiling_of(16 * slot_bytes * bundles_, width() * sizes_.input_bytes), 32));
    // A warp waits for its longest part. But one with a segment of several parts has no buffers.
    const int bits =
        greater(least, schedule_.buffers.arrays != 0 ? greater(8, bits_for(mean_length_) + 2) : 6);
    schedule_.part_bits = bits;
    const int64_t windows = greater<int64_t>(lines_.length - 1, 0) >> bits;
    schedule_.windows = divisor_of(greater<int64_t>(windows, 1));
    schedule_.part_threads = uint32_t(windows * all_bundles());
    if (windows == 0) return;
    plan_.scratch_bytes = bytes_of_board(schedule_.part_threads,
                                         size_t(most_.bundle_lines) * size_t(sizes_.value_bytes));
    schedule_.by_ticket = int{call_.chosen.claim == tile_claim::ticket};
  }

  /// For a dense input whose threads go through it in order.
  void choose_prefetch() {
    const int64_t distance = prefetch_distance(call_);
    const int64_t slab_bytes = lines_.length * width() * item_bytes();
    const int64_t share_bytes = ceiling_of(slab_bytes, bundles_);
    const int64_t bytes = dense_bytes(lines_, input(), item_bytes());
    const bool has_slabs = lines_.extents[1] > 1;
    const bool is_in_order = lies_across(input()) ? slab_bytes <= distance / 4 : !has_slabs;
    constexpr int request_bytes = direct_prefetch::request_bytes;
    if (lines_.length > (is_scan() ? 4 : 3) || distance == 0 || !is_in_order ||
        share_bytes > request_bytes || bytes < 4 * (distance + request_bytes)) {
      return;
    }
    const uintptr_t lowest =
        input().origin + uintptr_t(lesser<int64_t>(input().along, 0) * (lines_.length - 1));
    const uintptr_t first =
        (lowest + uintptr_t(distance) + hw::chunk_bytes - 1) & -uintptr_t{hw::chunk_bytes};
    schedule_.ahead = {uint32_t(share_bytes), has_slabs ? uint32_t(slab_bytes) : 0, first,
                       lowest + uintptr_t(bytes - request_bytes) - first};
  }

  void number_threads() {
    constexpr int threads = direct_warps * hw::warp_size;
    const bool bundles_come_first = is_abreast_ && work_ != thread_work::whole_lines;
    schedule_.abreast = divisor_of(bundles_come_first ? bundles_ : 1);
    schedule_.segments = divisor_of(lines_.offsets.segments);
    schedule_.across[0] = divisor_of(bundles_);
    for (int dimension = 1; dimension < lines_.dimensions; ++dimension) {
      schedule_.across[dimension] = divisor_of(lines_.extents[dimension]);
    }
    schedule_.tail_threads = uint32_t(lines_.offsets.segments * all_bundles());
    schedule_.part_blocks = uint32_t(ceiling_of(schedule_.part_threads, threads));
    const int64_t tail_blocks =
        ceiling_of(schedule_.tail_threads, int64_t{direct_warps} * schedule_.tail_lanes);
    plan_.shape = {schedule_.part_blocks + unsigned(tail_blocks), threads,
                   size_t{direct_warps} * schedule_.buffers.warp_bytes};
  }

  const formula_call& call_;
  const line_set& lines_;
  const line_sizes& sizes_;
  const device_traits& device_;
  direct_plan<direct_schedule>& plan_;
  direct_schedule& schedule_ = plan_.schedule;
  thread_work work_ = thread_work::bundled_part;
  direct_sizes most_{sizes_, work_};
  int64_t mean_length_ = ceiling_of(lines_.length, lines_.offsets.segments);
  bool is_abreast_ = is_abreast();
  int64_t bundles_ = 0;  ///< along the innermost dimension
};

}  // namespace warpfold::detail
