// The operands that every backward call along an axis has.
#pragma once

#include <warpfold/number/common_type.hpp>
#include <warpfold/tile/operands.hpp>

namespace warpfold::detail {

struct backward_operands {
  /// `out` is the gradient of `x`, and `gradient` that of the forward call's result.
  enum { x, out, gradient, summary, arrays };

  static constexpr operand input = reads(per::item, "x", "the input");
  static constexpr operand input_gradient = writes(per::item, "out", "the input's gradient");
  static constexpr operand line_gradient = reads(per::line, "gradient", "the output's gradient");
  static constexpr operand item_gradient = reads(per::item, "gradient", "the output's gradient");

  /// The scalar of the extremes. A minimum is the maximum of the items times -1.
  static constexpr scalar_operand sign{"sign", 1, true};
};

/// A formula with the types of those three arrays.
template <class Formula, class Item, class Out, class Gradient>
struct backward_form {
  using formula = Formula;
  using item = Item;
  using out = Out;
  using gradient = Gradient;
};

/// Kernels that have no Math of their own name this one.
struct no_math {
  using accumulator = none;
};

}  // namespace warpfold::detail
