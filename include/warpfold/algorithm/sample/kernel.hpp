// The sampling kernel. A cluster finds a row's largest logit, then the threshold, then the token.
#pragma once

#include <warpfold/algorithm/sample/logits.hpp>
#include <warpfold/group/lanes.hpp>
#include <warpfold/op/math.hpp>

namespace warpfold::detail::sampling {

constexpr int max_row_blocks = 16;
constexpr int max_warps = hw::max_block_threads / hw::warp_size;

struct job {
  call_operands operands;
  row_layout layout;
  fault_sink faults;
};

/// Of some tokens: the weight of those above the threshold, and the number of those that tie with
/// it.
struct alignas(hw::chunk_bytes) tally {
  uint64_t weight;
  uint32_t ties;
};

struct block_state {
  double settings[max_operands];
  int32_t tops[max_warps + 1];  ///< the key of each warp's largest logit, and of the block's
  /// Other blocks read these, so passes take turns with two sets.
  uint64_t bin_sums[2][bins];
  uint64_t warp_sums[2][max_warps];
  crossing found;
  uint32_t ties_left;  ///< to keep, from the part that was found on
};

template <class Item>
class row_sampler {
 public:
  WF_INLINE row_sampler(const job& given, int64_t row)
      : job_(given), row_(row), logits_(given.operands, given.layout, row) {}

  WF_INLINE void run() {
    logits_.prefetch();
    if (rank() >= formula::uniform && rank() <= formula::min_p) {
      state().settings[rank()] = job_.operands.read(rank(), row_);
    }
    WF_NO_UNROLL
    for (int i = rank(); i < bin_chunks; i += reader::threads()) {
      hw::dynamic_shared()[i] = {};
    }
    const float top = find_top();
    const settings asked = settings::from(state().settings);
    const fault_kind fault = asked.fault(top);
    if (fault != fault_kind::none) {
      sync_row();  // no block leaves while another reads its memory
      if (rank() + hw::block_in_cluster() != 0) return;
      job_.faults.record(device_fault::of(fault, row_));
      job_.operands.write(row_, 0);
      return;
    }
    const weigher weigh(asked, top);
    bin_finder finder{*this, weigh};
    draw(weigh, find_threshold<Item>(finder, job_.operands.length, asked, weigh, top),
         fraction::of(asked.uniform));
  }

 private:
  using reader = row_reader<Item>;
  using chunk = logit_chunk<Item>;
  using keys = keys_of<Item>;
  using sum_math = plain_math<operation::sum, uint64_t>;

  static WF_INLINE block_state& state() { return hw::static_shared<block_state, block_state>(); }
  static WF_INLINE int rank() { return reader::rank(); }
  static WF_INLINE int warp() { return int(hw::thread_index().x / hw::warp_size); }
  static WF_INLINE lanes<> own_warp() { return {int(hw::thread_index().x % hw::warp_size)}; }
  static WF_INLINE void sync_row() {
    hw::cluster_blocks() == 1 ? hw::sync_block() : hw::sync_cluster();
  }
  template <operation Which, class T>
  static WF_INLINE T across_warp(T x) {
    return reduce_members(own_warp(), plain_math<Which, T>{}, x, all_valid{});
  }

  /// NaN if the row has one.
  WF_INLINE float find_top() const {
    float top = -words::infinity<float>();
    logits_.for_each_chunk([&](const chunk& items) {
      WF_UNROLL
      for (int i = 0; i < chunk::count; ++i) top = hw::larger_or_nan(top, items[i]);
    });
    const int lane = own_warp().rank;
    int32_t* const tops = state().tops;
    int32_t key = hw::is_equal(top, top) ? keys::of(top) : highest_integer<int32_t>();
    key = across_warp<operation::maximum>(key);
    if (lane == 0) tops[warp()] = key;
    hw::sync_block();
    key = across_warp<operation::maximum>(tops[lesser(lane, reader::warps() - 1)]);
    if (hw::cluster_blocks() == 1) return keys::logit(key);
    if (rank() == 0) tops[max_warps] = key;
    hw::sync_cluster();
    if (lane < hw::cluster_blocks()) key = *hw::in_cluster_block(tops + max_warps, lane);
    return keys::logit(across_warp<operation::maximum>(key));
  }

  struct block_sums {
    uint64_t before, total;
  };

