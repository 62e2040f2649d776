// The smallest or largest value together with where it is.
#pragma once

#include <warpfold/number/operations.hpp>

namespace warpfold {

template <class T, class Index = int>
struct indexed {
  T value;
  Index index;
};

namespace detail {

template <bool Larger>
struct arg_extreme {
  template <class T, class Index>
  WF_INLINE indexed<T, Index> operator()(const indexed<T, Index>& a,
                                         const indexed<T, Index>& b) const {
    const bool b_wins = beats(b.value, a.value);
    const bool a_wins = beats(a.value, b.value);
    return detail::choose(b_wins || (!a_wins && b.index < a.index), b, a);
  }

  /// Whether `next` replaces `best`, where the indices are known to fall or to rise. That takes
  /// half the operator's instructions.
  template <bool IndicesFall, class T>
  static WF_INLINE bool replaces(const T& next, const T& best) {
    return IndicesFall ? !beats(best, next) : beats(next, best);
  }

 private:
  template <class T>
  static WF_INLINE bool beats(const T& a, const T& b) {
    if constexpr (is_real<T>) {
      return hw::is_beyond<Larger>(detail::convert<native_real<T>>(a),
                                   detail::convert<native_real<T>>(b));
    } else if constexpr (is_double_word<T>) {
      const bool rests_differ = a.hi == b.hi && a.lo != b.lo;
      return rests_differ ? beats(a.lo, b.lo) : beats(a.hi, b.hi);
    } else {
      return Larger ? b < a : a < b;
    }
  }
};

}  // namespace detail

/// Fold wf::indexed items. A NaN wins. Of equal values, as -0 and +0 are, the lower index wins.
struct arg_min : detail::arg_extreme<false> {};
struct arg_max : detail::arg_extreme<true> {};

}  // namespace warpfold
