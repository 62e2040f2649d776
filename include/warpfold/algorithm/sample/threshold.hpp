// Finds the threshold of top-k and top-p, with no sort.
//
// It is a radix selection. Each pass sums counts or weights in the bins of a range of logits, and
// the bin where the running sum meets its goal is the next pass's range.
#pragma once

#include <warpfold/algorithm/sample/rule.hpp>

namespace warpfold::detail::sampling {

constexpr int bin_bits = 8;
constexpr int bins = 1 << bin_bits;

/// Integers in the order of the logits, with one key for both zeros. The bits of a 16-bit Item are
/// the upper half of a word.
template <class Item>
struct keys_of {
  static constexpr int unused_bits = 32 - 8 * int{sizeof(Item)};
  static constexpr int32_t of_masked = -(int32_t{real_format<Item>::infinity} << unused_bits);

  static WF_INLINE int32_t of_word(uint32_t word) { return int32_t(mirrored(word)); }
  static WF_INLINE int32_t of(float logit) {
    return of_word(uint32_t{bit_cast<unsigned_like<Item>>(convert<Item>(logit))} << unused_bits);
  }
  static WF_INLINE float logit_of_word(uint32_t word) {
    if (stl::is_same_v<Item, __half>) return hw::half_to_float(uint16_t(word >> 16));
    return bit_cast<float>(word);
  }
  static WF_INLINE float logit(int32_t key) { return logit_of_word(mirrored(uint32_t(key))); }

 private:
  static WF_INLINE uint32_t mirrored(uint32_t word) {
    return int32_t(word) < 0 ? 0x80000000U - word : word;
  }
};

/// The keys from `high` down to `high - span`, in bins of 2^shift. Bin 0 has the highest.
template <class Item>
struct key_range {
  using keys = keys_of<Item>;

  int32_t high;
  uint32_t span;
  int shift = greater(hw::highest_bit(span | 1) + 1 - bin_bits, +keys::unused_bits);

  static WF_INLINE key_range between(int32_t lowest, int32_t highest) {
    return {highest, uint32_t(highest) - uint32_t(lowest)};
  }
  WF_INLINE int32_t low() const { return below_high(span); }
  WF_INLINE uint32_t depth_of(int32_t key) const { return uint32_t(high) - uint32_t(key); }

  /// Then a bin's weight follows from its count, and a pass needs no exponentials.
  WF_INLINE bool has_a_bin_for_each_key() const { return shift == keys::unused_bits; }

  WF_INLINE key_range of_bin(int bin) const {
    const uint32_t depth = lesser(uint32_t(bin) << shift, span);
    return {below_high(depth), lesser(span - depth, (1U << shift) - (1U << keys::unused_bits))};
  }

 private:
  WF_INLINE int32_t below_high(uint32_t depth) const { return int32_t(uint32_t(high) - depth); }
};

/// What a running sum must reach: `amount`, or if that is 0, a share of the total less `surplus`.
struct goal {
  uint64_t amount;
  fraction share{};
  uint64_t surplus = 0;

  WF_INLINE uint64_t for_total(uint64_t total) const {
    return amount != 0 ? amount : greater<uint64_t>(share.ceiling_of(total - surplus), 1);
  }
};

/// The first of several parts at which a running sum meets its goal.
struct crossing {
  uint64_t needed;  ///< of that part's sum
  uint64_t held;    ///< all of that part's sum
  int part;
};

/// Kept are the logits above `logit`, and the first `ties` that equal it.
struct threshold {
  static constexpr uint32_t all_ties = max_tokens;

  float logit;
  uint32_t ties;

  /// For the tokens of a row in turn. A tie that is kept uses up one of the `ties`.
  WF_INLINE bool keeps_next(float next) {
    const bool is_kept_tie = ties != 0 && hw::is_equal(next, logit);
    ties -= uint32_t{is_kept_tie};
    return is_kept_tie || hw::is_less(logit, next);
  }
};

/// Whether a bin's weight is too small for two tokens. The margin is for rounding, by which a
/// higher logit may weigh a little less than the bin's lowest.
WF_INLINE bool is_one_token(uint64_t of_bin, uint64_t of_lowest) {
  return 2 * of_bin + 8 < 3 * of_lowest;
}

/// `row.find_bin(range, by_weight, goal)` makes one pass, and gives the crossing among the bins.
template <class Item, class Row>
WF_INLINE threshold find_threshold(Row& row, int64_t width, const settings& asked,
                                   const weigher& weigh, float top) {
  using keys = keys_of<Item>;
  if (asked.top_k == 1 || hw::is_equal(asked.temperature, 0.0F)) return {top, 1};
  int32_t lowest = keys::of_masked;
  uint32_t ties = threshold::all_ties;
  uint64_t dropped_ties = 0;  // by top-k; the bins of top-p have them all the same
  WF_NO_UNROLL
  for (int filter = asked.top_k < width ? 0 : 1; filter < (asked.top_p < 1 ? 2 : 1); ++filter) {
    const bool by_weight = filter == 1;
    auto range = key_range<Item>::between(lowest, keys::of(top));
    goal wanted{uint64_t(asked.top_k)};
    if (by_weight) {
      wanted = {0, fraction::of(convert<double>(asked.top_p)),
                dropped_ties * weigh(keys::logit(lowest))};
    }
    crossing found{};
    do {
      found = row.find_bin(range, by_weight, wanted);
      range = range.of_bin(found.part);
      wanted = {found.needed};
      if (by_weight && is_one_token(found.held, weigh(keys::logit(range.low()))))
        found.needed = found.held;
    } while (found.needed != found.held && range.span != 0);

    lowest = range.low();
    ties = threshold::all_ties;
    if (found.needed == found.held) continue;
    ties = uint32_t(by_weight ? (found.needed - 1) / weigh(keys::logit(lowest)) + 1 : found.needed);
    dropped_ties = found.held - found.needed;
  }
  return {keys::logit(lowest), ties};
}

}  // namespace warpfold::detail::sampling
