// Plans and launches a reduction of segments whose positions an order names.
#pragma once

#include <warpfold/algorithm/axis/direct/plan.hpp>
#include <warpfold/algorithm/axis/gathered/schedule.hpp>

namespace warpfold::detail {

/// The items and segments that a thread of the last launch has, on average.
constexpr int gathered_thread_steps = 32;

class gathered_planner {
 public:
  gathered_planner(const formula_call& call, const line_sizes& sizes, const device_traits& device)
      : call_(call), sizes_(sizes), device_(device) {}

  /// `launch(access, shape, schedule)` launches the kernel.
  template <class Backend, class Launch>
  status run(Backend& on, const Launch& launch) {
    schedule_.lines = lines_;
    schedule_.offsets = {{call_.offsets.data, int(call_.offsets.item_bytes)},
                         uint32_t(lines_.length)};
    schedule_.bundles = divisor_of(bundles_);
    choose_parts();
    if (double(all_bundles()) * double(greater<int64_t>(windows(0), 1)) > max_direct_threads) {
      return failure(errc::invalid_argument, "%s has too many items for one call by index",
                     call_.input().name);
    }
    const int levels = count_levels();
    void* workspace = nullptr;
    const auto launch_threads = [&] {
      const auto blocks = unsigned(ceiling_of(schedule_.threads, gathered_threads));
      return launch(access_, launch_shape{blocks, gathered_threads}, schedule_);
    };
    if (levels != 0) {
      const size_t bytes = bytes_before(levels) + size_t(windows(0)) * sizeof(gathered_range);
      WF_DETAIL_TRY(driver<Backend>::workspace(on, bytes, workspace));
      schedule_.window_segments = hw::global_pointer<gathered_range>(
          reinterpret_cast<uintptr_t>(workspace) + bytes_before(levels));
      schedule_.finds_segments = true;
      schedule_.threads = uint32_t(windows(0));
      WF_DETAIL_TRY(launch_threads());
      schedule_.finds_segments = false;
    }
    for (int level = 0; level <= levels; ++level) {
      schedule_.levels = level;
      schedule_.is_last = level == levels;
      if (level < levels) {
        schedule_.totals[level] = reinterpret_cast<uintptr_t>(workspace) + bytes_before(level);
      }
      number_threads(level < levels ? windows(level) : last_turns());
      WF_DETAIL_TRY(launch_threads());
    }
    return {};
  }

 private:
  int64_t width() const { return lines_.extents[0]; }
  int64_t all_bundles() const { return count_lines(lines_) / width() * bundles_; }
  int64_t resident_threads() const { return int64_t{device_.multiprocessors} * 1024; }
  int64_t total_bytes() const { return int64_t{bundle_lines_} * sizes_.value_bytes; }
  int64_t windows(int level) const { return lines_.length >> schedule_.bits_of(level); }

  bool divides_into(row_access access) const {
    const int lines = gathered_sizes(sizes_, access).bundle_lines;
    bool all = has_access(sizes_, access) && width() % lines == 0;
    for (int k = 0; k < max_operands; ++k) {
      const bool is_moved = is_in(sizes_.inputs, k) || call_.declared->arrays[k].is_written;
      all = all && (!is_moved || !lines_.arrays[k].is_given() || can_pack(call_, lines_, k, lines));
    }
    return all;
  }

  row_access choose_access() const {
    if (divides_into(row_access::whole_pack)) return row_access::whole_pack;
    return divides_into(row_access::half_pack) ? row_access::half_pack : row_access::by_item;
  }

  /// The totals take at most a fifteenth of the input. Parts have 64 positions if that gives enough
  /// threads, and otherwise 32.
  void choose_parts() {
    const int least =
        bits_for(ceiling_of(16 * total_bytes() * bundles_, width() * sizes_.input_bytes));
    const bool fills_device = (lines_.length >> 6) * all_bundles() >= 2 * resident_threads();
    schedule_.part_bits = clamped(least, fills_device ? 6 : 5, max_gathered_part_bits);
  }

  /// A launch costs as much as a thread's fold of some dozens of values.
  int count_levels() const {
    int levels = 0;
    while (levels < max_gathered_levels && windows(levels) > 2) ++levels;
    return levels;
  }

  size_t bytes_before(int level) const {
    size_t bytes = 0;
    for (int below = 0; below < level; ++below) {
      bytes += size_t(ceiling_of(windows(below) * all_bundles() * total_bytes(), 32) * 32);
    }
    return bytes;
  }

  /// A thread takes several short segments, since it costs more to start than they do.
  int64_t last_turns() const {
    const int64_t segments = lines_.offsets.segments;
    const int64_t steps = lines_.offsets.steps();
    const int64_t filling = ceiling_of(2 * resident_threads(), all_bundles());
    const int64_t turns = greater(steps / gathered_thread_steps, filling);
    return lesser(lesser(turns, segments), int64_t(max_direct_threads) / all_bundles());
  }

  void number_threads(int64_t turns) {
    const bool is_abreast = lies_across(lines_.arrays[main_input]);
    schedule_.abreast = divisor_of(is_abreast ? bundles_ : 1);
    schedule_.turns = divisor_of(turns);
    schedule_.across[0] = divisor_of(is_abreast ? 1 : bundles_);
    for (int dimension = 1; dimension < lines_.dimensions; ++dimension) {
      schedule_.across[dimension] = divisor_of(lines_.extents[dimension]);
    }
    schedule_.all_bundles = uint32_t(all_bundles());
    schedule_.threads = uint32_t(turns * all_bundles());
  }

  const formula_call& call_;
  const line_sizes& sizes_;
  const device_traits& device_;
  line_set lines_ = lines_of(call_);
  row_access access_ = choose_access();
  int bundle_lines_ = gathered_sizes(sizes_, access_).bundle_lines;
  int64_t bundles_ = ceiling_of(width(), bundle_lines_);  ///< along the innermost dimension
  gathered_schedule schedule_{};
};

}  // namespace warpfold::detail
