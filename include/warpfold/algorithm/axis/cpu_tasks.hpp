// How wf::cpu divides a call along an axis: into bundles of neighbouring lines, and those into
// patches of positions. A thread takes a span of a bundle, or some of its segments.
#pragma once

#include <warpfold/algorithm/axis/cpu_access.hpp>
#include <warpfold/algorithm/cpu_tiles.hpp>

namespace warpfold::detail::on_cpu {

class line_tasks {
 public:
  int patch_values;      ///< the most that a patch has, which as a rule fits the first cache
  int total_values = 0;  ///< the room for a bundle's totals
  bool is_across = false;
  int bundle_lines = 1, patch_positions = 1;
  int group_lines = 0;  ///< all of dimension 0, if a bundle goes on over another dimension
  /// If it is not 0, line_worker::joined_across reads the line, as columns so many items apart.
  int column_step = 0;
  int64_t bundles = 0;
  int64_t span_positions = 0, spans = 1;  ///< 0 and 1 unless the lines are divided
  int members = 1;

  line_tasks(const line_set& set, const line_access& access, const grid_math& math, bool scans,
             int threads)
      : patch_values(values_in_patch(set, access, math)), set_(set) {
    choose_side(greater<int64_t>(set.length, 1));
    choose_direction(math, scans);
    // A formula can see the index of a gathered item only if the rows of a patch are positions.
    is_across = is_across || (set.order.is_given() && access.may_see_index);
    const bool is_large = !scans && is_totalled_in_place(access, math);
    if (is_large) enlarge_patch(math);
    total_values = greater(2 * patch_values, 160);  // a total and a prefix for each bit, at least
    choose_patch(scans, is_large);
    if (!scans) choose_columns(access, math);
    bundles = count_lines(set) / lines_on_side() * bundles_on_side();

    const double tiles = double(count_lines(set)) * double(set.length + set.offsets.segments) *
                         math.value_bytes / tile_bytes;
    members = int(clamped<double>(tiles / min_tiles_per_thread, 1, threads));
    // Spans are read twice, so they pay only where half the threads would be idle.
    if (set.has_offsets() || 2 * bundles > members || set.length <= patch_positions) return;
    span_positions = patch_positions;
    while (set.length / span_positions * bundles >= 8 * int64_t{members}) span_positions *= 2;
    spans = (set.length - 1) / span_positions + 1;
  }

  void go_to(int64_t bundle, unsigned arrays, patch_stager& stager) const {
    int64_t steps[max_line_dimensions] = {};
    for (int dimension = int{group_lines != 0}; bundle != 0; ++dimension) {
      const int64_t count = dimension == side_ ? bundles_on_side() : set_.extents[dimension];
      steps[dimension] = bundle % count;
      bundle /= count;
    }
    const int64_t first_line = steps[side_] * bundle_lines;
    steps[side_] = group_lines == 0 ? first_line : first_line / group_lines;
    stager.patch.lines = int(lesser<int64_t>(bundle_lines, lines_on_side() - first_line));
    for (; arrays != 0; arrays &= arrays - 1) {
      const int k = hw::lowest_bit(arrays);
      const line_array& array = set_.arrays[k];
      stager.places[k] = {array.origin, array.across[nearest()], array.across[side_]};
      for (int dimension = 0; dimension < set_.dimensions; ++dimension) {
        stager.places[k].origin += uintptr_t(steps[dimension] * array.across[dimension]);
      }
    }
  }

 private:
  static constexpr int vector_lines = 8;

  /// Whether a line's second axis lies closer together in memory than its innermost.
  static bool is_permuted(const line_set& set) {
    if (set.joined.count == 0) return false;
    const int64_t along = set.arrays[main_input].along;
    const int64_t outer =
        magnitude(set.joined.periods[0] * along + set.joined.jumps[main_input][0]);
    return outer != 0 && outer <= 16 && outer < magnitude(along);
  }

  static int values_in_patch(const line_set& set, const line_access& access,
                             const grid_math& math) {
    int widest = 0;
    for (const item_format& format : access.formats) widest = greater(widest, format.bytes);
    const int fitting = (32 << 10) / (math.value_bytes + widest);
    int values = 1 << hw::highest_bit(uint32_t(clamped(fitting, 16, 4096)));
    // To use each cache line that it touches, such a patch may fill the second cache.
    while (is_permuted(set) && values < 16 * fitting && values / 16 < set.joined.periods[0])
      values *= 2;
    return values;
  }

  int nearest() const { return group_lines == 0 ? side_ : 0; }
  int64_t lines_on_side() const { return set_.extents[side_] * greater(group_lines, 1); }
  int64_t bundles_on_side() const { return (lines_on_side() - 1) / bundle_lines + 1; }

  bool lies_across(int k) const {
    const line_array& array = set_.arrays[k];
    const int64_t across = magnitude(array.across[nearest()]);
    return across != 0 && (array.along == 0 || across < magnitude(array.along));
  }

  /// A patch costs as much as some hundred items, so it must not be held to a few short lines.
  void choose_side(int64_t length) {
    const int64_t few = lesser(512, patch_values / 4) / length;
    for (int other = 1; other < set_.dimensions && lines_on_side() < few; ++other) {
      if (side_ == 0 && set_.joined.count == 0 && !set_.has_offsets()) {
        group_lines = int(set_.extents[0]);
        side_ = other;
      } else if (set_.extents[other] > 2 * set_.extents[side_]) {
        side_ = other;
      }
    }
  }

