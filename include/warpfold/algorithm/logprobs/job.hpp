// The operands of wf::token_logprobs and wf::cross_entropy, as the kernels and wf::cpu get them.
#pragma once

#include <warpfold/tile/faults.hpp>
#include <warpfold/tile/operands.hpp>

namespace warpfold {

/// What a forward call leaves of one row for its backward pass.
template <class Real = float>
struct logit_statistics {
  Real peak;     ///< the largest logit, after the cap and the temperature
  Real excess;   ///< their log-sum, less the peak
  Real divisor;  ///< of the row's loss: the number of rows in a mean, and otherwise 1
};

namespace detail {

/// What happens to a logit before it is folded. A capped logit is scaled too.
enum class logit_change { none, scaled, capped };

/// What is folded beside the log-sum: the entropy, or for label smoothing the sum of the logits.
enum class logit_extra { none, entropy, sum };

/// The places in the two declarations.
struct logit_operands {
  enum { logits, out, targets, temperatures, statistics, entropy, gradient, entropy_gradient };
  enum { temperature, softcap, label_smoothing, z_loss };

  static constexpr declaration forward{
      "token_logprobs",
      {reads(per::item, "logits", "the logits"), writes(per::line, "out", "the output"),
       reads(per::line, "targets", "the targets").of_indices(),
       reads(per::line, "temperatures", "the temperatures").optional(),
       writes(per::line, "statistics", "the statistics").optional(),
       writes(per::line, "entropy", "the entropy").optional()},
      {{"temperature", 1}, {"softcap"}, {"label_smoothing"}, {"z_loss"}}};

  static constexpr declaration backward{
      "token_logprobs_backward",
      {reads(per::item, "logits", "the logits"), writes(per::item, "out", "the logits' gradient"),
       reads(per::line, "targets", "the targets").of_indices(),
       reads(per::line, "temperatures", "the temperatures").optional(),
       reads(per::line, "statistics", "the statistics"),
       reads(per::line, "kept_entropy", "the entropy").optional(),
       reads(per::line, "gradient", "the output's gradient"),
       reads(per::line, "entropy_gradient", "the entropy's gradient").optional()},
      {{"temperature", 1}, {"softcap"}, {"label_smoothing"}, {"z_loss"}}};
};

/// Where one row starts in each array. It is 0 in an array that is not given.
using row_starts = array<uintptr_t, max_operands>;

/// A row's part of a mean, which the forward kernel leaves for the kernel that adds them up.
template <class Acc>
struct alignas(2 * sizeof(Acc)) counted_loss {
  Acc loss;
  int count;
};

/// Rows are numbered in C order, which is how a fault names them.
struct logits_job : line_operands<line_array> {
  int rows;
  /// The logits are the columns from `first` on of so many. Only a shard has fewer than all.
  int first, vocabulary;
  bool has_long_targets;
  bool is_loss;  ///< whether the output is the cross entropy, and not the log-probability
  /// Whether a row with a NaN, +inf or no token just gives NaN, as it does in PyTorch.
  bool allows_nan;
  int64_t ignore_index;
  uintptr_t counted_losses;  ///< takes the place of the output if that is a sum or a mean
  fault_sink faults;

  WF_INLINE int width() const { return int(length); }

  WF_INLINE bool reports(fault_kind kind) const {
    const bool is_of_logits =
        kind == fault_kind::logits_not_finite || kind == fault_kind::logits_all_masked;
    return kind != fault_kind::none && !(is_of_logits && allows_nan);
  }

  WF_INLINE row_starts starts_of(int row) const {
    row_starts starts;
    WF_UNROLL
    for (int k = 0; k < max_operands; ++k) starts[k] = arrays[k].origin;
    auto outer = uint32_t(row);
    WF_NO_UNROLL
    for (int dimension = 0; dimension < dimensions; ++dimension) {
      uint32_t index = outer;
      if (dimension + 1 < dimensions) {
        outer = index / uint32_t(extents[dimension]);
        index -= outer * uint32_t(extents[dimension]);
      }
      WF_UNROLL
      for (int k = 0; k < max_operands; ++k) {
        starts[k] += uintptr_t(arrays[k].across[dimension]) * index;
      }
    }
    return starts;
  }
};

}  // namespace detail
}  // namespace warpfold
