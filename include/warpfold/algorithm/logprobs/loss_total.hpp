// The sum or the mean of the rows' losses. It is their tree, in the rows' C order.
#pragma once

#include <warpfold/algorithm/logprobs/job.hpp>
#include <warpfold/hw/arithmetic.hpp>

namespace warpfold::detail {

template <class Acc>
struct counted_loss_math {
  using accumulator = Acc;
  using value = counted_loss<Acc>;
  static constexpr bool is_plain = true;

  /// No loss is -0, so this changes none.
  static WF_INLINE value identity() { return {0, 0}; }
  static WF_INLINE value combine(const value& left, const value& right) {
    return {hw::add(left.loss, right.loss), left.count + right.count};
  }
};

struct loss_total {
  uintptr_t out;
  bool is_mean;

  /// Writes the result, and a mean's divisor into each row's statistics. All `threads` call it.
  template <class Acc>
  WF_INLINE void write(const logits_job& job, const counted_loss<Acc>& total, int thread,
                       int threads) const {
    const Acc divisor = is_mean ? Acc(total.count) : 1;
    if (thread == 0) store_item<Acc>(out, hw::divide(total.loss, divisor));
    if (!is_mean || !job.arrays[logit_operands::statistics].is_given()) return;
    constexpr size_t to_divisor = sizeof(logit_statistics<Acc>) - sizeof(Acc);
    WF_NO_UNROLL
    for (int row = thread; row < job.rows; row += threads) {
      store_item<Acc>(job.starts_of(row)[logit_operands::statistics] + to_divisor, divisor);
    }
  }
};

}  // namespace warpfold::detail
