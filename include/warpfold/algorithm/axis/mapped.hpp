// A wf::map of views as the main input of any formula. Each view becomes an operand.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>

namespace warpfold::detail {

WF_HOST_DEVICE constexpr declaration with_mapped_input(declaration declared, int later_arrays) {
  const char* const labels[] = {"array 1 of the input", "array 2 of the input",
                                "array 3 of the input", "array 4 of the input"};
  declared.arrays[main_input].label = "array 0 of the input";
  for (int i = 0; i < later_arrays; ++i) {
    declared.arrays[declared.count()] = reads(per::item, labels[i], labels[i]);
  }
  return declared;
}

WF_DETAIL_BEGIN_CALLERS_CODE
/// The map's first array takes the place of Inner's main input, and the Later ones follow its last
/// operand. Only Inner's lift may read that input.
template <class Inner, class F, int... Later>
struct mapped_formula : Inner {
  static constexpr declaration declared = with_mapped_input(Inner::declared, sizeof...(Later));
  static constexpr bool lifts_any_bits = false;

  mutable F function;  // its call need not be const; every thread has its own copy

  template <class At>
  WF_INLINE auto lift(const At& at) const {
    return Inner::lift(mapped_at<At>{at, function});
  }

 private:
  static constexpr int first_later = Inner::declared.count();

  template <class At>
  struct mapped_at : At {
    F& function;

    template <int K>
    WF_INLINE auto get() const {
      if constexpr (K == main_input) {
        return call(At::template get<K>(), At::template get<first_later + Later>()...);
      } else {
        return At::template get<K>();
      }
    }
    template <class... Items>
    WF_INLINE map_result<F, Items...> call(const Items&... items) const {
      return function(items...);
    }
  };
};
WF_DETAIL_END_CALLERS_CODE

}  // namespace warpfold::detail
