// The total of a run of 32 logits, and how such totals combine. Every backend runs this code.
//
// The log-sum and the sum are trees over single logits, so a run cannot show in their bits. The
// entropy's terms are added in turn within each run, and from there on as a tree.
#pragma once

#include <warpfold/algorithm/logprobs/row.hpp>
#include <warpfold/order/array_tree.hpp>
#include <warpfold/tile/quick_run.hpp>

namespace warpfold::detail {

constexpr int run_logits = quick_run_items;

template <class Acc>
struct alignas(hw::chunk_bytes) log_sum_and_extra : log_sum<Acc> {
  /// The sum of the logits, or for the entropy that of each term times its distance below the top.
  Acc extra;
};

template <class Acc, logit_extra Extra>
struct logit_math {
  using accumulator = Acc;
  using of_sums = log_sum_math<Acc>;
  using value =
      stl::conditional_t<Extra == logit_extra::none, log_sum<Acc>, log_sum_and_extra<Acc>>;
  static constexpr bool is_plain = true;

  static WF_INLINE value with_extra(const log_sum<Acc>& total, [[maybe_unused]] Acc extra) {
    if constexpr (Extra == logit_extra::none) {
      return total;
    } else {
      return {total, extra};
    }
  }
  static WF_INLINE Acc extra_of([[maybe_unused]] const value& total) {
    if constexpr (Extra == logit_extra::none) {
      return 0;
    } else {
      return total.extra;
    }
  }

  static WF_INLINE value identity() { return with_extra(of_sums::identity(), 0); }

  static WF_INLINE value combine(const value& left, const value& right) {
    const log_sum<Acc> total = of_sums::combine(left, right);
    if constexpr (Extra == logit_extra::entropy) {
      const auto from_top = [&](const value& side) {
        const Acc weighted = hw::fma(distance(side.top, total.top), side.sum, side.extra);
        return log_sum<Acc>{side.top, weighted, side.field};
      };
      return {total, of_sums::combine(from_top(left), from_top(right)).sum};
    } else {
      return with_extra(total, hw::add(extra_of(left), extra_of(right)));
    }
  }

  /// It is finite also for -inf. Past its limit, no term counts.
  static WF_INLINE Acc distance(Acc x, Acc top) {
    return hw::absolute(hw::larger(hw::subtract(x, top), Acc{-1000}));
  }

  static WF_INLINE row_answer<Acc> answer(const logits_job& job, const value& total, Acc chosen) {
    return row_answer<Acc>::template of<Extra>(job, total, extra_of(total), chosen);
  }
};
template <class Acc, logit_extra Extra>
inline constexpr bool has_neutral<logit_math<Acc, Extra>> = true;

template <class Acc, logit_change Change, logit_extra Extra>
class run_folder {
 public:
  using math = logit_math<Acc, Extra>;
  using value = typename math::value;

  WF_INLINE explicit run_folder(const logit_scaling<Acc>& scaling) : scaling_(scaling) {
    // Beyond these temperatures, a half could not hold the floor.
    const bool is_moderate =
        hw::is_less(Acc(0x1p-10), scaling.temperature) && hw::is_less(scaling.temperature, Acc{15});
    if (Change == logit_change::scaled && !is_moderate) largest_top_ = 0;
  }

  /// Of the `valid` logits of `run`. `logit_at(i)` reads one of them again, which few runs need.
  template <class Run, class LogitAt>
  WF_INLINE value total_of(const Run& run, int valid, const LogitAt& logit_at) const {
    if constexpr (Change == logit_change::capped) {
      wide_run<Acc> capped;
      WF_UNROLL
      for (int i = 0; i < run_logits; ++i) capped.items[i] = changed(run[i]);
      if (valid < run_logits) pad(capped.items, valid, masked());
      return total_after_cap(capped, valid, logit_at);
    } else {
      return total_after_cap(run, valid, logit_at);
    }
  }

