// Forward reductions that also keep the summaries which their backward call needs, so that it does
// not reduce the input again. Both outputs have the bits that the separate reductions give.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/backward/reductions.hpp>
#include <warpfold/var.hpp>

namespace warpfold::python {

/// A backward formula's summarizer that also has forward<T>(at, total), the reduction's result.
template <class Backward>
struct with_forward;

template <class Acc>
struct with_forward<log_sum_backward_formula<Acc>> : summary_formula<shares_math<Acc>> {
  template <class T, class At>
  static WF_INLINE T forward(const At& /*at*/, const log_sum<Acc>& all) {
    return log_sum_math<Acc>::template result<T>(all);
  }
};

template <class Acc>
struct with_forward<product_backward_formula<Acc>> : summary_formula<factors_math<Acc>> {
  using factors = factors_math<Acc>;

  template <class T, class At>
  static WF_INLINE T forward(const At& /*at*/, const typename factors::value& all) {
    const Acc special = factors::product_of_specials(all.specials & factors::any_kind);
    return plain_math<operation::product, Acc>::template result<T>(
        {hw::multiply(all.significand, special), all.exponent});
  }
};

/// A variance's mean may overflow, so the gradient's is found beside it.
template <class Acc>
struct spread_and_centre_math {
  using accumulator = Acc;
  using spreads = spread_math<Acc>;
  using centres = centre_math<Acc>;
  static constexpr bool is_plain = true;
  static constexpr int run_value_bytes = 1280;

  struct value {
    typename spreads::value spread;
    Acc to_mean;  ///< of the centre
  };

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return {spreads::lift(detail::convert<Acc>(item)), 0};
  }
  static WF_INLINE value identity() { return {spreads::identity(), 0}; }
  static WF_INLINE value combine(const value& left, const value& right) {
    return {spreads::combine(left.spread, right.spread),
            centres::combine(centre_of(left), centre_of(right)).to_mean};
  }
  static WF_INLINE value combine_twins(const value& left, const value& right) {
    return {spreads::combine_twins(left.spread, right.spread),
            centres::combine_twins(centre_of(left), centre_of(right)).to_mean};
  }
  static WF_INLINE auto summary_of(const value& all) { return centres::summary_of(centre_of(all)); }

 private:
  static WF_INLINE typename centres::value centre_of(const value& x) {
    return {x.spread.count, centres::lift(x.spread.first).first, x.to_mean};
  }
};

template <class Acc>
struct with_forward<var_backward_formula<Acc>> : summary_formula<spread_and_centre_math<Acc>> {
  template <class T, class At>
  static WF_INLINE T forward(const At& at, const typename spread_and_centre_math<Acc>::value& all) {
    return var_formula<Acc>::template result<main_output, T>(at, all.spread);
  }
};

/// Of equal zeros the first has the index, but their maximum is -0 only if every item is negative.
template <class Acc>
struct signed_maximum_math : located_math<plain_math<operation::maximum, Acc>, int32_t> {
  using located = located_math<plain_math<operation::maximum, Acc>, int32_t>;
  using value = typename located::value;
  using bits = unsigned_like<Acc>;

  /// `in_all` has the bits that are set in every item.
  static WF_INLINE value signed_by(const value& best, bits in_all) {
    return {detail::bit_cast<Acc>(words::bits_of(best.value) & (in_all | ~bits{0} >> 1)),
            best.index};
  }
  static WF_INLINE value combine(const value& left, const value& right) {
    return signed_by(located::combine(left, right),
                     words::bits_of(left.value) & words::bits_of(right.value));
  }

  struct shortcut {
    template <int Count, class Items>
    static WF_INLINE bool total(Items& items, value& total) {
      watched<Items> seen{items};
      best_so_far<located>::template total<Count>(seen, total);
      total = signed_by(total, seen.in_all);
      return true;
    }
  };

 private:
  template <class Items>
  struct watched {
    Items& items;
    bits in_all = ~bits{0};

    WF_INLINE value operator()(int i) {
      const value item = items(i);
      in_all &= words::bits_of(item.value);
      return item;
    }
    static WF_INLINE bool is_reverse() { return false; }
  };
};

template <class Acc>
struct with_forward<extreme_backward_formula<Acc, int32_t>>
    : place_of_extreme_formula<Acc, int32_t> {
  using math = signed_maximum_math<Acc>;
  using shortcut = typename math::shortcut;

  template <class T, class At>
  WF_INLINE T forward(const At& /*at*/, const typename math::value& best) const {
    return detail::convert<T>(words::times_sign_of(best.value, this->sign));
  }
};

struct keeping_operands {
  enum { x, summaries, out };
};

template <class Backward>
struct keeping_formula : with_forward<Backward> {
  using base = with_forward<Backward>;
  static constexpr declaration declared{
      Backward::declared.name,
      {reads(per::item, "x", "the input"), writes(per::line, "summaries", "the summaries"),
       writes(per::line, "out", "the result")},
      {Backward::declared.scalars[0]}};

  static WF_INLINE keeping_formula of(double scalar) { return {{base::of(scalar)}}; }

  template <int K, class T, class At>
  WF_INLINE T result(const At& at, const typename base::math::value& total) const {
    if constexpr (K == keeping_operands::summaries) {
      return base::template result<K, T>(at, total);
    } else {
      return base::template forward<T>(at, total);
    }
  }
};

}  // namespace warpfold::python

namespace warpfold::detail {

template <class Backward>
inline constexpr bool only_lifts_input<python::keeping_formula<Backward>> =
    only_lifts_input<typename Backward::summarizer>;
template <class Acc>
inline constexpr bool has_combine_twins<python::spread_and_centre_math<Acc>> = true;
template <class Acc>
inline constexpr bool grouping_is_hidden<python::signed_maximum_math<Acc>> = true;

}  // namespace warpfold::detail
