// A call on logits with its types taken away, and its checks. C++ and Python both fill one in.
#pragma once

#include <warpfold/algorithm/logprobs/loss_total.hpp>
#include <warpfold/runtime/arrays/call.hpp>

namespace warpfold {

/// What wf::cross_entropy makes of the rows' losses.
enum class reduction { none, sum, mean };

namespace detail {

struct logits_call : formula_call, logit_operands {
  /// Tiles and pieces may reach past it without overflowing an int.
  static constexpr int64_t max_count = int64_t{1} << 30;

  bool is_loss = false, allows_nan = false;
  reduction reduces = reduction::none;
  int64_t ignore_index = -100;
  int64_t first = 0, vocabulary = -1;  ///< of a shard
  strided total;                       ///< the output of a sum or a mean, once the call is checked

  explicit logits_call(bool of_gradient) : formula_call(of_gradient ? backward : forward) {}

  bool is_backward() const { return declared->arrays[out].scope == per::item; }

  loss_total wanted_total() const { return {total.address(), reduces == reduction::mean}; }

  int64_t rows() const {
    int64_t count = 1;
    for (int outer = 0; outer < axis; ++outer) count *= input().extents[outer];
    return count;
  }

  /// The least that serves the call. More gives the same bits.
  logit_change change() const {
    if (scalars[softcap] != 0) return logit_change::capped;
    const bool scales = arrays[temperatures].is_given() || scalars[temperature] != 1;
    return scales ? logit_change::scaled : logit_change::none;
  }
  logit_extra extra() const {
    if (scalars[label_smoothing] != 0) return logit_extra::sum;
    return arrays[entropy].is_given() ? logit_extra::entropy : logit_extra::none;
  }
};

inline status check_logit_scalars(const logits_call& call) {
  constexpr auto wrong = errc::invalid_argument;
  if (const double smoothing = call.scalars[logits_call::label_smoothing]; smoothing > 1) {
    return failure(wrong, "label_smoothing is %g, and must be from 0 to 1", smoothing);
  }
  for (const int k :
       {int{logits_call::temperature}, int{logits_call::softcap}, int{logits_call::z_loss}}) {
    const double value = call.scalars[k];
    if (value == 0 || (value >= FLT_MIN && value <= FLT_MAX)) continue;
    return failure(wrong, "%s is %g, which is outside the range of a float",
                   call.declared->scalars[k].name, value);
  }
  return {};
}

inline status check_total(const logits_call& call) {
  WF_DETAIL_TRY(check_view(call.total));
  if (call.total.items() != 1) {
    return failure(errc::invalid_argument, "%s has shape %s, but a sum or a mean is one item",
                   call.total.name, shape_text(call.total).c_str());
  }
  for (const strided& array : call.arrays) {
    if (array.is_given()) WF_DETAIL_TRY(check_views_apart(call.total, array));
  }
  return {};
}

/// All the checks that need no device. They leave `job` without its memory on the device.
inline status check_logits(logits_call& call, logits_job& job) {
  constexpr auto wrong = errc::invalid_argument;
  if (call.reduces != reduction::none) std::swap(call.total, call.arrays[logits_call::out]);
  WF_DETAIL_TRY(check_call(call));
  WF_DETAIL_TRY(check_logit_scalars(call));
  if (call.total.is_given()) WF_DETAIL_TRY(check_total(call));
  // Several warps read a row's target and temperature, and one may start after another has ended.
  for (const int written :
       {int{logits_call::out}, int{logits_call::statistics}, int{logits_call::entropy}}) {
    for (const int read : {int{logits_call::targets}, int{logits_call::temperatures}}) {
      if (call.is_backward() || !call.arrays[written].is_given() || !call.arrays[read].is_given())
        continue;
      WF_DETAIL_TRY(check_views_apart(call.arrays[written], call.arrays[read]));
    }
  }
  if (call.vocabulary < 0) call.vocabulary = call.length();
  if (call.vocabulary == 0 && call.rows() != 0) {
    return failure(wrong, "the rows of %s have no items", call.input().name);
  }
  if (call.vocabulary > logits_call::max_count || call.rows() > logits_call::max_count) {
    return failure(wrong, "%s has shape %s, and may have at most 2^30 rows and 2^30 columns",
                   call.input().name, shape_text(call.input()).c_str());
  }
  if (call.first < 0 || call.first > call.vocabulary - call.length()) {
    return failure(wrong, "the shard does not lie within the vocabulary");
  }

  job = {};
  describe_line(call, job);
  for (auto outer = int(call.axis); outer-- > 0;) add_dimension(job, call, outer);
  job.rows = int(call.rows());
  job.first = int(call.first);
  job.vocabulary = int(call.vocabulary);
  job.has_long_targets = call.arrays[logits_call::targets].item_bytes == 8;
  job.is_loss = call.is_loss;
  job.allows_nan = call.allows_nan;
  job.ignore_index = call.ignore_index;
  return {};
}

/// All the checks. It opens the backend too.
template <class Backend>
status check_logits(Backend& on, logits_call& call, logits_job& job) {
  WF_DETAIL_TRY(check_logits(call, job));
  WF_DETAIL_TRY(check_reachable(on, call));
  if (!call.total.is_given()) return {};
  return driver<Backend>::check_reachable(on, call.total.data, call.total.name);
}

}  // namespace detail
}  // namespace warpfold