  /// For the whole block. Only its first `parts` threads have an `own` that is not 0.
  WF_INLINE block_sums scan_block(uint64_t own, int parts) {
    uint64_t* const of_warp = state().warp_sums[scans_++ % 2];
    const int warps = covering(parts, hw::warp_size);
    const int lane = own_warp().rank;
    uint64_t before = 0;
    if (warp() < warps) {
      const auto scan = scan_lanes(own_warp(), sum_math{}, own, all_valid{});
      before = scan.before({0, false}).folded;
      if (scan.has_total()) of_warp[warp()] = scan.total();
    }
    hw::sync_block();
    if (warp() >= warps) return {0, 0};
    const uint64_t of_lane = lane < warps ? of_warp[lane] : 0;
    return {before + across_warp<operation::sum>(lane < warp() ? of_lane : 0),
            across_warp<operation::sum>(of_lane)};
  }

  static WF_INLINE bool crosses(uint64_t before, uint64_t own, uint64_t wanted) {
    return before < wanted && wanted <= before + own;
  }

  struct bin_finder {
    row_sampler& row;
    const weigher& weigh;

    WF_INLINE crossing find_bin(const key_range<Item>& range, bool by_weight, const goal& wanted) {
      const bool sums_weights = by_weight && !range.has_a_bin_for_each_key();
      row.fill_bins(range, sums_weights, weigh);
      uint64_t own = row.total_of_own_bin(sums_weights);
      if (by_weight && !sums_weights) own *= weigh(keys::logit(range.of_bin(rank()).high));
      const block_sums sums = row.scan_block(own, bins);
      if (own != 0) {
        const uint64_t amount = wanted.for_total(sums.total);
        if (crosses(sums.before, own, amount)) state().found = {amount - sums.before, own, rank()};
      }
      hw::sync_block();
      return state().found;
    }
  };

  /// Shared memory has no quick atomics of 64 bits, so each half of a sum has a word.
  WF_INLINE void fill_bins(const key_range<Item>& range, bool sums_weights,
                           const weigher& weigh) const {
    uint32_t* const own_copy =
        hw::keep_shared_in_register(hw::dynamic_shared()->word + (rank() & (bin_copies - 1)));
    const auto lower_half = [&](uint32_t depth) {
      const uint32_t bin = depth <= range.span ? depth >> range.shift : bins;
      return own_copy + bin * bin_copies;
    };
    const float lowest = keys::logit(range.low());
    const auto count = [&](const chunk& items) {
      if (hw::is_less(items.largest(), lowest)) return;
      WF_UNROLL
      for (int i = 0; i < chunk::count; ++i) {
        hw::add_in_block(lower_half(range.depth_of(items.key(i))), 1);
      }
    };
    const auto add_weights = [&](const chunk& items) {
      array<uint32_t, chunk::count> depths;
      uint32_t least = ~0U;
      WF_UNROLL
      for (int i = 0; i < chunk::count; ++i) {
        depths[i] = range.depth_of(items.key(i));
        least = lesser(least, depths[i]);
      }
      if (least > range.span) return;
      WF_UNROLL
      for (int i = 0; i < chunk::count; ++i) {
        const uint64_t weight = weigh(items[i]);
        uint32_t* const lower = lower_half(depths[i]);
        const uint64_t sum = weight + hw::add_in_block(lower, uint32_t(weight));
        hw::add_in_block(lower + words_of_halves, uint32_t(sum >> 32));
      }
    };
    sums_weights ? logits_.for_each_chunk(add_weights) : logits_.for_each_chunk(count);
    hw::sync_block();
  }

  /// Sums and clears the copies of one word. Lanes start at different copies, to be in different
  /// banks.
  static WF_INLINE uint64_t take_copies(int word) {
    constexpr int chunks = bin_copies / 4;
    hw::chunk* const copies = hw::dynamic_shared() + word * chunks;
    uint64_t total = 0;
    WF_UNROLL
    for (int i = 0; i < chunks; ++i) {
      hw::chunk& at = copies[(i + (word * chunks >> 3)) & (chunks - 1)];
      const hw::chunk taken = at;
      at = {};
      total += uint64_t{taken.word[0]} + taken.word[1] + taken.word[2] + taken.word[3];
    }
    return total;
  }

  /// Thread i gets the sum of bin i over the whole cluster, or 0 if there is no such bin.
  WF_INLINE uint64_t total_of_own_bin(bool has_upper_half) {
    uint64_t total = 0;
    if (rank() < bins) {
      total = take_copies(rank());
      if (has_upper_half) total += take_copies(bins + 1 + rank()) << 32;
    }
    if (hw::cluster_blocks() == 1) return total;
    uint64_t* const shared = state().bin_sums[passes_++ % 2] + rank() % bins;
    if (rank() < bins) *shared = total;
    hw::sync_cluster();
    if (rank() >= bins) return 0;
    total = 0;
    WF_UNROLL
    for (int block = 0; block < max_row_blocks; ++block) {
      if (block < hw::cluster_blocks()) total += *hw::in_cluster_block(shared, block);
    }
    return total;
  }