 private:
  using of_sums = log_sum_math<Acc>;
  static constexpr bool scales = Change == logit_change::scaled;

  static WF_INLINE Acc masked() { return of_sums::identity().top; }
  WF_INLINE Acc changed(Acc logit) const { return scaling_.template changed<Change>(logit); }
  WF_INLINE Acc scaled(Acc x) const { return scales ? changed(x) : x; }

  static WF_INLINE void pad(array<Acc, run_logits>& x, int valid, Acc padding) {
    WF_UNROLL
    for (int i = 0; i < run_logits; ++i) x[i] = i < valid ? x[i] : padding;
  }

  template <class Run, class LogitAt>
  WF_INLINE value total_after_cap(const Run& run, int valid, const LogitAt& logit_at) const {
    [[maybe_unused]] Acc extra = 0;
    array<Acc, run_logits> x;
    if constexpr (Extra == logit_extra::sum) {
      WF_UNROLL
      for (int i = 0; i < run_logits; ++i) x[i] = scaled(run[i]);
      if (valid < run_logits) pad(x, valid, 0);
      extra = tree_of_array(plain_math<operation::sum, Acc>{}, x, all_valid{});
    }

    const Acc unscaled_top = run.top();
    const Acc top = scaled(unscaled_top);
    if (!hw::is_less(hw::absolute(top), largest_top_)) {
      const value total =
          hw::is_equal(top, masked()) ? math::identity() : total_of_any(valid, logit_at);
      return Extra == logit_extra::sum ? math::with_extra(total, extra) : total;
    }

    x = raised_items(run, unscaled_top, scales ? scaling_.temperature : 1);
    WF_UNROLL
    for (Acc& each : x) each = scaled(each);
    if constexpr (Extra == logit_extra::entropy) {
      const array<Acc, run_logits> terms = of_sums::terms_of_raised(x, top);
      WF_UNROLL
      for (int i = 0; i < run_logits; ++i)
        extra = hw::fma(terms[i], hw::subtract(top, x[i]), extra);
      // Rounds away what the raised logits added. In a float that underflows by itself.
      if constexpr (sizeof(Acc) == 8) extra = hw::subtract(hw::add(extra, 0x1p-100), 0x1p-100);
      extra = hw::multiply(extra, Acc(of_sums::term_unit));
      return {of_sums::tree_of_terms(terms, top), extra};
    } else {
      return math::with_extra(of_sums::tree_of_raised(x, top), extra);
    }
  }

  /// For a run whose top is huge or NaN. It is a loop, to keep the code small.
  template <class LogitAt>
  WF_INLINE value total_of_any(int valid, const LogitAt& logit_at) const {
    constexpr int step = run_logits / 4;
    array<value, 4> totals{};
    WF_NO_UNROLL
    for (int first = 0; first < run_logits; first += step) {
      array<log_sum<Acc>, step> x{};
      WF_UNROLL
      for (int i = 0; i < step; ++i) {
        x[i].top = first + i < valid ? changed(logit_at(first + i)) : masked();
      }
      const auto lifted = [&](int i) { return x[i]; };
      const log_sum<Acc> total = of_sums::template tree_of_items<step>(lifted, 0);
      Acc weighted = 0;
      if constexpr (Extra == logit_extra::entropy) {
        WF_UNROLL
        for (const log_sum<Acc>& each : x) {
          const Acc distance = math::distance(each.top, total.top);
          weighted = hw::fma(exp_of_non_positive(hw::negate(distance)), distance, weighted);
        }
        weighted = hw::multiply(weighted, of_sums::lift(total.top).sum);
      }
      totals = {{totals[1], totals[2], totals[3], math::with_extra(total, weighted)}};
    }
    return tree_of_array(math{}, totals, all_valid{});
  }

  logit_scaling<Acc> scaling_;
  Acc largest_top_ = largest_quick_top;
};

}  // namespace warpfold::detail
