// Plans and launches the kernels of bucket. It knows no types, so Python calls it too.
#pragma once

#include <warpfold/algorithm/index/kernels.hpp>
#include <warpfold/algorithm/index/one_tile.hpp>
#include <warpfold/algorithm/index/problem.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail {

/// Up to this many, a launch to sum the counts takes longer than for each block to do so.
constexpr uint32_t most_unsummed_shares = 64;

class bucket_launcher {
 public:
  /// There is at least one bin, unless there are no indices.
  bucket_launcher(const bucket_problem& problem, const device_traits& device)
      : problem_(problem),
        device_(device),
        key_bits_(hw::highest_bit(problem.last_bin() | 1) + 1),
        passes_(covering(key_bits_, max_digit_bits)) {
    pass_.keys = problem.index;
    pass_.items = problem.items;
    pass_.length = uint32_t(problem.length);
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
    if (last_pass_writes_offsets()) return {};
    constexpr unsigned threads = find_offsets_kernel::max_threads;
    const offsets_search search = plan_search(all_offsets(), 64 * device_.multiprocessors);
    return driver<Backend>::launch(
        on, {shares_of(all_offsets(), threads / hw::warp_size * search.group_bins), threads},
        find_offsets_kernel{pass_.keys, search});
  }

 private:
  static uint32_t shares_of(int64_t count, int64_t each) {
    return uint32_t((count + each - 1) / each);
  }

  uint32_t all_offsets() const { return uint32_t(problem_.bins) + 1; }
  /// That spares it writing the keys. But one block may have to write most of the offsets, so there
  /// must be far fewer than keys. And it reaches only the bins that the index's type can name.
  bool last_pass_writes_offsets() const {
    return problem_.bins == int64_t{pass_.last_bin} + 1 && problem_.bins <= problem_.length / 8;
  }
  int key_bytes() const { return key_bits_ <= 16 ? 2 : 4; }

  uint32_t tiles() const { return shares_of(pass_.length, pass_.tile_items()); }
  int most_rows() const {
    constexpr size_t static_bytes = hw::cache_line_bytes;
    int rows = max_sort_rows;
    while (tile_sorter::shared_bytes(rows) + static_bytes > device_.max_shared_bytes)
      rows -= row_group;
    return rows;
  }
  static int rows_for(int64_t items) {
    return int(greater(shares_of(items, row_group * sort_threads), 1U)) * row_group;
  }

  /// For that many `warps` at once to find that many `offsets`.
  offsets_search plan_search(uint32_t offsets, int warps) const {
    const bool are_few = offsets <= 2U * warps * hw::warp_size;
    const uint32_t group_bins = hw::warp_size * (are_few ? 1 : offsets_search::most_lane_bins);
    return {problem_.offsets, group_bins, all_offsets(), pass_.length, 0};
  }

  template <class Backend>
  status sort_one_tile(Backend& on) {
    const uint32_t wanted = greater(shares_of(pass_.length, one_tile_kernel::few / 4),
                                    shares_of(all_offsets(), 8 * sort_threads));
    const uint32_t block_bins =
        shares_of(all_offsets(), lesser(wanted, uint32_t(device_.multiprocessors)));
    const unsigned blocks = shares_of(all_offsets(), block_bins);
    pass_.rows = rows_for(pass_.length);
    pass_.share = shares_of(pass_.length, blocks);
    pass_.to_items = problem_.sorted;
    return driver<Backend>::launch(
        on, {blocks, sort_threads, tile_sorter::shared_bytes(pass_.rows)},
        one_tile_kernel{{}, pass_, block_bins, plan_search(block_bins, sort_warps)});
  }

  /// Into equal shares of whole tiles, as many as run at once.
  void divide() {
    const uint32_t even = shares_of(pass_.length, device_.multiprocessors * sort_blocks);
    const uint32_t tiles = shares_of(even, most_rows() * sort_threads);
    pass_.rows = rows_for(shares_of(even, tiles));
    pass_.share = tiles * pass_.tile_items();
    pass_.shares = shares_of(pass_.length, pass_.share);
    pass_.share_tiles = tiles;
    pass_.is_summed = pass_.shares > most_unsummed_shares || tiles > 1;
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
    pass_.earlier_in_share =
        static_cast<uint32_t*>(take(pass_.share_tiles > 1, tiles() * digit_values, 4).at);
    const int key_copies = passes_ - int{last_pass_writes_offsets()};
    for (int k = 0; k < 2; ++k) keys_[k] = take(k < key_copies, pass_.length, key_bytes());
    items_ = take(passes_ > 1, pass_.length, lesser(problem_.sorted.bytes, 4));
    return bytes;
  }

  /// The items go to and fro between the output and the workspace, and end in the output.
  template <class Backend>
  status sort_by_digit(Backend& on, int pass) {
    const int later = passes_ - 1 - pass;
    const bool writes_offsets = later == 0 && last_pass_writes_offsets();
    // A narrower digit makes longer runs in the output, which are much quicker to write.
    const int bits = (key_bits_ + pass) / passes_;
    pass_.digit.mask = (1U << bits) - 1;
    pass_.to_keys = writes_offsets ? integer_list{} : keys_[pass % 2];
    pass_.to_items = later == 0       ? problem_.sorted
                     : later % 2 == 0 ? integer_list{problem_.sorted.at, items_.bytes}
                                      : items_;
    WF_DETAIL_TRY(
        driver<Backend>::launch(on, {pass_.shares, sort_threads}, count_digits_kernel{{}, pass_}));
    if (pass_.is_summed) {
      WF_DETAIL_TRY(driver<Backend>::launch(on, {digit_values / hw::warp_size, sort_threads},
                                            sum_counts_kernel{{}, pass_.counts, pass_.shares}));
    }
    WF_DETAIL_TRY(
        driver<Backend>::launch(on, {tiles(), sort_threads, tile_sorter::shared_bytes(pass_.rows)},
                                scatter_kernel{{},
                                               pass_,
                                               writes_offsets ? problem_.offsets : integer_list{},
                                               uint32_t(problem_.bins)}));
    pass_.keys = pass_.to_keys;
    pass_.items = pass_.to_items;
    pass_.reads_index = false;
    pass_.digit.shift += bits;
    return {};
  }

  const bucket_problem& problem_;
  const device_traits& device_;
  int key_bits_, passes_;
  sort_pass pass_{};
  integer_list keys_[2] = {}, items_{};
};

}  // namespace warpfold::detail
