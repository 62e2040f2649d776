// A division for Python's derivative rules. On a GPU, JAX's own is not correctly rounded.
#pragma once

#include <warpfold/algorithm/rows/formula.hpp>

namespace warpfold::detail {

template <class Acc>
struct quotient_formula : row_formula {
  using accumulator = Acc;
  enum { x, out, divisor };
  static constexpr declaration declared{
      "quotient",
      {reads(per::item, "x", "the input"), writes(per::item, "out", "the output"),
       reads(per::item, "divisor", "the divisors")}};
  static constexpr int passes = 0;

  static WF_INLINE Acc result(const row_item<Acc>& item) {
    return hw::divide(item[x], item[divisor]);
  }
};

}  // namespace warpfold::detail
