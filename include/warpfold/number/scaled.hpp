// A real with a separate integer exponent, so that no partial product overflows or underflows.
#pragma once

#include <warpfold/number/double_word/word.hpp>
#include <warpfold/number/operations.hpp>

namespace warpfold::detail {

/// significand * 2^exponent. The significand has magnitude in [1, 2), or is 0, infinite or NaN,
/// and then the exponent does not matter.
template <class Real>
struct scaled {
  using format = real_format<Real>;
  using bits = typename format::bits;

  Real significand;
  int64_t exponent;  // 32 bits would wrap after a few million extreme items

  static WF_INLINE scaled of(Real x) {
    constexpr int shift = digits_of<Real>();
    const bool is_subnormal = (bit_cast<bits>(x) & format::infinity) == 0;
    const Real normal = hw::multiply(x, is_subnormal ? words::power_of_two<Real>(shift) : Real{1});
    const bits field = bit_cast<bits>(normal) & format::infinity;
    const bool is_special = field == 0 || field == format::infinity;
    const auto in_range = bit_cast<Real>(bit_cast<bits>(normal) ^ field ^ bit_cast<bits>(Real{1}));
    return {is_special ? normal : in_range,
            int(field >> format::fraction_bits) - format::bias - (is_subnormal ? shift : 0)};
  }

  /// From the product of two significands, which is below 4 unless it is special.
  static WF_INLINE scaled of_product(Real product, int64_t exponent) {
    const bool is_large = (bit_cast<bits>(product) & bit_cast<bits>(Real{2})) != 0;
    return {hw::multiply(product, is_large ? Real{0.5} : Real{1}),
            add(exponent, int64_t{is_large})};
  }

  /// Rounded once: the first multiply is exact, and only the second can leave the normal range.
  WF_INLINE Real rounded() const {
    constexpr int64_t reach = format::bias + digits_of<Real>() + 1;
    const int whole = int(clamped(exponent, -reach, reach));
    const int first = clamped(whole, 1 - format::bias, +format::bias);
    return hw::multiply(hw::multiply(significand, words::power_of_two<Real>(first)),
                        words::power_of_two<Real>(whole - first));
  }
};

}  // namespace warpfold::detail