  static WF_INLINE void add_to(tally& counted, const chunk& items, const weigher& weigh,
                               const threshold& kept) {
    if (hw::is_less(items.largest(), kept.logit)) return;
    WF_UNROLL
    for (int i = 0; i < chunk::count; ++i) {
      counted.weight += weigh.after_min_p(items[i], hw::is_less(kept.logit, items[i]));
      counted.ties += uint32_t{hw::is_equal(kept.logit, items[i])};
    }
  }

  /// The cluster tallies the sections. Its first block picks one, and then a chunk of that.
  WF_INLINE void draw(const weigher& weigh, const threshold& kept, fraction uniform) {
    tally own{};
    logits_.for_each_chunk([&](const chunk& items) { add_to(own, items, weigh, kept); });
    own = {across_warp<operation::sum>(own.weight), across_warp<operation::sum>(own.ties)};
    auto* const of_section = reinterpret_cast<tally*>(hw::dynamic_shared());  // over the bins
    if (own_warp().rank == 0) *hw::in_cluster_block(of_section + reader::section(), 0) = own;
    sync_row();
    if (hw::block_in_cluster() != 0) return;

    const uint64_t tie_weight = weigh.after_min_p(kept.logit);
    const int sections = hw::cluster_blocks() * reader::warps();
    own = rank() < sections ? of_section[rank()] : tally{};
    const share in_row = share_of(own, sections, kept.ties, tie_weight);
    const uint64_t wanted = uniform.floor_of(in_row.sums.total) + 1;
    if (crosses(in_row.sums.before, in_row.weight, wanted)) {
      state().found = {wanted - in_row.sums.before, in_row.weight, rank()};
      state().ties_left = in_row.ties_left;
    }
    hw::sync_block();
    draw_in_section(state().found, weigh, {kept.logit, state().ties_left}, tie_weight);
  }

  /// What is kept of a thread's tokens, which follow those of the thread before.
  struct share {
    uint64_t weight;
    uint32_t ties_left;  ///< before them
    block_sums sums;
  };

  WF_INLINE share share_of(const tally& own, int parts, uint32_t ties, uint64_t tie_weight) {
    if (ties != threshold::all_ties)
      ties -= lesser(ties, uint32_t(scan_block(own.ties, parts).before));
    const uint64_t weight = own.weight + lesser(own.ties, ties) * tie_weight;
    return {weight, ties, scan_block(weight, parts)};
  }

  /// Each thread takes as many neighbouring chunks as it takes to cover the section.
  WF_INLINE void draw_in_section(const crossing section, const weigher& weigh,
                                 const threshold& kept, uint64_t tie_weight) {
    const int chunks = logits_.section_chunks();
    const int each = covering(chunks, reader::threads());
    const int first = section.part * chunks + lesser(rank() * each, chunks);
    const int end = section.part * chunks + lesser((rank() + 1) * each, chunks);
    tally own{};
    WF_NO_UNROLL
    for (int index = first; index < end; ++index) add_to(own, logits_.read(index), weigh, kept);
    const share in_section = share_of(own, covering(chunks, each), kept.ties, tie_weight);
    if (!crosses(in_section.sums.before, in_section.weight, section.needed)) return;

    threshold left{kept.logit, in_section.ties_left};
    uint64_t running = in_section.sums.before;
    int token = logits_.first_token_of(first);
    WF_NO_UNROLL
    for (int index = first; running < section.needed; ++index) {
      const chunk items = logits_.read(index);
      WF_UNROLL
      for (int i = 0; i < chunk::count; ++i) {
        running += weigh.after_min_p(items[i], left.keeps_next(items[i]));
        token += int{running < section.needed};
      }
    }
    job_.operands.write(row_, token);
  }

  const job& job_;
  int64_t row_;
  reader logits_;
  uint32_t passes_ = 0, scans_ = 0;
};

template <class Item>
struct kernel {
  using math = plain_math<operation::sum, uint64_t>;
  static constexpr int max_threads = hw::max_block_threads;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = false;

  job given;

  WF_INLINE void operator()() const {
    row_sampler<Item>(given, hw::block_index().x / unsigned(hw::cluster_blocks())).run();
  }
};

}  // namespace warpfold::detail::sampling
