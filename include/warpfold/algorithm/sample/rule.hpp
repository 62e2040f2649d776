// The arithmetic of wf::sample, which the kernel and wf::cpu share.
//
// A token's weight is an integer, so sums of weights are exact and no order of addition can show.
#pragma once

#include <warpfold/number/convert.hpp>
#include <warpfold/number/exponential.hpp>
#include <warpfold/tile/faults.hpp>
#include <warpfold/tile/operands.hpp>

namespace warpfold::detail::sampling {

/// The weight of a row's most likely token.
constexpr float top_weight = 0x1p40F;
/// The sum of this many weights still fits in 64 bits.
constexpr int64_t max_tokens = (1 << 24) - 1;

/// Each setting is a scalar, unless its array is given. The log-probabilities are only checked
/// here, and written by wf::token_logprobs.
struct formula {
  enum { x, out, uniform, temperature, top_k, top_p, min_p, logprobs };
  static constexpr int first_setting = temperature;
  static constexpr declaration declared{
      "sample",
      {reads(per::item, "x", "the logits"), writes(per::line, "out", "the tokens").of_indices(),
       reads(per::line, "uniform", "uniform"),
       reads(per::line, "temperatures", "temperature").optional(),
       reads(per::line, "top_ks", "top_k").of_indices().optional(),
       reads(per::line, "top_ps", "top_p").optional(),
       reads(per::line, "min_ps", "min_p").optional(),
       writes(per::line, "logprobs", "the log-probabilities").optional()},
      {{"temperature", 1}, {"top_k", max_tokens}, {"top_p", 1}, {"min_p", 0}}};
};

/// A number in [0, 1), to 64 binary places.
struct fraction {
  uint64_t bits;

  static WF_INLINE fraction of(double x) { return {uint64_t(hw::multiply(x, 0x1p64))}; }

  WF_INLINE uint64_t floor_of(uint64_t whole) const {
    const uint64_t high = bits >> 32;
    const uint64_t low = uint32_t(bits);
    const uint64_t first = high * uint32_t(whole) + (low * uint32_t(whole) >> 32);
    const uint64_t second = low * (whole >> 32) + uint32_t(first);
    return high * (whole >> 32) + (first >> 32) + (second >> 32);
  }
  WF_INLINE uint64_t ceiling_of(uint64_t whole) const {
    return floor_of(whole) + uint64_t{bits * whole != 0};
  }
};

/// What the caller asks of one row.
struct settings {
  double uniform;
  int64_t top_k;
  float temperature, top_p, min_p;

  /// `values[k]` is the row's value of operand k.
  static WF_INLINE settings from(const double* values) {
    const double count = values[formula::top_k];
    return {values[formula::uniform], count >= 1 ? int64_t(lesser<double>(count, max_tokens)) : 0,
            convert<float>(values[formula::temperature]), convert<float>(values[formula::top_p]),
            convert<float>(values[formula::min_p])};
  }

  WF_INLINE fault_kind fault() const {
    const bool is_uniform = uniform >= 0 && uniform < 1;  // which a NaN is not
    if (!is_uniform) return fault_kind::bad_uniform;
    if (!words::is_finite(temperature) || hw::is_less(temperature, 0.0F)) {
      return fault_kind::bad_temperature;
    }
    if (top_k < 1) return fault_kind::bad_top_k;
    if (!hw::is_less(0.0F, top_p) || hw::is_less(1.0F, top_p)) return fault_kind::bad_top_p;
    const bool is_share = !hw::is_less(min_p, 0.0F) && min_p <= 1;
    return is_share ? fault_kind::none : fault_kind::bad_min_p;
  }

  /// `top` is the row's largest logit, or NaN if it has one.
  WF_INLINE fault_kind fault(float top) const {
    if (fault() != fault_kind::none || words::is_finite(top)) return fault();
    return hw::is_less(top, 0.0F) ? fault_kind::logits_all_masked : fault_kind::logits_not_finite;
  }
};

/// Gives the weights of one row's logits.
class weigher {
 public:
  WF_INLINE weigher(const settings& asked, float top)
      : top_(top),
        // A temperature of 0 must not make NaN of the top's own distance.
        scale_(hw::reciprocal(hw::larger(asked.temperature, 0x1p-126F))),
        least_(-hw::round_down(hw::multiply(asked.min_p, -top_weight))) {}

  WF_INLINE uint64_t operator()(float logit) const { return uint64_t(int64_t(real_weight(logit))); }

  WF_INLINE uint64_t least_kept() const { return uint64_t(least_); }

  /// 0 if min-p drops the token. It has no branch, so that several tokens' exponentials overlap.
  WF_INLINE uint64_t after_min_p(float logit, bool is_kept = true) const {
    const float weight = real_weight(logit);
    const bool counts = !hw::is_less(weight, least_) && is_kept;
    return uint64_t(int64_t(bit_cast<float>(hw::select(counts, words::bits_of(weight), 0))));
  }

 private:
  WF_INLINE float real_weight(float logit) const {
    return hw::multiply(exp_of_non_positive(hw::multiply(hw::subtract(logit, top_), scale_)),
                        top_weight);
  }

  float top_, scale_;
  float least_;  ///< of the weights that min-p keeps
};

/// A checked call. The items of an array per line have 4 bytes, or 8 if it is among the `wide`.
struct call_operands : line_operands<line_array> {
  int64_t rows;
  unsigned wide;

  WF_INLINE uintptr_t address_of(int k, int64_t row) const {
    uintptr_t address = arrays[k].origin;
    WF_NO_UNROLL
    for (int next = 1; next < dimensions; ++next) {
      const auto outer = int64_t(uint64_t(row) / uint64_t(extents[next - 1]));
      address += uintptr_t((row - outer * extents[next - 1]) * arrays[k].across[next - 1]);
      row = outer;
    }
    return address + uintptr_t(row * arrays[k].across[dimensions - 1]);
  }

  /// `k` is from formula::uniform to formula::min_p.
  WF_INLINE double read(int k, int64_t row) const {
    if (!arrays[k].is_given()) return scalars[k - formula::first_setting];
    const uintptr_t at = address_of(k, row);
    if (k == formula::top_k) {
      return double(is_in(wide, k) ? load_item<int64_t>(at) : load_item<int32_t>(at));
    }
    return is_in(wide, k) ? load_item<double>(at) : convert<double>(load_item<float>(at));
  }

  WF_INLINE void write(int64_t row, int token) const {
    const uintptr_t at = address_of(formula::out, row);
    if (is_in(wide, formula::out)) {
      store_item<int64_t>(at, int64_t{token});
    } else {
      store_item<int32_t>(at, token);
    }
  }
};

}  // namespace warpfold::detail::sampling