  /// Whether vectors should go across lines that lie along memory, though that transposes them.
  bool is_too_short_along(const grid_math& math, bool scans, int64_t length) const {
    if (set_.has_offsets()) return length <= 32;
    if (scans && math.order == scan_order::prefixes) return length <= 256;
    if (scans) return length <= 32 && math.add_to_each == nullptr;
    if (math.of_values.total_rows == nullptr) return length <= 64;
    if (math.order == scan_order::any) return length < 16;
    const bool fills_vectors = length >= 16 && is_power_of_two(int(length));
    return length < 64 && !fills_vectors;
  }

  void choose_direction(const grid_math& math, bool scans) {
    const auto usual_length = greater<int64_t>(set_.length / set_.offsets.segments, 1);
    // Most scans pass over each row of a patch several times, so narrow rows cost them more.
    const int least_lines =
        !scans || math.order == scan_order::any ? vector_lines : 2 * vector_lines;
    is_across = is_too_short_along(math, scans, usual_length)
                    ? lines_on_side() >= vector_lines
                    : lies_across(main_input) && lines_on_side() >= least_lines;
  }

  /// Whether the wide folds take the input's items as they are stored.
  static bool folds_stored(const line_access& access, const grid_math& math, bool across) {
    const bool is_unconverted = access.formats[main_input].convert == nullptr;
    if (access.can_fold_items(across)) return is_unconverted || access.folds_stored_items;
    return is_unconverted && access.items_are_values && math.of_values.total_rows != nullptr;
  }

  /// Then a patch passes through the cache only once, and need not fit it.
  bool is_totalled_in_place(const line_access& access, const grid_math& math) const {
    const line_array& input = set_.arrays[main_input];
    const int64_t step = is_across ? input.across[side_] : input.along;
    const bool has_jumps = set_.joined.count != 0 && set_.joined.periods[0] < int64_t{1} << 18;
    return folds_stored(access, math, is_across) && group_lines == 0 && !set_.has_offsets() &&
           !has_jumps && step == access.formats[main_input].stored_bytes;
  }

  void choose_columns(const line_access& access, const grid_math& math) {
    if (!is_permuted(set_) || set_.has_offsets() || !folds_stored(access, math, true)) return;
    const line_array& input = set_.arrays[main_input];
    const joined_axes& joined = set_.joined;
    const int bytes = access.formats[main_input].stored_bytes;
    uint64_t offsets = input.origin | uint64_t(input.along);
    for (int i = 0; i < set_.dimensions; ++i) offsets |= uint64_t(input.across[i]);
    for (int i = 0; i < joined.count; ++i) offsets |= uint64_t(joined.jumps[main_input][i]);
    const int64_t period = joined.periods[0];
    const int64_t step = (period * input.along + joined.jumps[main_input][0]) / bytes;
    const int64_t columns = joined.count > 1 ? joined.periods[1] : set_.length / period;
    if (offsets % bytes != 0 || step < 1 || step > 4 || period % 8 != 0 || columns < 8 ||
        period * step > patch_values || set_.length < 2048) {
      return;
    }
    column_step = int(step);
    is_across = false;
    bundle_lines = 1;
    enlarge_patch(math);
    // This leaves room for a column more at each end.
    patch_positions = 4 * patch_values / power_of_two_from(column_step);
  }

  void enlarge_patch(const grid_math& math) {
    const double items = double(count_lines(set_)) * double(set_.length);
    while (patch_values * math.value_bytes < 256 << 10 && patch_values < items) patch_values *= 2;
  }

  void choose_patch(bool scans, bool is_large) {
    const int64_t lines = lines_on_side();
    const bool reads_across = lies_across(main_input);
    const bool writes_across = scans ? lies_across(main_output) : reads_across;
    // An array that is transposed on its way needs whole cache lines on both sides.
    int least_positions = patch_values;
    if (is_across) {
      least_positions = is_large ? 64 : reads_across && writes_across ? 8 : 32;
    } else if (reads_across || writes_across) {
      least_positions = greater(patch_values / 16, 1);
    } else if (set_.joined.count != 0 && !is_permuted(set_) &&
               set_.joined.periods[0] < patch_values / 4) {
      least_positions = patch_values / 8;  // the next line may fill the gaps in this one
    }
    const auto length = int(clamped<int64_t>(set_.length, 2, patch_values));
    const int totals =
        grid_folder::count_totals(set_.length / lesser(least_positions, patch_values), scans);
    int most = lesser(patch_values / lesser(least_positions, length), total_values / totals);
    if (most >= 2 * vector_lines) most = most / vector_lines * vector_lines;
    bundle_lines = most = greater(most, 1);
    const auto even_share = int((lines - 1) / bundles_on_side() + 1);
    bundle_lines = int(lesser<int64_t>(lines, lesser(round_up(even_share, vector_lines), most)));
    if (group_lines != 0) bundle_lines = greater(bundle_lines / group_lines, 1) * group_lines;

    const int room = patch_values / bundle_lines;
    patch_positions =
        set_.length <= room ? power_of_two_from(length) : 1 << hw::highest_bit(uint32_t(room));
  }

  const line_set& set_;
  int side_ = 0;  ///< the dimension in which a bundle's lines are neighbours
};

}  // namespace warpfold::detail::on_cpu
