// Plans and launches the kernels of bucket. It knows no types, so Python calls it too.
#pragma once

#include <warpfold/algorithm/index/kernels.hpp>
#include <warpfold/algorithm/index/problem.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail {

/// Up to this many, a launch to sum the counts takes longer than for each block to do so.
constexpr uint32_t most_unsummed_shares = 32;

class bucket_launcher {
 public:
  /// There is at least one bin, unless there are no indices.
  bucket_launcher(const bucket_problem& problem, const device_traits& device)
      : problem_(problem),
        device_(device),
        key_bits_(hw::highest_bit(problem.last_bin() | 1) + 1),
        passes_(covering(key_bits_, max_digit_bits)),
        digit_bits_(covering(key_bits_, passes_)),
        search_{problem.offsets, uint32_t(problem.bins), uint32_t(problem.length)} {
    pass_.keys = problem.index;
    pass_.items = problem.items;
    pass_.length = uint32_t(problem.length);
    pass_.digit = {0, (1U << digit_bits_) - 1};
    pass_.reads_index = true;
    pass_.last_bin = problem.last_bin();
  }

  template <class Backend>
  status run(Backend& on) {
    WF_DETAIL_TRY(driver<Backend>::faults(on, pass_.faults));
    if (problem_.length <= most_rows() * sort_threads) return sort_one_tile(on);
    divide();
    void* workspace = nullptr;
    WF_DETAIL_TRY(driver<Backend>::workspace(on, lay_out(0), workspace));
    lay_out(reinterpret_cast<uintptr_t>(workspace));
    for (int pass = 0; pass < passes_; ++pass) WF_DETAIL_TRY(sort_by_digit(on, pass));
    if (digits_are_bins()) return {};
    constexpr unsigned threads = find_offsets_kernel::max_threads;
    return driver<Backend>::launch(on, {search_blocks(threads), threads},
                                   find_offsets_kernel{pass_.keys, search_});
  }

 private:
  static uint32_t shares_of(int64_t count, int64_t each) {
    return uint32_t((count + each - 1) / each);
  }

  bool digits_are_bins() const { return problem_.bins <= digit_values; }
  int key_bytes() const { return key_bits_ <= 16 ? 2 : 4; }

  int most_rows() const {
    int rows = max_sort_rows;
    while (tile_sorter::shared_bytes(rows) > device_.max_shared_bytes) rows -= row_group;
    return rows;
  }
  static int rows_for(int64_t items) {
    return int(greater(shares_of(items, row_group * sort_threads), 1U)) * row_group;
  }

  unsigned search_blocks(unsigned threads) const {
    return shares_of(problem_.bins + 1, threads * offsets_search::each_lane);
  }

  template <class Backend>
  status sort_one_tile(Backend& on) {
    const unsigned blocks =
        lesser(greater(search_blocks(sort_threads), shares_of(pass_.length, sort_threads)),
               unsigned(device_.multiprocessors));
    pass_.rows = rows_for(pass_.length);
    pass_.share = shares_of(pass_.length, blocks);
    pass_.to_items = problem_.sorted;
    return driver<Backend>::launch(on,
                                   {blocks, sort_threads, tile_sorter::shared_bytes(pass_.rows)},
                                   one_tile_kernel{{}, pass_, digit_bits_, key_bits_, search_});
  }

  /// Into equal shares of whole tiles, as many as run at once.
  void divide() {
    const uint32_t even = shares_of(pass_.length, device_.multiprocessors * sort_blocks);
    const uint32_t tiles = shares_of(even, most_rows() * sort_threads);
    pass_.rows = rows_for(shares_of(even, tiles));
    pass_.share = tiles * pass_.tile_items();
    pass_.shares = shares_of(pass_.length, pass_.share);
    pass_.is_summed = pass_.shares > most_unsummed_shares;
  }

  /// Returns the bytes of the workspace.
  size_t lay_out(uintptr_t workspace) {
    size_t bytes = 0;
    const auto take = [&](bool is_needed, size_t count, int item_bytes) {
      const integer_list list{is_needed ? hw::global_pointer<void>(workspace + bytes) : nullptr,
                              item_bytes};
      if (is_needed)
        bytes += (count * item_bytes / hw::cache_line_bytes + 1) * hw::cache_line_bytes;
      return list;
    };
    pass_.counts = static_cast<uint32_t*>(take(true, (pass_.shares + 1) * digit_values, 4).at);
    keys_[0] = take(!digits_are_bins(), pass_.length, key_bytes());
    keys_[1] = take(passes_ > 1, pass_.length, key_bytes());
    items_ = take(passes_ > 1, pass_.length, lesser(problem_.sorted.bytes, 4));
    return bytes;
  }

  /// The items go to and fro between the output and the workspace, and end in the output.
  template <class Backend>
  status sort_by_digit(Backend& on, int pass) {
    const int later = passes_ - 1 - pass;
    pass_.to_keys = keys_[pass % 2];
    pass_.to_items = later == 0       ? problem_.sorted
                     : later % 2 == 0 ? integer_list{problem_.sorted.at, items_.bytes}
                                      : items_;
    WF_DETAIL_TRY(
        driver<Backend>::launch(on, {pass_.shares, sort_threads}, count_digits_kernel{{}, pass_}));
    if (pass_.is_summed) {
      WF_DETAIL_TRY(driver<Backend>::launch(on, {digit_values / hw::warp_size, sort_threads},
                                            sum_counts_kernel{{}, pass_.counts, pass_.shares}));
    }
    WF_DETAIL_TRY(driver<Backend>::launch(
        on, {pass_.shares, sort_threads, tile_sorter::shared_bytes(pass_.rows)},
        scatter_kernel{{}, pass_, digits_are_bins() ? search_ : offsets_search{}}));
    pass_.keys = pass_.to_keys;
    pass_.items = pass_.to_items;
    pass_.reads_index = false;
    pass_.digit.shift += digit_bits_;
    return {};
  }

  const bucket_problem& problem_;
  const device_traits& device_;
  int key_bits_, passes_, digit_bits_;
  offsets_search search_;
  sort_pass pass_{};
  integer_list keys_[2] = {}, items_{};
};

}  // namespace warpfold::detail
