// A warp's next step of float logits, on its way through shared memory.
//
// A lane's run of floats is a whole cache line. If lanes loaded their own, each load would touch 32
// lines, and L1 would limit the speed.
#pragma once

#include <warpfold/algorithm/logprobs/load.hpp>
#include <warpfold/algorithm/logprobs/run.hpp>
#include <warpfold/group/lanes.hpp>

namespace warpfold::detail {

/// A step is a run for each lane, and is named by its first column. The whole warp makes each call.
class staged_logits {
 public:
  static constexpr int run_chunks = run_logits / logit_row<float>::chunk_items;
  /// A gap after each run keeps lanes in different banks.
  static constexpr int pitch = run_chunks + 1;
  static constexpr int chunks = hw::warp_size * pitch + 1;

  /// The steps end at column `last`, and `skew` is that of their first columns.
  WF_INLINE staged_logits(const logit_row<float>& row, hw::chunk* buffer, int skew, int last)
      : row_(row),
        buffer_(buffer),
        skew_(skew),
        limit_(hw::same_in_warp(
            greater(lesser(row.chunk_limit(step_items, skew), last - skew - step_items + 1), 0))) {}

  /// Whether that step is whole, and its chunks lie within the row.
  WF_INLINE bool takes(int step) const { return uint32_t(step - skew_) < uint32_t(limit_); }

  /// Does nothing unless it takes the step.
  WF_INLINE void start_loading(const lanes<>& warp, int step) const {
    if (!takes(step)) return;
    constexpr int step_chunks = hw::warp_size * run_chunks;
    const hw::chunk* const from = row_.chunk_at(step, skew_) + warp.rank;
    hw::chunk* const to = buffer_ + warp.rank + warp.rank / run_chunks;
    warp.sync();
    WF_UNROLL
    for (int i = 0; i < step_chunks; i += hw::warp_size) {
      hw::copy_async(to + i / run_chunks * pitch, from + i);
    }
    if (skew_ != 0 && warp.rank == 0) hw::copy_async(to + chunks - 1, from + step_chunks);
  }

  /// This lane's run of the step that was last started.
  WF_INLINE array<uint32_t, run_logits> take(const lanes<>& warp) const {
    hw::wait_for_copies();
    warp.sync();
    const hw::chunk* const own = buffer_ + warp.rank * pitch;
    return logit_row<float>::load_shifted<run_chunks>(own, own + pitch, skew_);
  }

 private:
  static constexpr int step_items = hw::warp_size * run_logits;

  const logit_row<float>& row_;
  hw::chunk* buffer_;
  int skew_, limit_;
};

}  // namespace warpfold::detail
